"""Fails the runs that are past their flow's `timeout_seconds`."""

from django.db.models import Q

from automations.events.types import RUN_FAILED
from automations.models import Run
from automations.runs import clock, transitions
from automations.runs.events import announce
from automations.runs.sql.database import bounded_transaction


def time_out(*only: Q) -> int:
    overdue = Run.objects.timed().filter(*only, deadline__lte=clock.now()).order_by("deadline")
    with bounded_transaction():
        ended = transitions.end(overdue, Run.Code.TIMED_OUT, transitions.TIMED_OUT)
        for run_id, flow_id in Run.objects.filter(pk__in=ended).values_list("id", "flow"):
            announce(RUN_FAILED, run_id, flow_id, "failed")
    return len(ended)
