"""Handles what a run's end means for others: its parent and children, those in line behind it, and its owner.

It follows the end and is not part of it, since locking two runs or flows at once could deadlock. Whoever ends a
run settles it at once; if they die first, the run stays marked and the tick does it.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from time import monotonic
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q

from automations.chunks import chunks
from automations.hooks import hooks
from automations.models import Approval, Run
from automations.runs import limits, transitions
from automations.runs.sql.database import bounded_transaction, lock_run, skipping_locked

logger = logging.getLogger(__name__)

BATCH = 200
TURN_SECONDS = 2
ORPHANED = "Cancelled, as the run that called it has ended."


def settle(*only: Q) -> int:
    count, ends = 0, monotonic() + TURN_SECONDS
    marked = Run.objects.unsettled().defer("payload", "output").order_by("finished_at")
    while monotonic() < ends and (runs := list(marked.filter(*only)[:BATCH])):
        make_room([run for run in runs if run.status in ("failed", "cancelled")])
        for parent in {run.parent for run in runs if run.awaited and run.parent}:
            wake_caller(parent)
        with bounded_transaction():
            # One that was retried and has ended again since is another end, for the next round.
            ended_at = {run.id: run.finished_at for run in runs}
            held = [
                run for run in skipping_locked(marked.filter(pk__in=ended_at)) if run.finished_at == ended_at[run.id]
            ]
            stopped = [run.id for run in held if run.position]
            orphans = cancel_descendants(stopped)
            done = _close(held, stopped)
        count += done + sum(settle(Q(pk__in=some)) for some in chunks(orphans))
        if done < BATCH:
            break
    return count


def wake_caller(run_id: UUID) -> None:
    if Run.objects.filter(pk=run_id, status="pending").exists():
        return  # it has yet to look at its children, who would otherwise all queue for its lock
    with bounded_transaction():
        lock_run(run_id)  # even if it runs: if it is looking at its children just now, it may be about to wait again
        transitions.wake(Run.objects.filter(pk=run_id), Run.Wait.FLOW)


def cancel_descendants(parent_ids: Collection[UUID]) -> list[UUID]:
    """The runs that these ended ones wait for, and theirs. Those that are locked are left for the next tick."""
    cancelled = list[UUID]()
    for parents in chunks(parent_ids):
        while some := transitions.end(Run.objects.awaited().filter(parent__in=parents), Run.Code.ORPHANED, ORPHANED):
            cancelled += some + cancel_descendants(some)
    return cancelled


def make_room(runs: Sequence[Run]) -> None:
    """Pass on the places of runs that were ended from outside."""
    lanes = defaultdict[tuple[UUID, UUID], set[str]](set)
    for run in runs:
        lanes[run.flow_id, run.version_id] |= {run.lane} - {""}
    for (flow_id, version_id), names in lanes.items():
        limits.make_room(flow_id, version_id, names)


def _close(runs: Sequence[Run], stopped: Sequence[UUID]) -> int:
    """Returns how many are settled. The tick comes back to the others."""
    Approval.objects.withdraw(stopped)
    with_children = set(Run.objects.awaited().filter(parent__in=stopped).values_list("parent", flat=True))
    in_order = sorted((run for run in runs if run.id not in with_children), key=lambda run: run.flow_id)
    done = [run.id for run in in_order if run.status != "failed" or _report(run)]
    return Run.objects.filter(pk__in=done).update(unsettled=False)


def _report(run: Run) -> bool:
    """False if the database failed, which will pass. Any other error would only repeat."""
    try:
        with transaction.atomic():
            hooks.run_failed(run)
    except Exception as error:
        logger.exception("Cannot report the failure of run %s.", run.id)
        return not isinstance(error, OperationalError | InterfaceError)
    return True
