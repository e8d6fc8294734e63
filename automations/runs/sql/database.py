"""What differs between PostgreSQL and SQLite when the queue writes."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from time import monotonic
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connection, connections, transaction
from django.db.models import Model, QuerySet

from automations.models import Flow, Run
from automations.models.times import for_sqlite
from automations.runs.process import process
from automations.transactions import bounded

REPLAN_SECONDS = 5


def write_turn() -> AbstractContextManager[object]:
    """SQLite's busy writers starve each other, so this process's take turns."""
    # Inside a transaction we may hold SQLite's lock already, for which the turn's holder would be waiting.
    return process.sqlite_turn if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def bounded_transaction(alias: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    with write_turn(), bounded(alias):
        yield


@contextmanager
def failing_alone() -> Iterator[None]:
    """Around a project's code that seldom queries. On PostgreSQL, a failed query would spoil the open transaction.

    Each query gets a savepoint of its own, so that a block without any costs nothing.
    """

    def in_savepoint(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if str(sql).startswith(("SAVEPOINT", "RELEASE", "ROLLBACK")):
            return execute(sql, *arguments)
        with transaction.atomic():
            return execute(sql, *arguments)

    is_needed = connection.in_atomic_block and connection.vendor == "postgresql"
    with connection.execute_wrapper(in_savepoint) if is_needed else nullcontext():
        yield


def lock_flow(flow_id: UUID) -> UUID | None:
    """Until the transaction ends. Returns its published version."""
    # FOR NO KEY UPDATE, as a plain lock would block the inserts of triggering requests.
    return Flow.objects.select_for_update(no_key=True).values_list("published", flat=True).filter(pk=flow_id).first()


def skipping_locked(runs: QuerySet[Run]) -> QuerySet[Run]:
    """For changing many runs. Waiting for one while holding others could deadlock with a worker's batch."""
    return runs.select_for_update(skip_locked=True, no_key=True, of=["self"])


def lock_ids(runs: QuerySet[Run], most: int | None = None) -> list[UUID]:
    """The ids of those that could be locked."""
    return list(skipping_locked(runs).values_list("pk", flat=True)[:most])


def lock_run(run_id: UUID) -> Run | None:
    rows = Run.objects.select_for_update(no_key=True).only("status", "waits_for", "finished_at")
    return rows.filter(pk=run_id).first()


SKIP_LOCKED = "FOR NO KEY UPDATE SKIP LOCKED"


@contextmanager
def own_connection() -> Iterator[None]:
    """Around work on a connection that serves none of a project's requests, where `fetch` may take its shortcut."""
    before, process.this_thread.owns_connection = _owns_connection(), True
    try:
        yield
    finally:
        process.this_thread.owns_connection = before


def _owns_connection() -> bool:
    return getattr(process.this_thread, "owns_connection", False)


def fetch(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Run SQL that both databases read. SKIP_LOCKED is left out on SQLite, which has one writer anyway."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "sqlite":
        sql, parameters = sql.replace(SKIP_LOCKED, ""), tuple(map(_for_sqlite, parameters))
    elif _owns_connection() and database.Database.__name__ == "psycopg":  # psycopg2 cannot prepare
        return _fetch_prepared(database, sql, parameters)
    with database.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def _fetch_prepared(database: Any, sql: str, parameters: tuple[object, ...]) -> list[tuple[Any, ...]]:
    """A project's query hooks do not see this, and it drops the plans of the whole session."""
    import psycopg  # only now, as a project may not have it

    database.close_if_health_check_failed()
    database.ensure_connection()
    database.validate_no_broken_transaction()
    # Not Django's cursor, which cannot prepare: planning these statements takes longer than running them.
    with database.wrap_database_errors, psycopg.Cursor(database.connection) as cursor:
        if monotonic() > getattr(process.this_thread, "replan_at", 0):
            # A plan made while the tables were small would scan them whole once a backlog has come.
            cursor.execute("DISCARD PLANS", prepare=False)
            process.this_thread.replan_at = monotonic() + REPLAN_SECONDS
        return cursor.execute(sql, parameters).fetchall()


def typed_columns(model: type[Model], names: Iterable[str]) -> str:
    """For `json_to_recordset`, by which many rows travel as one parameter."""
    types = {field.attname: field.db_type(connection) for field in model._meta.fields}
    return ", ".join(f'"{name}" {types[name]}' for name in names)


def execute_many(sql: str, rows: Iterable[Iterable[Any]]) -> None:
    """For many rows: `bulk_create` would cost more than the engine itself."""
    with connection.cursor() as cursor:
        if cursor.db.vendor == "sqlite":
            rows = ([_for_sqlite(each) for each in row] for row in rows)
        cursor.executemany(sql, [list(row) for row in rows])


def _for_sqlite(value: object) -> Any:
    if isinstance(value, datetime):
        return for_sqlite(value)
    return value.hex if isinstance(value, UUID) else value


def as_uuid(value: UUID | str) -> UUID:
    return value if isinstance(value, UUID) else UUID(value)


def is_passing(error: Exception) -> bool:
    """Whether it says nothing about the statement: a lost connection, a lock, a full disk."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    if isinstance(cause := error.__cause__, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    return True
