"""The one clock. It follows the database's, so that machines whose own clocks differ still agree."""

import math
import time
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models.expressions import Combinable
from django.db.models.functions import Now

SYNC_SECONDS = 10

_offset = -math.inf  # the database's time, less ours
_next_sync = -math.inf
_skipped = 0.0


def now() -> datetime:
    # Never inside a transaction, which a failing node may have left unable to run a query.
    if time.monotonic() > _next_sync and not (connection.in_atomic_block and math.isfinite(_offset)):
        _sync()
    return datetime.fromtimestamp(time.monotonic() + _offset + _skipped, UTC)


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def hours_from_now(hours: float) -> datetime | None:
    return after(hours * 3600) if hours else None


def in_database() -> Combinable:
    """The database's own reading, for an order that must not depend on which process inserts."""
    return Now() + skipped() if _skipped else Now()


def skip(seconds: float) -> None:
    """Move this process's time on, for tests."""
    global _skipped
    _skipped += seconds


def skipped() -> timedelta:
    return timedelta(seconds=_skipped)


def return_to_present() -> None:
    skip(-_skipped)


def _sync() -> None:
    global _offset, _next_sync
    before = time.monotonic()
    reading = _read()
    later = time.monotonic()
    # The reading was taken somewhere in between. Moving no more than that demands keeps time from jumping.
    _offset = min(max(_offset, reading - later), reading - before)
    _next_sync = later + SYNC_SECONDS


def _read() -> float:
    if connection.vendor == "sqlite":
        return time.time()
    with connection.cursor() as cursor:
        cursor.execute("SELECT extract(epoch FROM clock_timestamp())")
        return float(cursor.fetchone()[0])
