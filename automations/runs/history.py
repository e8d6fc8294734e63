"""Reading back the steps that a run needs in order to go on."""

import threading
from collections.abc import Collection, Iterator
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q
from pydantic import TypeAdapter

from automations import values
from automations.engine.records import Position
from automations.engine.records import Step as Record
from automations.limits import MB
from automations.models import Step

LARGE_STEP = 8_192
CACHED_BYTES = 16 * MB
_FIELDS = (
    "number",
    "node",
    "attempt",
    "status",
    "started_at",
    "finished_at",
    "input",
    "output",
    "logs",
    "error",
)

_large_steps: dict[tuple[UUID, int, str, int], Record] = {}
_lock = threading.Lock()
_validate_position = TypeAdapter(Position).validate_json


def read_position(text: str) -> Position:
    return _validate_position(text) if text else Position()


def live_steps(run_id: UUID, position: Position) -> list[Record]:
    spans = [Q(number__range=span) for span in position.spans()]
    variables = Q(number__in=position.variables.values())
    # The run is repeated in each term, or SQLite would scan all of the run's steps.
    rows = Step.objects.filter(reduce(or_, [Q(run=run_id) & each for each in [*spans, variables]]))
    small = [_record(row) for row in rows.filter(size__lt=LARGE_STEP)]
    large = rows.filter(size__gte=LARGE_STEP).values_list("number", "status", "size")
    return small + [_large_step(run_id, *row) for row in large]


def all_steps(run_id: UUID) -> list[Record]:
    return [_record(row) for row in Step.objects.filter(run=run_id).order_by("number").iterator()]


def _large_step(run_id: UUID, number: int, status: str, size: int) -> Record:
    """Cached, or a loop that waits on every item would parse its whole list again for each.

    The status and the size are part of the key, as a waiting step is updated in place.
    """
    key = (run_id, number, status, size)
    with _lock:
        if step := _large_steps.pop(key, None):
            _large_steps[key] = step  # last, as the most recently used
            return step
    step = _record(Step.objects.get(run=run_id, number=number))
    with _lock:
        _large_steps[key] = step
        held = sum(each[-1] for each in _large_steps)
        while held > CACHED_BYTES:
            del _large_steps[oldest := next(iter(_large_steps))]
            held -= oldest[-1]
    return step


def _record(row: Step) -> Record:
    fired = values.decode(row.fired)
    return Record(
        iteration=tuple(values.decode(row.iteration)),
        fired=None if fired is None else tuple(fired),
        **{name: getattr(row, name) for name in _FIELDS},
    )


def finished_outputs(run_id: UUID, after: int, nodes: Collection[str], depth: int) -> Iterator[tuple[int, str]]:
    rows = Step.objects.filter(run=run_id, number__gt=after, node__in=nodes, status__in=["succeeded", "failed"])
    for iteration, output in rows.exclude(fired="null").order_by("number").values_list("iteration", "output"):
        if len(indexes := values.decode(iteration)) == depth:  # not a page of a paged loop
            yield indexes[-1], output
