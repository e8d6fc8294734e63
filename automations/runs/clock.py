"""The one clock. It follows the database's, so that machines whose own clocks differ still agree."""

import math
import time
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models.expressions import Combinable
from django.db.models.functions import Now

from automations.runs.process import process

SYNC_SECONDS = 10


def now() -> datetime:
    # Never inside a transaction, which a failing node may have left unable to run a query.
    if time.monotonic() > process.clock_good_until and not (
        connection.in_atomic_block and math.isfinite(process.clock_offset)
    ):
        _sync()
    return datetime.fromtimestamp(time.monotonic() + process.clock_offset + process.skipped_seconds, UTC)


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def hours_from_now(hours: float) -> datetime | None:
    return after(hours * 3600) if hours else None


def in_database() -> Combinable:
    """The database's own reading, for an order that must not depend on which process inserts."""
    return Now() + skipped() if process.skipped_seconds else Now()


def skip(seconds: float) -> None:
    """Move this process's time on, for tests."""
    process.skipped_seconds += seconds


def skipped() -> timedelta:
    return timedelta(seconds=process.skipped_seconds)


def return_to_present() -> None:
    skip(-process.skipped_seconds)


def _sync() -> None:
    before = time.monotonic()
    reading = _read()
    later = time.monotonic()
    # The reading was taken somewhere in between. Moving no more than that demands keeps time from jumping.
    process.clock_offset = min(max(process.clock_offset, reading - later), reading - before)
    process.clock_good_until = later + SYNC_SECONDS


def _read() -> float:
    if connection.vendor == "sqlite":
        return time.time()
    with connection.cursor() as cursor:
        cursor.execute("SELECT extract(epoch FROM clock_timestamp())")
        return float(cursor.fetchone()[0])
