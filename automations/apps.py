from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_save
from django.utils.module_loading import autodiscover_modules

from automations.conf import Config

# Django's migrations look a swappable model up in the settings, even where a project has not swapped it.
if not hasattr(settings, "AUTOMATIONS_ORGANIZATION_MODEL"):
    settings.AUTOMATIONS_ORGANIZATION_MODEL = Config.organization_model


class AutomationsConfig(AppConfig):
    name = "automations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_module("automations.checks")
        import_module("automations.nodes")
        import_module("automations.triggers.timers")
        import_module("automations.flows.failures")
        ready_made = import_module("automations.access.ready_made")
        post_save.connect(ready_made.add_ready_made_roles, ready_made.Organization)
        autodiscover_modules("automations")
