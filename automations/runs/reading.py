"""The run record, as every interface shows it."""

from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from django.db.models import F, Q, QuerySet

from automations.access import rules
from automations.access.backends import User
from automations.errors import NotFound
from automations.models import Flow, Run, Step
from automations.models.runs import NOT_SUCCEEDED
from automations.runs.waking import waits_for
from automations.values import Json, decode

_SUMMARY = ("id", "flow", "status", "attempt", "origin", "parent", "created_at", "started_at", "finished_at", "due_at")
_MANY_FLOWS, _MANY_RUNS = 1_000, 10_000
_RUN_DATA = ("payload", "output", "error")
_STEP = ("node", "iteration", "attempt", "status", "started_at", "finished_at")
_STEP_DATA = ("input", "output", "logs", "error")


def list_runs(user: User, which: Q) -> QuerySet[Run, Json]:
    """Rows for `summary`, newest first."""
    return _rows(listable(user).filter(which).order_by("-id"))


def listable(user: User) -> QuerySet[Run]:
    """The runs that the user may see. If they are few among many, the database is told where to find them."""
    runs, flows = rules.runs(user), Flow.objects.filter(organization__in=rules.where(user, *rules.SEE_RUNS))
    if len(flow_ids := flows.values_list("pk", flat=True)[:_MANY_FLOWS]) == _MANY_FLOWS:
        return runs
    candidates = Run.objects.filter(Q(flow__in=list(flow_ids)) | Q(owner=user.pk)).values("pk")
    # The second limit cuts nothing, but keeps the subquery from being merged into a walk through all runs.
    return runs.filter(pk__in=candidates[: 100 * _MANY_RUNS]) if candidates[:_MANY_RUNS].count() < _MANY_RUNS else runs


def with_status(status: str) -> Q:
    """With the index's own condition, which SQLite cannot infer."""
    return Q(status=status) if status == "succeeded" else Q(status=status) & NOT_SUCCEEDED


def find_run(runs: QuerySet[Run], run_id: UUID | str) -> Run:
    """Without its data."""
    with suppress(ValueError, Run.DoesNotExist):
        return runs.defer("payload", "output", "error").get(pk=UUID(str(run_id)))
    raise NotFound(f'There is no run "{run_id}".')


def brief(run_id: UUID) -> dict[str, Json]:
    return summary(_rows(Run.objects.filter(pk=run_id)).get())


def _rows(runs: QuerySet[Run], *more: str) -> QuerySet[Run, Json]:
    rows: QuerySet[Run, Json] = runs.values(
        *_SUMMARY, "awaits", *more, flow_name=F("flow__name"), number=F("version__number")
    )
    return rows


def summary(row: dict[str, Json]) -> dict[str, Json]:
    run = {"version" if name == "number" else name: value for name, value in row.items()}
    run["waits_for"] = waits_for(run["status"], run.pop("awaits"))
    return run


def record(
    user: User, run_id: UUID | str, *, started_it: bool = False, most_steps: int | None = None
) -> dict[str, Json]:
    """The run and its steps. Their data is null for a user who may see only how it went."""
    run_id = find_run(Run.objects.all() if started_it else rules.runs(user), run_id).id
    shown = rules.runs_with_data(user).filter(pk=run_id).exists()
    row = _rows(Run.objects.filter(pk=run_id), *_RUN_DATA * shown).get()
    run: dict[str, Json] = _decode(summary(row), _RUN_DATA)
    run["steps"] = _steps(run, Step.objects.filter(run=run_id).order_by("number")[:most_steps], shown)
    payload = run.pop("payload")
    run["trigger"] = run["steps"][0]["output"] if run["steps"] else payload
    return run


def step_page(
    user: User, run_id: UUID | str, *, node: str | None, status: str | None, offset: int, limit: int, data: bool
) -> dict[str, Json]:
    run = record(user, run_id, most_steps=0)
    steps = Step.objects.filter(run=run["id"]).order_by("number")
    if node is not None:
        steps = steps.none() if "\0" in node else steps.filter(node=node)
    if status:
        steps = steps.filter(status=status)
    shown = data and rules.runs_with_data(user).filter(pk=run["id"]).exists()
    return {"count": steps.count(), "results": _steps(run, steps[offset : offset + limit], shown, "fired")}


def _steps(run: Json, rows: QuerySet[Step], shown: bool, *more: str) -> list[Json]:
    steps = [
        _decode(row, ("iteration", *more, *_STEP_DATA))
        for row in rows.values(*_STEP, *more, *_STEP_DATA * shown).iterator()
    ]
    for step in steps:
        if (status := step_status(step["status"], run["status"])) != step["status"]:
            step.update(status=status, output=None, error=run["error"], finished_at=run["finished_at"])
    return steps


def step_status(status: str, run_status: str) -> str:
    """A loop that was open when its run was stopped is stored as waiting, which says where the run stood."""
    return "failed" if status == "waiting" and run_status in ("failed", "cancelled") else status


def _decode(row: Json, names: Iterable[str]) -> Json:
    for name in names:
        row[name] = decode(row.get(name) or "null")
    return row
