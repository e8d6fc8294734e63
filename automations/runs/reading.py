"""The run record, as every interface shows it."""

from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.db.models import F, Min, Q, QuerySet

from automations.access import rules
from automations.access.backends import User
from automations.errors import NotFound
from automations.models import Flow, RecordLink, Run, Step
from automations.runs import record_links
from automations.values import Json, decode, encode

_SUMMARY = (
    "id",
    "flow",
    "status",
    "attempt",
    "origin",
    "parent",
    "successor",
    "created_at",
    "started_at",
    "finished_at",
    "due_at",
)
_MANY_FLOWS, _MANY_RUNS = 1_000, 10_000
_RUN_DATA = ("payload", "output", "error")
_STEP = ("node", "iteration", "attempt", "status", "started_at", "finished_at")
_STEP_DATA = ("input", "output", "logs", "error")
_STORED_AS_JSON = {"iteration", "fired", *_STEP_DATA}
_STEPS_AT_ONCE = 100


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


def find_run(runs: QuerySet[Run], run_id: UUID | str) -> Run:
    """Without its data."""
    with suppress(ValueError, Run.DoesNotExist):
        return runs.defer("payload", "output", "error").get(pk=UUID(str(run_id)))
    raise NotFound(f'There is no run "{run_id}".')


def brief(run_id: UUID) -> dict[str, Json]:
    return summary(_rows(Run.objects.filter(pk=run_id)).get())


def _rows(runs: QuerySet[Run], *more: str) -> QuerySet[Run, Json]:
    rows: QuerySet[Run, Json] = runs.values(
        *_SUMMARY, "waits_for", "error_code", *more, flow_name=F("flow__name"), number=F("version__number")
    )
    return rows


def summary(row: dict[str, Json]) -> dict[str, Json]:
    run = {"version" if name == "number" else name: value for name, value in row.items()}
    run["waits_for"] = run["waits_for"] or None
    run["error_code"] = run["error_code"] or None
    return run


class StoredRecord:
    """A run and its steps, with their data as the JSON text that is stored. Decoded, it takes many times the memory.

    The data is null for a user who may see only how the run went.
    """

    def __init__(self, user: User, run_id: UUID | str, *, started_it: bool = False) -> None:
        run_id = find_run(Run.objects.all() if started_it else rules.runs(user), run_id).id
        self.shown = rules.runs_with_data(user).filter(pk=run_id).exists()
        row = summary(_rows(Run.objects.filter(pk=run_id), *_RUN_DATA * self.shown).get())
        self.run = row | {name: row.get(name) or "null" for name in _RUN_DATA}
        self.rows = Step.objects.filter(run=run_id).order_by("number")
        self._payload = self.run.pop("payload")

    def steps(self, rows: QuerySet[Step], *more: str) -> Iterator[dict[str, Json]]:
        run = self.run
        for row in rows.values(*_STEP, *more, *_STEP_DATA * self.shown).iterator(_STEPS_AT_ONCE):
            step: dict[str, Json] = row | {name: row.get(name) or "null" for name in (*more, *_STEP_DATA)}
            if (status := step_status(step["status"], run["status"])) != step["status"]:
                step |= {"status": status, "output": "null", "error": run["error"], "finished_at": run["finished_at"]}
            yield step

    def decoded(self, most_steps: int | None = None) -> dict[str, Json]:
        steps = list(map(_decoded, self.steps(self.rows[:most_steps])))
        return _decoded(self.run) | {"steps": steps, "trigger": steps[0]["output"] if steps else decode(self._payload)}

    def pieces(self) -> Iterator[str]:
        """The record's JSON text, a step at a time."""
        trigger = self._payload
        yield f'{{{_members(self.run)},"steps":['
        for index, step in enumerate(self.steps(self.rows)):
            trigger = trigger if index else step["output"]
            yield f"{',' * bool(index)}{{{_members(step)}}}"
        yield f'],"trigger":{trigger}}}'


def record(
    user: User, run_id: UUID | str, *, started_it: bool = False, most_steps: int | None = None
) -> dict[str, Json]:
    return StoredRecord(user, run_id, started_it=started_it).decoded(most_steps)


def step_page(
    user: User, run_id: UUID | str, *, node: str | None, status: str | None, offset: int, limit: int, data: bool
) -> dict[str, Json]:
    stored = StoredRecord(user, run_id)
    stored.shown &= data
    steps = stored.rows
    if node is not None:
        steps = steps.none() if "\0" in node else steps.filter(node=node)
    if status:
        steps = steps.filter(status=status)
    page = stored.steps(steps[offset : offset + limit], "fired")
    return {"count": steps.count(), "results": list(map(_decoded, page))}


def records(user: User, run_id: UUID | str) -> QuerySet[RecordLink]:
    """Each once, though a run that has waited may have noted one again. None for a user who may not see its data."""
    run_id = find_run(rules.runs(user), run_id).id
    firsts = record_links.of_run(run_id).values("model", "record").annotate(first=Min("pk")).values("first")
    links = RecordLink.objects.filter(pk__in=firsts)
    return links if rules.runs_with_data(user).filter(pk=run_id).exists() else links.none()


def step_status(status: str, run_status: str) -> str:
    """A loop that was open when its run was stopped is stored as waiting, which says where the run stood."""
    return "failed" if status == "waiting" and run_status in ("failed", "cancelled") else status


def _decoded(row: dict[str, Json]) -> dict[str, Json]:
    return {name: decode(value) if name in _STORED_AS_JSON else value for name, value in row.items()}


def _members(row: dict[str, Json]) -> str:
    plain = encode({name: value for name, value in row.items() if name not in _STORED_AS_JSON})
    return ",".join([plain[1:-1], *(f'"{name}":{text}' for name, text in row.items() if name in _STORED_AS_JSON)])
