"""Frees the lanes that are deadlocked. Most are freed as it happens, but not if two flows close the circle at once."""

from automations.models import Run
from automations.runs import limits
from automations.runs.process import process
from automations.runs.sql.database import bounded_transaction, lock_flow

EVERY_SECONDS = 3


def unblock() -> int:
    if not process.is_time_for("unblocking", EVERY_SECONDS):
        return 0
    children, count = Run.objects.awaited(), 0
    callers = Run.objects.filter(pk__in=children.values("parent"), lane__in=children.parked().values("lane"))
    for flow_id, lane in set(callers.values_list("flow", "lane")):
        with bounded_transaction():
            lock_flow(flow_id)
            count += limits.lend_if_stuck(lane)
    return count
