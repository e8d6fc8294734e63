"""The run record, as every interface shows it."""

from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet

from automations.access import rules
from automations.access.backends import User
from automations.errors import Invalid, NotFound
from automations.models import Run, Step
from automations.values import Json, decode

_SUMMARY = ("id", "flow", "status", "attempt", "origin", "parent", "created_at", "started_at", "finished_at")
_RUN_DATA = ("payload", "output", "error")
_STEP = ("node", "iteration", "attempt", "status", "started_at", "finished_at")
_STEP_DATA = ("input", "output", "logs", "error")


def list_runs(user: User, *, flow_id: UUID | None = None, status: str | None = None) -> QuerySet[Run, Json]:
    """Rows for `summary`, newest first."""
    runs = rules.runs(user)
    if flow_id:
        runs = runs.filter(flow=flow_id)
    if status:
        if status not in Run.Status.values:
            raise Invalid(f"A run's status is one of {', '.join(Run.Status.values)}.")
        runs = runs.filter(status=status)
    return _rows(runs.order_by("-id"))


def _rows(runs: QuerySet[Run], *more: str) -> QuerySet[Run, Json]:
    rows: QuerySet[Run, Json] = runs.values(*_SUMMARY, *more, flow_name=F("flow__name"), number=F("version__number"))
    return rows


def summary(row: dict[str, Json]) -> dict[str, Json]:
    return {"version" if name == "number" else name: value for name, value in row.items()}


def record(
    user: User, run_id: UUID | str, *, started_it: bool = False, most_steps: int | None = None
) -> dict[str, Json]:
    """The run and its steps. Their data is null for a user who may see only how it went."""
    try:
        runs = (Run.objects if started_it else rules.runs(user)).filter(pk=run_id)
    except ValidationError:
        runs = Run.objects.none()
    if not runs.exists():
        raise NotFound(f'There is no run "{run_id}".')
    shown = rules.runs_with_data(user).filter(pk=run_id).exists()
    row = _rows(runs, *_RUN_DATA * shown).get()
    steps = Step.objects.filter(run=row["id"]).order_by("number").values(*_STEP, *_STEP_DATA * shown)
    run: dict[str, Json] = _decode(summary(row), _RUN_DATA)
    run["steps"] = [_decode(step, ("iteration", *_STEP_DATA)) for step in steps[:most_steps].iterator()]
    for step in run["steps"]:
        if (status := step_status(step["status"], run["status"])) != step["status"]:
            step.update(status=status, output=None, error=run["error"], finished_at=run["finished_at"])
    payload = run.pop("payload")
    run["trigger"] = run["steps"][0]["output"] if run["steps"] else payload
    return run


def step_status(status: str, run_status: str) -> str:
    """A loop that was open when its run failed is stored as waiting, which says where the run stood."""
    return "failed" if (status, run_status) == ("waiting", "failed") else status


def _decode(row: Json, names: Iterable[str]) -> Json:
    for name in names:
        row[name] = decode(row.get(name) or "null")
    return row
