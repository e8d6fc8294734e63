from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_delete, post_migrate, post_save, pre_delete, pre_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from automations.conf import Config
from automations.hooks import hooks

# Django's migrations look a swappable model up in the settings, even where a project has not swapped it.
if not hasattr(settings, "AUTOMATIONS_ORGANIZATION_MODEL"):
    settings.AUTOMATIONS_ORGANIZATION_MODEL = Config.organization_model


class AutomationsConfig(AppConfig):
    name = "automations"
    verbose_name = _("Automations")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_module("automations.checks")
        import_module("automations.nodes")
        _connect()
        _connect_outbox(self)
        autodiscover_modules("automations")


def _connect() -> None:
    """Every chore and observer. The imports are here, as they need the models."""
    from automations.access import ready_made
    from automations.flows import diagnosing, failures
    from automations.models import Flow, Organization
    from automations.runs import control
    from automations.runs.maintenance import counter, matcher, rescuer, settler, timeouts, unblocker, waker
    from automations.triggers import events, records, relay, timers

    hooks.event_emitted = events.dispatch
    hooks.records_changed = records.dispatch
    hooks.run_failed = failures.report
    hooks.chores = (
        matcher.match,  # first, so that a signal which came in time beats a timeout
        timeouts.time_out,
        waker.wake_due,
        rescuer.rescue,
        settler.settle,
        unblocker.unblock,
        counter.count_ended,
        timers.fire_timers,
        relay.relay_backlog,
        diagnosing.diagnose,
    )
    post_save.connect(ready_made.add_ready_made_roles, Organization)
    pre_delete.connect(control.stop_writers, Flow)


def _connect_outbox(app: AppConfig) -> None:
    from automations.models import Listener
    from automations.records.outbox import installing, listening, marking
    from automations.runs.monitoring import tracing
    from automations.runs.worker import notifier
    from automations.triggers import relay

    hooks.write_heard = notifier.wake
    hooks.traceparent = tracing.traceparent
    hooks.relay_writes = relay.relay
    pre_migrate.connect(installing.before_migrating, app)
    post_migrate.connect(installing.after_migrating, app)
    post_save.connect(listening.note_saved, Listener)
    post_delete.connect(listening.note_deleted, Listener)
    connection_created.connect(marking.mark_writes)
    for connection in connections.all(initialized_only=True):
        if connection.connection:  # another app's `ready` has opened it
            marking.mark_writes(connection)
