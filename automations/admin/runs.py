from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from automations.access import rules
from automations.admin.base import ScopedAdmin, pretty
from automations.models import Run, Step
from automations.runs import control, reading
from automations.runs.control import Outcome, Retry
from automations.values import decode

STEPS_SHOWN = 200


def _run_link(page: ScopedAdmin, run_id: object) -> str:
    url = reverse(f"{page.admin_site.name}:automations_run_change", args=[run_id])
    return format_html('<a href="{}">{}</a>', url, run_id)


def _among(runs: QuerySet[Run]) -> Q:
    return Q(pk__in=runs.values("pk"))


@admin.register(Run)
class RunAdmin(ScopedAdmin):
    list_display = ["created_at", "flow", "status", "origin", "finished_at"]
    list_filter = ["status"]
    lookups = ("status__exact", "flow__id__exact")
    list_select_related = ["flow"]
    ordering = ["-id"]
    fields = ["flow", "version", "status", "attempt", "owner", "origin", "caused_by", "created_at", "finished_at"]
    change_form_template = "automations/run.html"
    actions = ["cancel", "end_delay", "retry", "retry_newest", "restart"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return rules.runs(request.user).defer("payload", "output", "error", "position", "flow__draft")

    def caused_by(self, run: Run) -> str:
        return _run_link(self, run.parent) if run.parent else "-"

    @admin.action(description="Cancel selected runs")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._report(request, control.cancel_all(request.user, _among(runs)), "cancelled")

    @admin.action(description="End the delays of selected runs")
    def end_delay(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._report(request, control.end_all_delays(request.user, _among(runs)), "queued")

    @admin.action(description="Retry selected failed runs")
    def retry(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._report(request, control.retry_all(request.user, _among(runs), Retry()), "queued")

    @admin.action(description="Retry selected failed runs in the newest version")
    def retry_newest(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._report(request, control.retry_all(request.user, _among(runs), Retry(mode="newest")), "queued")

    @admin.action(description="Start selected failed runs over")
    def restart(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._report(request, control.retry_all(request.user, _among(runs), Retry(mode="restart")), "started")

    def _report(self, request: HttpRequest, outcome: Outcome, done: str) -> None:
        self.message_user(
            request, f"{outcome.count:,} {done}.", messages.SUCCESS if outcome.count else messages.WARNING
        )
        for error, count in Counter(each["error"] for each in outcome.refused).most_common(5):
            self.message_user(request, f"{count:,} refused: {error}", messages.ERROR)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        run = reading.record(request.user, context["original"].id, most_steps=STEPS_SHOWN)
        for row in [run, *run["steps"]]:
            row |= {name: pretty(row[name]) for name in ("trigger", "input", "output") if row.get(name) is not None}
        context |= {"run": run, "has_more_steps": len(run["steps"]) == STEPS_SHOWN}
        return super().render_change_form(request, context, *args, **kwargs)


@admin.register(Step)
class StepAdmin(ScopedAdmin):
    list_display = ["node", "iteration", "attempt", "outcome", "started_at", "of_run"]
    ordering = ["-run_id", "number"]
    sortable_by = []
    lookups = ("run__id__exact",)
    fields = ["of_run", "node", "iteration", "attempt", "outcome", "started_at", "finished_at", "data"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Step]:
        steps = Step.objects.filter(run__in=rules.runs_with_data(request.user)).select_related("run")
        return steps.only("node", "iteration", "attempt", "status", "started_at", "finished_at", "run__status")

    @admin.display(description="status")
    def outcome(self, step: Step) -> str:
        return reading.step_status(step.status, step.run.status).capitalize()

    @admin.display(description="run")
    def of_run(self, step: Step) -> str:
        return _run_link(self, step.run_id)

    def data(self, step: Step) -> str:
        return pretty({name: decode(getattr(step, name)) for name in ("input", "output", "logs", "error")})
