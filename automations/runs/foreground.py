"""Seeing one run through in this process, for the command line. It touches no other run."""

import time
from collections.abc import Callable
from uuid import UUID

from django.db.models import Q

from automations.models import Run
from automations.runs import chores, claims, clock
from automations.runs.execution import execute

POLL_SECONDS = 0.1


def see_through(run_id: UUID, should_stop: Callable[[], bool]) -> None:
    """Until it ends or `should_stop` says so. If a worker holds the run, wait for the worker."""
    this_run = Q(pk=run_id)
    while not should_stop():
        if claimed := claims.claim_one(run_id):
            execute(claimed, should_stop)
        finished_at, due_at = Run.objects.values_list("finished_at", "due_at").get(this_run)
        if finished_at:
            return
        left = (due_at - clock.now()).total_seconds() if due_at else POLL_SECONDS
        time.sleep(min(max(left, 0), POLL_SECONDS))
        if not due_at:
            chores.reap(this_run)
        elif left <= POLL_SECONDS:
            chores.wake_due(this_run)
