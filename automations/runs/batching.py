"""Starting many runs in one statement."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.db import transaction

from automations.models import Run
from automations.runs import wakeups
from automations.runs.inserting import insert

MOST_RUNS, MOST_PAYLOAD = 500, 16_384

_held: ContextVar[list[Run] | None] = ContextVar("held", default=None)


@contextmanager
def batch() -> Iterator[None]:
    """Runs that are started within may be stored only at its end. It belongs inside a transaction or savepoint."""
    token = _held.set([])
    try:
        yield
        _flush()
    finally:
        _held.reset(token)


def hold(run: Run) -> bool:
    """Whether the batch takes the run. If not, all before it are stored, so that they keep their order."""
    held, depends_on_others = _held.get(), run.dedupe_key or run.lane or run.burst or run.finished_at
    if held is None or depends_on_others or len(run.payload) > MOST_PAYLOAD or len(held) >= MOST_RUNS:
        _flush()
        return False
    held.append(run)
    return True


def _flush() -> None:
    if held := _held.get():
        insert(*held)
        held.clear()
        transaction.on_commit(wakeups.wake)


def last_ordinal(root: UUID | None) -> int:
    """Not a count, which would cost more with each run, nor a counter, which would make workers queue."""
    held = (run.ordinal for run in reversed(_held.get() or ()) if run.root == root and run.ordinal)
    # Not Max: PostgreSQL takes a new root to have few runs, and would read them all.
    stored = Run.objects.filter(root=root).order_by("-ordinal").values_list("ordinal", flat=True)
    return next(held, 0) or stored.first() or 0
