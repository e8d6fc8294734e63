"""Changes that time alone brings about. Any number of processes may make them at once."""

import logging
import math
from collections.abc import Callable
from time import monotonic

from django.db.models import F, Q

from automations.events.cause import Cause, caused_by
from automations.models import Run
from automations.models.runs import RUNNING
from automations.runs import aftermath, clock, ending, tallying
from automations.runs.database import bounded_transaction, skipping_locked
from automations.runs.heartbeat import live_leases

logger = logging.getLogger(__name__)

BATCH = 5_000

_last_done = -math.inf


def wake_due(only: Q | None = None) -> int:
    """Queue the runs whose backoff or wait is over."""
    due = Q(due_at__lte=clock.now())
    return _change(due & (only or Q()), "due_at", status="pending", queued_at=F("due_at"), due_at=None)


def reap(only: Q | None = None) -> int:
    """Queue the runs whose worker has stopped renewing their lease."""
    # Not our own: on SQLite, one long write keeps the heartbeat waiting as long as it keeps us.
    dead = RUNNING & Q(lease_expires_at__lt=clock.now()) & ~Q(lease__in=live_leases()) & (only or Q())
    count = _change(dead, "started_at", status="pending", lease=None, lease_expires_at=None, losses=F("losses") + 1)
    if count:
        logger.warning("%d runs lost their worker and are queued again.", count)
    return count


CHORES: list[Callable[[], int]] = [ending.time_out, wake_due, reap, aftermath.settle, tallying.now_and_then]


def do_chores(*, unless_done_within: float) -> int | None:
    """How many runs became ready, or None if it was too soon to look."""
    global _last_done
    if monotonic() - _last_done < unless_done_within:
        return None
    _last_done = monotonic()
    with caused_by(Cause()):  # we may be between two nodes of a run, which is not what causes a schedule to fire
        return sum(chore() for chore in CHORES)


def _change(which: Q, index_order: str, **changes: object) -> int:
    with bounded_transaction():
        rows = skipping_locked(Run.objects.filter(which).order_by(index_order))
        ids = list(rows.values_list("pk", flat=True)[:BATCH])
        return Run.objects.filter(pk__in=ids).update(**changes)
