"""Changes that time alone brings about. Any number of processes may make them at once."""

import logging
import math
from time import monotonic

from django.db.models import F, Q

from automations.models import Run
from automations.models.runs import RUNNING
from automations.runs import clock
from automations.runs.database import bounded_transaction

logger = logging.getLogger(__name__)

BATCH = 5_000

_last_done = -math.inf


def wake_due(only: Q | None = None) -> int:
    """Queue the runs whose backoff or delay is over."""
    due = Q(due_at__lte=clock.now())
    return _change(due & (only or Q()), "due_at", status="pending", queued_at=F("due_at"), due_at=None)


def reap(only: Q | None = None) -> int:
    """Queue the runs whose worker has stopped renewing their lease."""
    dead = RUNNING & Q(lease_expires_at__lt=clock.now()) & (only or Q())
    count = _change(dead, "started_at", status="pending", lease=None, lease_expires_at=None, losses=F("losses") + 1)
    if count:
        logger.warning("%d runs lost their worker and are queued again.", count)
    return count


def do_chores(*, unless_done_within: float) -> int | None:
    """How many runs became ready, or None if it was too soon to look."""
    global _last_done
    if monotonic() - _last_done < unless_done_within:
        return None
    _last_done = monotonic()
    return wake_due() + reap()


def _change(which: Q, index_order: str, **changes: object) -> int:
    with bounded_transaction():
        rows = Run.objects.filter(which).order_by(index_order).select_for_update(skip_locked=True, no_key=True)
        ids = list(rows.values_list("pk", flat=True)[:BATCH])
        return Run.objects.filter(pk__in=ids).update(**changes)
