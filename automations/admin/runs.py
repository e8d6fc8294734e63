from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from automations.access import rules
from automations.admin import editor
from automations.admin.base import ScopedAdmin
from automations.admin.formats import duration, whole
from automations.errors import Error
from automations.flows import bulk
from automations.flows.selection import Selection
from automations.graph.issues import parse
from automations.models import Run
from automations.models.flows import called
from automations.outcome import Outcome
from automations.runs import clock, reading, repeats
from automations.runs.control import Retry

FLOWS_OFFERED = 25
WAITS = {
    "time": gettext_lazy("Waiting for time"),
    "approval": gettext_lazy("Waiting for approval"),
    "signal": gettext_lazy("Waiting for signal"),
    "flow": gettext_lazy("Waiting for flow"),
}
Choices = list[tuple[str, str]]


class _Filter(admin.SimpleListFilter):
    """One field of a `Selection`."""

    def given(self, value: str) -> object:
        return value

    def has_output(self) -> bool:
        return True  # or Django would ignore the filter, and a bulk action would reach further than the user sees

    def queryset(self, request: HttpRequest, runs: QuerySet[Run]) -> QuerySet[Run]:
        if (value := self.value()) is None:
            return runs
        try:
            return runs.filter(parse(Selection, {self.parameter_name: self.given(value)}).of(request.user))
        except (Error, ValueError, OverflowError) as error:
            raise IncorrectLookupParameters from error


class ByStatus(_Filter):
    title, parameter_name = gettext_lazy("status"), "status"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        return [(status.value, str(status.label)) for status in Run.Status]


class ByTime(_Filter):
    title, parameter_name = gettext_lazy("time"), "since"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        return [("1", _("Past hour")), ("24", _("Past 24 hours")), ("168", _("Past 7 days"))]

    def given(self, value: str) -> object:
        return clock.after(-3600 * int(value))


class ByFlow(_Filter):
    title, parameter_name = gettext_lazy("flow"), "flow"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        flows = rules.flows(request.user).values_list("id", "name")
        offered = {*flows.order_by("-updated_at")[:FLOWS_OFFERED], *flows.filter(called(self.value() or ""))}
        return [(str(flow_id), name) for flow_id, name in sorted(offered, key=lambda flow: flow[1])]


def _retrying(how: Retry, description: Any) -> Any:
    @admin.action(description=description)
    def action(page: "RunAdmin", request: HttpRequest, runs: QuerySet[Run]) -> None:
        page.report(request, bulk.retry(request.user, _among(runs), how), _queued)

    return action


def _queued(count: int) -> str:
    return ngettext("%(count)s queued.", "%(count)s queued.", count)


def _cancelled(count: int) -> str:
    return ngettext("%(count)s cancelled.", "%(count)s cancelled.", count)


def _among(runs: QuerySet[Run]) -> Q:
    return Q(pk__in=runs.values("pk"))


def _asked_at(request: HttpRequest) -> datetime:
    try:
        return datetime.fromisoformat(request.POST["asked_at"])
    except ValueError:
        raise BadRequest("That is no time.") from None


class RunAdmin(ScopedAdmin):
    list_display = ["created", "of_flow", "outcome", "origin", "took"]
    list_filter = [ByStatus, ByTime, ByFlow]
    lookups = ("status", "since", "flow")
    list_per_page = 50
    ordering = ["-id"]
    sortable_by = []
    actions = ["cancel", "end_delay", "retry", "retry_newest", "restart"]
    empty_text = gettext_lazy("Runs appear here when a flow is triggered or tested.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        shown = ("created_at", "started_at", "finished_at", "status", "waits_for", "origin", "successor", "flow__name")
        return reading.listable(request.user).select_related("flow").only(*shown)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        run = self.find(request, object_id)
        return editor.page(self, request, _("Run of %(flow)s") % {"flow": run.flow}, "run", id=run.id)

    @admin.display(description=gettext_lazy("created"))
    def created(self, run: Run) -> str:
        return f"{timezone.localtime(run.created_at):%Y-%m-%d %H:%M:%S}"

    @admin.display(description=gettext_lazy("flow"))
    def of_flow(self, run: Run) -> str:
        return run.flow.name

    @admin.display(description=gettext_lazy("status"))
    def outcome(self, run: Run) -> str:
        label = WAITS.get(run.waits_for) or run.get_status_display()
        status = format_html('<span class="status {}">{}</span>', run.status, label)
        if not run.successor:
            return status
        return format_html('{} <a href="{}">{}</a>', status, self.url("run_change", run.successor), _("Started over"))

    @admin.display(description=gettext_lazy("took"))
    def took(self, run: Run) -> str | None:
        if not (run.started_at and run.finished_at):
            return None
        return duration((run.finished_at - run.started_at).total_seconds())

    @admin.action(description=gettext_lazy("Cancel selected runs"))
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.report(request, bulk.cancel(request.user, _among(runs)), _cancelled)

    @admin.action(description=gettext_lazy("End the delays of selected runs"))
    def end_delay(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.report(request, bulk.end_delay(request.user, _among(runs)), _queued)

    retry = _retrying(Retry(), gettext_lazy("Retry selected failed runs"))
    retry_newest = _retrying(Retry(mode="newest"), gettext_lazy("Retry selected failed runs in the newest version"))

    @admin.action(description=gettext_lazy("Start selected failed runs over"))
    def restart(self, request: HttpRequest, runs: QuerySet[Run]) -> HttpResponse | None:
        how = Retry(mode="restart")
        if "asked_at" in request.POST:
            # Only what the question covered. With "select all", a second click would else find the new runs' failures.
            which = _among(runs) & Q(finished_at__lte=_asked_at(request))
            outcome = bulk.retry(request.user, which, how)
        else:
            which, asked_at, outcome = _among(runs), clock.now(), Outcome(0)
            if count := (chosen := bulk.to_retry(request.user, which, how)).count():
                return self._ask_to_restart(request, chosen, count, asked_at)
        if not (outcome.count or outcome.refused) and runs.filter(successor__isnull=False).exists():
            self.message_user(request, _("These runs have been started over already."))
        else:
            self.report(request, outcome, _queued)
        return None

    def _ask_to_restart(self, request: HttpRequest, runs: QuerySet[Run], count: int, at: datetime) -> HttpResponse:
        kept = ("select_across", ACTION_CHECKBOX_NAME)
        hidden = [(name, value) for name in kept for value in request.POST.getlist(name)]
        hidden += [("action", "restart"), ("asked_at", at.isoformat())]
        title = ngettext("Start %(count)s run over?", "Start %(count)s runs over?", count) % {"count": whole(count)}
        return self.render(request, "start_over", title, hidden=hidden, repeats=repeats.of_runs(request.user, runs))

    def report(self, request: HttpRequest, outcome: Outcome, done: Callable[[int], str]) -> None:
        if outcome.count:
            self.message_user(request, done(outcome.count) % {"count": whole(outcome.count)})
        elif not outcome.refused:
            self.message_user(request, _("That applies to none of these runs, or you may not do it."), messages.WARNING)
        for error, count in Counter(each["error"] for each in outcome.refused).most_common(5):
            refused = ngettext("%(count)s refused: %(error)s", "%(count)s refused: %(error)s", count)
            self.message_user(request, refused % {"count": whole(count), "error": error}, messages.ERROR)
