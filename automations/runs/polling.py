"""Waiting in a request for a run to get somewhere."""

import threading
from collections.abc import Generator
from time import sleep
from uuid import UUID

from automations.conf import config
from automations.models import Run
from automations.runs import clock
from automations.runs.process import process

MOST_SECONDS = 60


def watch(run_id: UUID, seconds: float) -> Generator[Run, None, None]:
    """The run, again and again, for as long as it may still get anywhere in that time."""
    places = waiters()
    if not places.acquire(blocking=False):  # or one slow flow would hold every web thread
        return
    try:
        deadline, pause = clock.after(seconds), 0.002
        while True:
            sleep(pause := min(pause * 1.5, 0.1))
            yield (run := Run.objects.only("status", "finished_at", "due_at", "waits_for").get(pk=run_id))
            # A signal or a child may come long before the run is due, but a person will not.
            earliest = (
                clock.now() if run.waits_for not in ("", Run.Wait.TIME) else max(run.due_at or clock.now(), clock.now())
            )
            if _rests(run) or earliest > deadline:
                return
    finally:
        places.release()


def comes_to_rest(run_id: UUID, seconds: float) -> bool:
    """Whether it ends, or needs a person, within that time."""
    return any(map(_rests, list(watch(run_id, seconds))[-1:]))


def _rests(run: Run) -> bool:
    return bool(run.finished_at) or run.waits_for == Run.Wait.APPROVAL


def waiters() -> threading.Semaphore:
    """The places for requests that wait."""
    return process.service(threading.Semaphore, config().max_waiting_requests)
