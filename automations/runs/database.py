"""What differs between PostgreSQL and SQLite when the queue writes."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection, transaction

from automations.conf import config

_sqlite_turn = threading.RLock()


def write_turn() -> AbstractContextManager[object]:
    """SQLite's busy writers starve each other, so this process's take turns."""
    # Inside a transaction we may hold SQLite's lock already, for which the turn's holder would be waiting.
    return _sqlite_turn if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def bounded_transaction() -> Iterator[None]:
    """A transaction that a frozen process cannot hold open, with its locks, for as long as a lease."""
    with write_turn(), transaction.atomic():
        if connection.vendor == "postgresql":
            milliseconds = str(int(config().lease_seconds * 1000 * 2 / 3))
            fetch(
                "SELECT set_config('idle_in_transaction_session_timeout', %s, true),"
                " set_config('statement_timeout', %s, true)",
                milliseconds,
                milliseconds,
            )
        yield


def fetch(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Run SQL that both databases read. `{skip_locked}` vanishes on SQLite, which has one writer anyway."""
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute(
            sql.format(skip_locked="" if is_sqlite else "FOR NO KEY UPDATE SKIP LOCKED"),
            [_for_sqlite(each) if is_sqlite else each for each in parameters],
        )
        return list(cursor.fetchall())


def _for_sqlite(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def as_uuid(value: UUID | str) -> UUID:
    return value if isinstance(value, UUID) else UUID(value)
