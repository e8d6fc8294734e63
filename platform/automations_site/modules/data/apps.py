from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DataConfig(AppConfig):
    name = "automations_site.modules.data"
    verbose_name = _("Data")
