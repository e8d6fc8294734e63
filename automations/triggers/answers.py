"""Waiting, for a while, for a run's `http.respond` step."""

import threading
from collections.abc import Collection
from functools import cache
from time import sleep
from uuid import UUID

from automations import values
from automations.conf import config
from automations.models import Run, Step
from automations.runs import clock, waking
from automations.values import Json

RESPOND = "http.respond"


def wait_for_answer(run_id: UUID, nodes: Collection[str]) -> Json | None:
    """The step's output. None if the run ends without one, or will not have one in time."""
    waiters = _waiters(config().max_waiting_requests)
    if not waiters.acquire(blocking=False):  # or one slow flow would hold every web thread
        return None
    try:
        deadline, pause = clock.after(config().respond_seconds), 0.002
        answers = Step.objects.filter(run=run_id, node__in=nodes, status="succeeded").order_by("number")
        while True:
            sleep(pause := min(pause * 1.5, 0.1))
            run = Run.objects.only("status", "finished_at", "due_at", "awaits").get(pk=run_id)
            if output := answers.values_list("output", flat=True).first():
                return values.decode(output)
            # A signal or a child may come long before the run is due, but a person will not.
            earliest = clock.now() if run.awaits else max(run.due_at or clock.now(), clock.now())
            if run.finished_at or earliest > deadline or (run.status, run.awaits) == ("waiting", waking.APPROVAL):
                return None
    finally:
        waiters.release()


@cache
def _waiters(most: int) -> threading.Semaphore:
    return threading.Semaphore(most)
