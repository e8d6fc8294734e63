"""Keeping a flow's listener in step with what is published and enabled."""

from django.db.models import QuerySet

from automations.access import rules, secrets
from automations.events.types import RECORD_PREFIX
from automations.graph.plan import Plan
from automations.models import Flow, Listener
from automations.records.sources import Reach, find_source, require_right
from automations.runs import clock
from automations.runs.plans import entrance
from automations.triggers.events import EventSettings, permission_for
from automations.triggers.http import HttpSettings, ServiceSettings
from automations.triggers.record_dates import RecordDateSettings
from automations.triggers.records import RecordSettings
from automations.triggers.schedules import ScheduleSettings
from automations.triggers.timers import first_due


def require_hearing(reach: Reach, topic: str) -> None:
    if topic.startswith(RECORD_PREFIX):
        require_right(find_source(topic.removeprefix(RECORD_PREFIX)), reach, "view")
    elif permission := permission_for(topic):
        rules.require(reach.user, permission, reach.organization)


def require_trigger(reach: Reach, plan: Plan) -> None:
    """For whoever takes a flow over, who must be able to hear what starts it."""
    match plan.trigger_settings:
        case EventSettings(event=event):
            require_hearing(reach, event)
        case RecordSettings(model=model) | RecordDateSettings(model=model):
            require_hearing(reach, RECORD_PREFIX + model)
        case HttpSettings(secret=secret, verify_token=token):
            for name in filter(None, [secret, token]):
                secrets.usable(reach.user, reach.organization, name)
        case ServiceSettings(secret=name):
            secrets.usable(reach.user, reach.organization, name)


def update_listener(flow: Flow) -> None:
    wanted = _listener(flow)
    existing: QuerySet[Listener] = flow.listeners.all()
    # An unchanged timer stays, so that publishing at 09:00:00 does not lose the run that is due then.
    if not (wanted and existing.filter(topic=wanted.topic, timing=wanted.timing).exists()):
        existing.delete()
        if wanted:
            wanted.save()


def _listener(flow: Flow) -> Listener | None:
    if not (flow.enabled and flow.published_id):
        return None
    version = entrance(flow.published_id)
    version.require_trigger()
    plan = version.plan
    if plan.trigger.disabled:
        return None
    listener = Listener(flow=flow, organization_id=flow.organization_id)
    match settings := plan.trigger_settings:
        case EventSettings():
            listener.topic = settings.event
        case RecordSettings():
            listener.topic = RECORD_PREFIX + settings.model
        case ScheduleSettings() | RecordDateSettings():
            listener.timing, listener.since = settings.model_dump_json(exclude={"when"}), clock.now()
            listener.next_at = first_due(settings, listener.since)
        case _:
            return None
    return listener
