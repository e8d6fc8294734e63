"""Seeing one run through in this process, for the command line. It touches no run but that and those it waits for."""

import time
from collections.abc import Callable
from uuid import UUID

from django.db.models import Q

from automations.models import Run
from automations.models.runs import AWAITED
from automations.runs import aftermath, chores, claims, clock, ending, waking
from automations.runs.execution import execute

POLL_SECONDS = 0.1


def see_through(run_id: UUID, should_stop: Callable[[], bool]) -> None:
    """Until it ends, needs a person or a signal, or `should_stop` says so. A worker may do part of the work."""
    while not should_stop():
        family = _family(run_id)
        moving = [run for run in family if _moves_by_itself(run, family)]
        if not moving:
            return
        ready = [run.id for run in moving if run.status == "pending" and run.queued_at and not run.due_at]
        for each in reversed(ready):  # children first, so that their parent finds more done
            if not should_stop() and (claimed := claims.claim_one(each)):
                execute(claimed, should_stop)
        these = Q(pk__in=[run.id for run in family])
        if not ready:
            waits = [(run.due_at - clock.now()).total_seconds() for run in moving if run.due_at]
            time.sleep(max(min([POLL_SECONDS, *waits]), 0))
            aftermath.settle(these | Q(parent__in=[run.id for run in family], awaited=True))
            chores.reap(these)
        if any(run.due_at for run in moving):
            chores.wake_due(these)
        if any(run.deadline for run in family) and ending.time_out(these):
            aftermath.settle(these)


def _family(run_id: UUID) -> list[Run]:
    runs = Run.objects.only("status", "awaits", "parent", "queued_at", "due_at", "deadline")
    family = generation = list(runs.filter(pk=run_id, finished_at=None))
    while parents := [run.id for run in generation if run.awaits == waking.FLOW]:
        generation = list(runs.filter(AWAITED, parent__in=parents))
        family = family + generation
    return family


def _moves_by_itself(run: Run, family: list[Run]) -> bool:
    if run.status == "waiting" and run.awaits == waking.FLOW:
        return all(other.parent != run.id for other in family)
    return waking.waits_for(run.status, run.awaits) in (None, "time")
