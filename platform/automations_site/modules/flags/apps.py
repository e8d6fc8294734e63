from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FlagsConfig(AppConfig):
    name = "automations_site.modules.flags"
    verbose_name = _("Feature flags")
