from django.apps import AppConfig


class FlagsConfig(AppConfig):
    name = "automations_site.modules.flags"
    verbose_name = "Feature flags"
