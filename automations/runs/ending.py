"""Ending runs from outside. Their worker, if they have one, finds out at its next write."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q, QuerySet

from automations import values
from automations.events.types import RUN_FAILED
from automations.models import Run, Step
from automations.models.runs import TIMED
from automations.runs import clock
from automations.runs.consequences import announce
from automations.runs.database import bounded_transaction, skipping_locked
from automations.runs.history import read_position

BATCH = 500
TIMED_OUT = "The run took longer than its flow's timeout_seconds."


def end(runs: QuerySet[Run], status: str, reason: str) -> list[UUID]:
    """End a batch of these runs, passing over those that are locked. Their aftermath is left to be settled."""
    now, error = clock.now(), values.encode(reason)
    with bounded_transaction():
        rows = list(skipping_locked(runs.filter(finished_at=None)).only("status", "position")[:BATCH])
        _break_waits([row for row in rows if row.status == "waiting"], error=error, finished_at=now)
        ids = [row.id for row in rows]
        Run.objects.filter(pk__in=ids).update(
            status=status, error=error, finished_at=now, due_at=None, awaits="", unsettled=True
        )
    return ids


def _break_waits(runs: Sequence[Run], **ended: object) -> None:
    """As failed attempts, so that a retry waits afresh and does not take the wait for over."""
    for run in runs:
        last = Step.objects.filter(run=run.id, number=read_position(run.position).count - 1, status="waiting")
        last.update(status="failed", fired="null", output="null", **ended)


def time_out(only: Q | None = None) -> int:
    overdue = Run.objects.filter(TIMED, only or Q(), deadline__lte=clock.now()).order_by("deadline")
    with bounded_transaction():
        ended = end(overdue, "failed", TIMED_OUT)
        for run_id, flow_id in Run.objects.filter(pk__in=ended).values_list("id", "flow"):
            announce(RUN_FAILED, run_id, flow_id, "failed")
    return len(ended)
