"""Seeing one run through in this process, for the command line. It touches no run but that and those it waits for."""

import time
from collections.abc import Callable
from uuid import UUID

from django.db.models import Q

from automations.models import Run
from automations.runs import clock, transitions
from automations.runs.maintenance import rescuer, settler, timeouts, waker
from automations.runs.worker.executor import execute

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
            if not should_stop() and (claimed := transitions.claim_one(each)):
                execute(claimed, should_stop)
        these = Q(pk__in=[run.id for run in family])
        if not ready:
            waits = [(run.due_at - clock.now()).total_seconds() for run in moving if run.due_at]
            time.sleep(max(min([POLL_SECONDS, *waits]), 0))
            settler.settle(these | Q(parent__in=[run.id for run in family], awaited=True))
            rescuer.rescue(these)
        if any(run.due_at for run in moving):
            waker.wake_due(these)
        if any(run.deadline for run in family) and timeouts.time_out(these):
            settler.settle(these)


def _family(run_id: UUID) -> list[Run]:
    runs = Run.objects.only("status", "waits_for", "parent", "queued_at", "due_at", "deadline")
    family = generation = list(runs.filter(pk=run_id, finished_at=None))
    while parents := [run.id for run in generation if run.waits_for == Run.Wait.FLOW]:
        generation = list(runs.awaited().filter(parent__in=parents))
        family = family + generation
    return family


def _moves_by_itself(run: Run, family: list[Run]) -> bool:
    if run.waits_for == Run.Wait.FLOW:
        return all(other.parent != run.id for other in family)
    return run.waits_for in ("", Run.Wait.TIME)
