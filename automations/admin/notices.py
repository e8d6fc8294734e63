from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy

from automations import values
from automations.access import audit, notifications, rules
from automations.admin.base import ScopedAdmin
from automations.links import link
from automations.models import AuditEntry, Notification


class AuditAdmin(ScopedAdmin):
    list_display = ["at", "user", "action", "target", "more", "organization"]
    list_display_links = None
    list_select_related = ["organization"]
    search_fields = ["user", "action", "target"]
    sortable_by = []
    view_permissions = (rules.VIEW_AUDIT,)
    empty_text = gettext_lazy("Publishing, deciding and changing rights or secrets are recorded here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return audit.entries(request.user)

    @admin.display(description=gettext_lazy("details"))
    def more(self, entry: AuditEntry) -> str:
        details = values.decode(entry.details).items()
        text = ", ".join(f"{name} {values.to_text(value)}" for name, value in details if name != "flow")
        return format_html('<a href="{}">{}</a>', self.url("auditentry_change", entry.pk), Truncator(text).chars(70))


class NotificationAdmin(ScopedAdmin):
    list_display = ["title", "sender", "created_at", "read_at"]
    fields = ["title", "text", "about", "sender", "created_at", "read_at"]
    actions = ["mark_read"]
    empty_text = gettext_lazy("You are told here of failed runs and of what needs your decision.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return notifications.inbox(request.user)

    @admin.display(description=gettext_lazy("about"))
    def about(self, notification: Notification) -> str:
        return format_html('<a href="{0}">{0}</a>', notification.link)

    @admin.action(description=gettext_lazy("Mark selected notifications as read"))
    def mark_read(self, request: HttpRequest, selected: QuerySet[Notification]) -> None:
        notifications.mark_read(selected)


class ApprovalAdmin(ScopedAdmin):
    """Only an entry in the sidebar, which leads to the inbox."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(link("automations:inbox"))

    def get_urls(self) -> list[Any]:
        return super().get_urls()[:1]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("automations:inbox")
