"""One thread per process renews the leases that the process holds."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import connection

from automations.conf import config
from automations.models import Run
from automations.runs import clock
from automations.runs.claims import Claim
from automations.runs.process import Held, process
from automations.runs.sql.database import bounded_transaction, skipping_locked

logger = logging.getLogger(__name__)


@contextmanager
def holding(claims: Sequence[Claim]) -> Iterator[None]:
    """The claims share one lease."""
    process.service(_start_renewing)
    process.leases[claims[0].lease] = Held([claim.id for claim in claims], time.monotonic())
    try:
        yield
    finally:
        del process.leases[claims[0].lease]


def note_progress(lease: UUID) -> None:
    process.leases[lease].progressed_at = time.monotonic()


def live() -> dict[UUID, Held]:
    # A node past its deadline is taken to hang: its lease runs out, and another worker goes on.
    cutoff = time.monotonic() - config().node_seconds
    return {lease: held for lease, held in process.leases.copy().items() if held.progressed_at > cutoff}


def renew() -> None:
    if leases := live():
        with bounded_transaction():
            # Also of runs that were ended meanwhile, which must not be retried while their node is in flight.
            runs = Run.objects.filter(pk__in=[run_id for each in leases.values() for run_id in each.run_ids])
            # A locked run is being saved, which renews or ends its lease anyway.
            held = skipping_locked(runs.filter(lease__in=list(leases)))
            Run.objects.filter(pk__in=held.values("pk")).update(lease_expires_at=clock.after(config().lease_seconds))


def _start_renewing() -> threading.Thread:
    thread = threading.Thread(target=_renew_for_ever, name="automations-leases", daemon=True)
    thread.start()
    return thread


def _renew_for_ever() -> None:
    while True:
        time.sleep(config().lease_seconds / 4)
        try:
            renew()
        except Exception as error:
            logger.warning("Cannot renew leases: %s", error)
        finally:
            connection.close()
