"""Transactions that a frozen process cannot hold open, with their locks, for as long as a lease."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    """With `one_snapshot`, every query sees the database as the first one did."""
    connection = connections[alias]
    begins = not connection.in_atomic_block
    with transaction.atomic(alias):
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                if one_snapshot and begins:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                cursor.execute(_LIMITS, [str(int(transaction_seconds() * 1000))] * 2)
        yield
