"""Handles what a run's end means for others: its parent and children, those in line behind it, and its owner.

It follows the end and is not part of it, since locking two runs or flows at once could deadlock. Whoever ends a
run settles it at once; if they die first, the run stays marked and the tick does it.
"""

import logging
from collections.abc import Sequence
from time import monotonic
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from automations.hooks import hooks
from automations.models import Approval, Run
from automations.runs import limits, transitions
from automations.runs.plans import compiled_if_valid
from automations.runs.sql.database import bounded_transaction, lock_flow, lock_run, skipping_locked
from automations.runs.worker import notifier

logger = logging.getLogger(__name__)

BATCH = 200
TURN_SECONDS = 2
ORPHANED = "Cancelled, as the run that called it has ended."


def settle(*only: Q) -> int:
    count, ends = 0, monotonic() + TURN_SECONDS
    marked = Run.objects.unsettled().defer("payload", "output").order_by("finished_at")
    while monotonic() < ends and (runs := list(marked.filter(*only)[:BATCH])):
        _make_room(runs)
        for parent in {run.parent for run in runs if run.awaited and run.parent}:
            wake_caller(parent)
        with bounded_transaction():
            # One that was retried and has ended again since is another end, for the next round.
            ended_at = {run.id: run.finished_at for run in runs}
            held = [
                run for run in skipping_locked(marked.filter(pk__in=ended_at)) if run.finished_at == ended_at[run.id]
            ]
            children = _close(held)
        count += len(held)
        if children:
            count += settle(Q(pk__in=children))
        if len(held) < BATCH:
            break
    return count


def wake_caller(run_id: UUID) -> None:
    if Run.objects.filter(pk=run_id, status="pending").exists():
        return  # it has yet to look at its children, who would otherwise all queue for its lock
    with bounded_transaction():
        lock_run(run_id)  # even if it runs: if it is looking at its children just now, it may be about to wait again
        transitions.wake(Run.objects.filter(pk=run_id), Run.Wait.FLOW)


def _make_room(runs: Sequence[Run]) -> None:
    stopped = [run for run in runs if run.status in ("failed", "cancelled")]
    for place in {(run.flow_id, run.version_id, run.lane) for run in stopped if run.lane}:
        with limits.leaving_lane(*place):
            transaction.on_commit(notifier.wake)
    for flow_id, version_id in {(run.flow_id, run.version_id) for run in stopped}:
        if (version := compiled_if_valid(version_id)) is None or version.settings.rate_limit:
            with bounded_transaction():
                lock_flow(flow_id)
                limits.call_up_throttled(flow_id)


def _close(runs: Sequence[Run]) -> list[object]:
    """Returns the children that were cancelled."""
    stopped = [run.id for run in runs if run.position]
    Approval.objects.withdraw(stopped)
    children, cancelled = Run.objects.awaited().filter(parent__in=stopped), list[object]()
    while stopped and (some := transitions.end(children, Run.Code.ORPHANED, ORPHANED)):
        cancelled += some
    unfinished = set(children.values_list("parent", flat=True))  # a child was locked, so the tick tries again

    done = [run for run in runs if run.id not in unfinished]
    for run in sorted((run for run in done if run.status == "failed"), key=lambda run: run.flow_id):
        try:
            with transaction.atomic():
                hooks.run_failed(run)
        except Exception:
            logger.exception("Cannot report the failure of run %s.", run.id)
    Run.objects.filter(pk__in=[run.id for run in done]).update(unsettled=False)
    return cancelled
