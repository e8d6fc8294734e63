"""One thread per process renews the leases that the process holds."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from uuid import UUID

from django.db import connection

from automations.conf import config
from automations.models import Run
from automations.models.runs import RUNNING
from automations.runs import clock
from automations.runs.database import bounded_transaction, skipping_locked

logger = logging.getLogger(__name__)

_last_progress: dict[UUID, float] = {}


@contextmanager
def holding(lease: UUID) -> Iterator[None]:
    _start(os.getpid())
    note_progress(lease)
    try:
        yield
    finally:
        del _last_progress[lease]


def note_progress(lease: UUID) -> None:
    _last_progress[lease] = time.monotonic()


def live_leases() -> list[UUID]:
    # A node past its deadline is taken to hang: its lease runs out, and another worker goes on.
    cutoff = time.monotonic() - config().node_seconds
    return [lease for lease, progress in _last_progress.copy().items() if progress > cutoff]


def renew() -> None:
    if leases := live_leases():
        with bounded_transaction():
            # A locked run is being saved, which renews or ends its lease anyway.
            held = skipping_locked(Run.objects.filter(RUNNING, lease__in=leases))
            Run.objects.filter(pk__in=held.values("pk")).update(lease_expires_at=clock.after(config().lease_seconds))


@cache
def _start(process_id: int) -> None:
    """Keyed by process, as a thread does not survive a fork."""
    threading.Thread(target=_beat, name="automations-heartbeat", daemon=True).start()


def _beat() -> None:
    while True:
        time.sleep(config().lease_seconds / 4)
        try:
            renew()
        except Exception as error:
            logger.warning("Cannot renew leases: %s", error)
        finally:
            connection.close()
