from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class KanbanConfig(AppConfig):
    name = "automations_site.modules.kanban"
    verbose_name = _("Kanban")
