"""`automations.RecordAdminMixin`, for the admin pages of a project's own models."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.utils.translation import gettext, gettext_lazy, ngettext

from automations.access import rules
from automations.errors import Error
from automations.flows import on_records, running
from automations.links import admin_link
from automations.models import Flow
from automations.runs import record_links

if TYPE_CHECKING:
    _Base = admin.ModelAdmin[Any]
else:
    _Base = object

ACTION = "run_flow_on_rows"
OLDER = "runs_before"


class FlowChoice(forms.Form):
    flow = forms.ChoiceField(
        label=gettext_lazy("Flow"),
        widget=forms.RadioSelect,
        error_messages={
            "required": gettext_lazy("Choose a flow."),
            "invalid_choice": gettext_lazy("You cannot run that flow on these rows."),
        },
    )
    # Made with the form, so that sending one form twice starts its runs once.
    submission = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)

    def __init__(self, flows: Sequence[Flow], data: Any) -> None:
        super().__init__(data, initial={"flow": flows[0].id} if len(flows) == 1 else None)
        several = len({flow.organization_id for flow in flows}) > 1
        field: Any = self.fields["flow"]
        field.choices = [(flow.id, f"{flow} ({flow.organization})" if several else flow.name) for flow in flows]


class RecordAdminMixin(_Base):
    """Put it before ModelAdmin. It adds the action "Run a flow on the selected rows", and a row's runs to its page."""

    runs_shown = 10

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.actions is not None:  # None turns all actions off
            self.actions = [*self.actions, ACTION]

    def has_run_flow_permission(self, request: HttpRequest) -> bool:
        if "automations_may_run" not in vars(request):  # Django asks several times for one page
            vars(request)["automations_may_run"] = on_records.runnable_flows(request.user).exists()
        return bool(vars(request)["automations_may_run"])

    @admin.action(description=gettext_lazy("Run a flow on the selected rows"), permissions=["run_flow"])
    def run_flow_on_rows(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        """Returning None sends the user back to the list, with its filters."""
        flows = on_records.offered(request.user, self.model)
        form = FlowChoice(flows, request.POST if "submission" in request.POST else None)
        if form.is_valid():
            try:
                target = running.runnable(request.user, form.cleaned_data["flow"], None)
                started = on_records.start_each(request.user, target, rows, str(form.cleaned_data["submission"]))
            except Error as error:
                form.add_error(None, str(error))
            else:
                self._report_started(request, started)
                return None
        context = {
            **self.admin_site.each_context(request),
            "title": gettext("Run a flow on the selected rows"),
            "opts": self.opts,
            "form": form,
            "has_flows": bool(flows),
            "count": rows.count(),
            "action": ACTION,
            # As the list sent them. "Select all" thus stays a filter, however many rows it matches.
            "selection": [
                (name, value)
                for name in (ACTION_CHECKBOX_NAME, "select_across")
                for value in request.POST.getlist(name)
            ],
        }
        request.current_app = self.admin_site.name
        return TemplateResponse(request, "automations/records/run_flow.html", context)

    def _report_started(self, request: HttpRequest, started: on_records.Started) -> None:
        if started.is_repeat:
            self.message_user(request, gettext("The runs have been started, and only once."), messages.SUCCESS)
        if count := started.count:
            text = ngettext("%(count)d run has been started.", "%(count)d runs have been started.", count)
            self.message_user(request, text % {"count": count}, messages.SUCCESS)
        if count := started.hidden:
            text = ngettext(
                "%(count)d row was left out, as the flow's owner may not see it.",
                "%(count)d rows were left out, as the flow's owner may not see them.",
                count,
            )
            self.message_user(request, text % {"count": count}, messages.WARNING)

    def render_change_form(self, request: HttpRequest, context: Any, *arguments: Any, **options: Any) -> HttpResponse:
        response = super().render_change_form(request, context, *arguments, **options)
        row = context.get("original")
        is_page = isinstance(response, SimpleTemplateResponse) and not context.get("is_popup")
        if is_page and row is not None and row.pk is not None and (shown := self._runs_of(request, row)):
            # Ours extends whichever template the page would have had, so the project's own stays in effect.
            page: Any = response
            page.context_data |= shown | {"automations_page": page.resolve_template(page.template_name).template.name}
            page.template_name = "automations/records/change_form.html"
        return response

    def _runs_of(self, request: HttpRequest, row: Any) -> dict[str, object]:
        user = request.user
        runs = rules.runs(user).filter(record_links.identify(row).runs())
        with suppress(ValueError):
            runs = runs.filter(pk__lt=UUID(request.GET.get(OLDER, "")))
        newest = runs.select_related("flow").only("status", "created_at", "flow__name").order_by("-id")
        if not (found := list(newest[: self.runs_shown + 1])):
            return {}
        shown, query = found[: self.runs_shown], request.GET.copy()
        query[OLDER] = str(shown[-1].id)
        return {
            "automations_runs": [(run, admin_link(user, "automations_run_change", run.id)) for run in shown],
            "automations_older": query.urlencode() if len(found) > len(shown) else "",
        }
