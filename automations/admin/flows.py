from collections.abc import Callable

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from automations import values
from automations.access import rules
from automations.admin.base import ScopedAdmin, pretty
from automations.errors import Error
from automations.flows import editing, finding, publishing, running, webhooks
from automations.models import Flow, Version


@admin.register(Flow)
class FlowAdmin(ScopedAdmin):
    list_display = ["name", "published", "enabled", "owner", "organization", "history"]
    list_filter = ["enabled"]
    lookups = ("enabled__exact",)
    search_fields = ["name"]
    ordering = ["name"]
    fields = ["name", "id", "organization", "owner", "published", "enabled", "webhook_url", "history", "file"]
    actions = ["run_now", "enable", "disable", "take_over"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Flow]:
        return finding.list_flows(request.user).select_related("owner", "organization")

    @admin.display(description="runs")
    def history(self, flow: Flow) -> str:
        runs = reverse(f"{self.admin_site.name}:automations_run_changelist")
        return format_html('<a href="{}?flow__id__exact={}">Runs</a>', runs, flow.id)

    @admin.display(description="webhook")
    def webhook_url(self, flow: Flow) -> str | None:
        return (webhooks.describe(flow) or {}).get("url") or "-"

    @admin.display(description="draft")
    def file(self, flow: Flow) -> str:
        return pretty(editing.export_flow(flow))

    @admin.action(description="Run selected flows now")
    def run_now(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        self._each(request, flows, "started", lambda flow: running.start(flow, user=request.user, refuse_if_full=True))

    @admin.action(description="Enable selected flows")
    def enable(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        self._each(request, flows, "enabled", lambda flow: publishing.set_enabled(request.user, flow, True))

    @admin.action(description="Disable selected flows")
    def disable(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        self._each(request, flows, "disabled", lambda flow: publishing.set_enabled(request.user, flow, False))

    @admin.action(description="Take over selected flows")
    def take_over(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        self._each(request, flows, "now yours", lambda flow: publishing.take_over(request.user, flow))

    def _each(self, request: HttpRequest, flows: QuerySet[Flow], done: str, act: Callable[[Flow], object]) -> None:
        for flow in flows:
            try:
                act(flow)
            except Error as error:
                self.message_user(request, str(error), messages.ERROR)
            else:
                self.message_user(request, f'"{flow}" is {done}.')


@admin.register(Version)
class VersionAdmin(ScopedAdmin):
    list_display = ["__str__", "flow", "author", "created_at"]
    list_select_related = ["flow", "author"]
    ordering = ["-id"]
    fields = ["flow", "number", "author", "created_at", "file"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Version]:
        return Version.objects.filter(flow__in=rules.flows(request.user)).defer("document", "flow__draft")

    def file(self, version: Version) -> str:
        return pretty(values.decode(version.document))
