from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from automations.access import rules
from automations.admin import editor, submissions
from automations.admin.base import ScopedAdmin, where, with_problems
from automations.admin.formats import state
from automations.errors import Error
from automations.flows import finding, publishing, running
from automations.models import Flow


class FlowAdmin(ScopedAdmin):
    list_display = ["name", "state", "owner", "organization", "updated_at", "shortcuts"]
    list_filter = ["enabled"]
    lookups = ("enabled__exact",)
    search_fields = ["name"]
    ordering = ["name"]
    actions = ["enable", "disable", "take_over"]
    empty_text = gettext_lazy("A flow is a trigger and what follows from it. Add one, from scratch or from an example.")

    class Media:
        js = ["automations/forms.js"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Flow]:
        may_run = Q(owner=request.user.pk) | Q(organization__in=where(request, rules.RUN_FLOW))
        flows = finding.list_flows(request.user).select_related("owner", "organization")
        return flows.annotate(may_run=Case(When(may_run, then=True), default=False))

    def get_actions(self, request: HttpRequest, action_location: Any = None) -> Any:
        location = [] if action_location is None else [action_location]  # Django passes it from 6.1
        return super().get_actions(request, *location) if where(request, rules.ADD_FLOW, rules.CHANGE_FLOW) else {}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(where(request, rules.ADD_FLOW))

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("api/<path:route>", guarded(editor.api), name="automations_api"),
            path("<uuid:flow_id>/run/", guarded(require_POST(self.run_now)), name="automations_flow_run"),
            *super().get_urls(),
        ]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not (found := where(request, rules.ADD_FLOW)):
            raise PermissionDenied
        organizations = [{"id": str(each.pk), "name": str(each)} for each in found]
        return editor.page(self, request, _("New flow"), "new", organizations=organizations)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        flow = self.find(request, object_id)
        return editor.page(self, request, flow.name, "editor", id=flow.id)

    def run_now(self, request: HttpRequest, flow_id: str) -> HttpResponse:
        try:
            with submissions.claimed(request) as claim:
                if not (result := claim.earlier):
                    claim.require_recent()
                    run_id = running.start(flow_id, user=request.user, refuse_if_full=True)
                    claim.remember(result := submissions.Result(self.url("run_change", run_id)))
            return redirect(result.url)
        except Error as error:
            self.message_user(request, str(error), messages.ERROR)
            return redirect(self.url("flow_changelist"))

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        return with_problems(super().get_changelist_instance(request), lambda flow: flow)

    @admin.display(description=gettext_lazy("state"))
    def state(self, flow: Any) -> str:
        if not flow.published:
            return format_html('<span class="status">{}</span>', _("Draft"))
        version = _("version %(number)s") % {"number": flow.published.number}
        return state(flow.problems, flow.enabled, _("Enabled"), _("Disabled"), version)

    @admin.display(description="")
    def shortcuts(self, flow: Any) -> str:
        runs = format_html('<a href="{}?flow={}">{}</a>', self.url("run_changelist"), flow.id, _("Runs"))
        if not (flow.published_id and flow.may_run):
            return runs
        button = '{} <button class="button in-row" formaction="{}" name="{}" value="{}">{}</button>'
        url = self.url("flow_run", flow.id)
        return format_html(button, runs, url, submissions.KEY, submissions.new_key(), _("Run now"))

    @admin.action(description=gettext_lazy("Enable selected flows"))
    def enable(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        done = _('"%(flow)s" is enabled.')
        self._each(request, flows, done, lambda flow: publishing.set_enabled(request.user, flow, True))

    @admin.action(description=gettext_lazy("Disable selected flows"))
    def disable(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        done = _('"%(flow)s" is disabled.')
        self._each(request, flows, done, lambda flow: publishing.set_enabled(request.user, flow, False))

    @admin.action(description=gettext_lazy("Take over selected flows"))
    def take_over(self, request: HttpRequest, flows: QuerySet[Flow]) -> None:
        done = _('"%(flow)s" is now yours.')
        self._each(request, flows, done, lambda flow: publishing.take_over(request.user, flow))

    def _each(self, request: HttpRequest, flows: QuerySet[Flow], done: str, act: Callable[[Flow], object]) -> None:
        for flow in flows:
            try:
                act(flow)
            except Error as error:
                self.message_user(request, str(error), messages.ERROR)
            else:
                self.message_user(request, done % {"flow": flow})
