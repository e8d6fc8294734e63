from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from automations.access import rules
from automations.admin.base import ScopedAdmin, pretty
from automations.models import Run, Step
from automations.runs import reading
from automations.values import decode

STEPS_SHOWN = 200


def _run_link(page: ScopedAdmin, run_id: object) -> str:
    url = reverse(f"{page.admin_site.name}:automations_run_change", args=[run_id])
    return format_html('<a href="{}">{}</a>', url, run_id)


@admin.register(Run)
class RunAdmin(ScopedAdmin):
    list_display = ["created_at", "flow", "status", "origin", "finished_at"]
    list_filter = ["status"]
    lookups = ("status__exact", "flow__id__exact")
    list_select_related = ["flow"]
    ordering = ["-id"]
    fields = ["flow", "version", "status", "attempt", "owner", "origin", "caused_by", "created_at", "finished_at"]
    change_form_template = "automations/run.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return rules.runs(request.user).defer("payload", "output", "error", "position", "flow__draft")

    def caused_by(self, run: Run) -> str:
        return _run_link(self, run.parent) if run.parent else "-"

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
