from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html

from automations.access import rules
from automations.admin import editor
from automations.admin.base import ScopedAdmin
from automations.admin.formats import duration
from automations.errors import Error
from automations.flows import bulk
from automations.flows.selection import Selection
from automations.graph.issues import parse
from automations.models import Run
from automations.models.flows import called
from automations.outcome import Outcome
from automations.runs import clock, reading
from automations.runs.control import Retry

FLOWS_OFFERED = 25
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
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        return [(status.value, status.label) for status in Run.Status]


class ByTime(_Filter):
    title, parameter_name = "time", "since"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        return [("1", "Past hour"), ("24", "Past 24 hours"), ("168", "Past 7 days")]

    def given(self, value: str) -> object:
        return clock.after(-3600 * int(value))


class ByFlow(_Filter):
    title = parameter_name = "flow"

    def lookups(self, request: HttpRequest, page: Any) -> Choices:
        flows = rules.flows(request.user).values_list("id", "name")
        offered = {*flows.order_by("-updated_at")[:FLOWS_OFFERED], *flows.filter(called(self.value() or ""))}
        return [(str(flow_id), name) for flow_id, name in sorted(offered, key=lambda flow: flow[1])]


def _retrying(how: Retry, description: str) -> Any:
    @admin.action(description=description)
    def action(page: "RunAdmin", request: HttpRequest, runs: QuerySet[Run]) -> None:
        page.report(request, bulk.retry(request.user, _among(runs), how), "queued")

    return action


def _among(runs: QuerySet[Run]) -> Q:
    return Q(pk__in=runs.values("pk"))


class RunAdmin(ScopedAdmin):
    list_display = ["created", "of_flow", "outcome", "origin", "took"]
    list_filter = [ByStatus, ByTime, ByFlow]
    lookups = ("status", "since", "flow")
    list_per_page = 50
    ordering = ["-id"]
    sortable_by = []
    actions = ["cancel", "end_delay", "retry", "retry_newest", "restart"]
    empty_text = "Runs appear here when a flow is triggered or tested."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        shown = ("created_at", "started_at", "finished_at", "status", "waits_for", "origin", "flow__name")
        return reading.listable(request.user).select_related("flow").only(*shown)

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        run = self.find(request, object_id)
        return editor.page(self, request, f"Run of {run.flow}", "run", id=run.id)

    def created(self, run: Run) -> str:
        return f"{timezone.localtime(run.created_at):%Y-%m-%d %H:%M:%S}"

    @admin.display(description="flow")
    def of_flow(self, run: Run) -> str:
        return run.flow.name

    @admin.display(description="status")
    def outcome(self, run: Run) -> str:
        label = f"Waiting for {run.waits_for}" if run.waits_for else run.get_status_display()
        return format_html('<span class="status {}">{}</span>', run.status, label)

    def took(self, run: Run) -> str | None:
        if not (run.started_at and run.finished_at):
            return None
        return duration((run.finished_at - run.started_at).total_seconds())

    @admin.action(description="Cancel selected runs")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.report(request, bulk.cancel(request.user, _among(runs)), "cancelled")

    @admin.action(description="End the delays of selected runs")
    def end_delay(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.report(request, bulk.end_delay(request.user, _among(runs)), "queued")

    retry = _retrying(Retry(), "Retry selected failed runs")
    retry_newest = _retrying(Retry(mode="newest"), "Retry selected failed runs in the newest version")
    restart = _retrying(Retry(mode="restart"), "Start selected failed runs over")

    def report(self, request: HttpRequest, outcome: Outcome, done: str) -> None:
        if outcome.count:
            self.message_user(request, f"{outcome.count:,} {done}.")
        elif not outcome.refused:
            self.message_user(request, "That applies to none of these runs, or you may not do it.", messages.WARNING)
        for error, count in Counter(each["error"] for each in outcome.refused).most_common(5):
            self.message_user(request, f"{count:,} refused: {error}", messages.ERROR)
