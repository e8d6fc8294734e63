"""Transactions that a frozen process cannot hold open, with their locks, for as long as a lease."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from automations.conf import config

_LIMITS = (
    "SELECT set_config('idle_in_transaction_session_timeout', %s, true), set_config('statement_timeout', %s, true)"
)


def transaction_seconds() -> float:
    """For one statement, or one pause between statements."""
    return config().lease_seconds * 2 / 3


@contextmanager
def bounded(alias: str = DEFAULT_DB_ALIAS, *, one_snapshot: bool = False) -> Iterator[None]:
    """`one_snapshot` is for reading: every query sees the database as the first one did."""
    connection = connections[alias]
    begins = not connection.in_atomic_block
    with ExitStack() as stack:
        with _without_write_lock(connection) if one_snapshot else nullcontext():
            stack.enter_context(transaction.atomic(alias))
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                if one_snapshot and begins:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                cursor.execute(_LIMITS, [str(int(transaction_seconds() * 1000))] * 2)
        yield


@contextmanager
def _without_write_lock(connection: Any) -> Iterator[None]:
    """SQLite is set to take it at every BEGIN."""
    connection.ensure_connection()
    mode, connection.transaction_mode = getattr(connection, "transaction_mode", None), None
    try:
        yield
    finally:
        connection.transaction_mode = mode
