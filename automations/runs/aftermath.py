"""What a run's end means for others: its parent and children, those in line behind it, and its owner.

It follows the end and is not part of it, since locking two runs or flows at once could deadlock. Whoever ends a
run settles it at once; if they die first, the run stays marked and the tick does it.
"""

import logging
from collections.abc import Callable, Sequence
from time import monotonic

from django.db import transaction
from django.db.models import Q

from automations.models import Approval, Run
from automations.models.runs import AWAITED, UNSETTLED
from automations.runs import ending, lanes, pacing, wakeups, waking
from automations.runs.database import bounded_transaction, lock_flow, skipping_locked
from automations.runs.plans import compiled_if_valid

logger = logging.getLogger(__name__)

BATCH = 200
TURN_SECONDS = 2
ORPHANED = "Cancelled, as the run that called it has ended."

# Each is called once for a run that has failed for good.
on_failure: list[Callable[[Run], None]] = []


def settle(only: Q | None = None) -> int:
    count, ends = 0, monotonic() + TURN_SECONDS
    marked = Run.objects.filter(UNSETTLED).defer("payload", "output").order_by("finished_at")
    while monotonic() < ends and (runs := list(marked.filter(only or Q())[:BATCH])):
        _make_room(runs)
        for parent in {run.parent for run in runs if run.awaited and run.parent}:
            waking.wake_caller(parent)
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


def _make_room(runs: Sequence[Run]) -> None:
    stopped = [run for run in runs if run.status in ("failed", "cancelled")]
    for place in {(run.flow_id, run.version_id, run.lane) for run in stopped if run.lane}:
        with lanes.leaving(*place):
            transaction.on_commit(wakeups.wake)
    for flow_id, version_id in {(run.flow_id, run.version_id) for run in stopped}:
        if (version := compiled_if_valid(version_id)) is None or version.settings.rate_limit:
            with bounded_transaction():
                lock_flow(flow_id)
                pacing.call_up(flow_id)


def _close(runs: Sequence[Run]) -> list[object]:
    """Returns the children that were cancelled."""
    stopped = [run.id for run in runs if run.position]
    Approval.objects.filter(review__run__in=stopped, status="pending").update(status="withdrawn")
    children, cancelled = Run.objects.filter(AWAITED, parent__in=stopped), list[object]()
    while stopped and (some := ending.end(children, "cancelled", ORPHANED)):
        cancelled += some
    unfinished = set(children.values_list("parent", flat=True))  # a child was locked, so the tick tries again

    done = [run for run in runs if run.id not in unfinished]
    for run in sorted((run for run in done if run.status == "failed"), key=lambda run: run.flow_id):
        for report in on_failure:
            try:
                with transaction.atomic():
                    report(run)
            except Exception:
                logger.exception("Cannot report the failure of run %s.", run.id)
    Run.objects.filter(pk__in=[run.id for run in done]).update(unsettled=False)
    return cancelled
