from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from automations.access import audit, notifications
from automations.admin.base import ScopedAdmin
from automations.models import AuditEntry, Notification


@admin.register(AuditEntry)
class AuditAdmin(ScopedAdmin):
    list_display = ["at", "user", "action", "target", "details", "organization"]
    list_select_related = ["organization"]
    search_fields = ["user", "action", "target"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return audit.entries(request.user)


@admin.register(Notification)
class NotificationAdmin(ScopedAdmin):
    list_display = ["title", "sender", "created_at", "read_at"]
    fields = ["title", "text", "sender", "created_at", "read_at"]
    actions = ["mark_read"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return notifications.inbox(request.user)

    @admin.action(description="Mark selected notifications as read")
    def mark_read(self, request: HttpRequest, selected: QuerySet[Notification]) -> None:
        notifications.mark_read(selected)
