"""A new run's row. On PostgreSQL in SQL, which is quicker than the ORM and lets requests share a commit."""

from collections.abc import Sequence
from functools import cache

from django.db import connection

from automations import values
from automations.models import RecordLink, Run
from automations.runs import clock
from automations.runs.record_links import Link
from automations.runs.sql.database import execute_many, fetch, typed_columns
from automations.runs.sql.group_commit import Together

_FIELDS = [field.attname for field in Run._meta.fields if field.name != "created_at"]


def insert(*runs: Run) -> None:
    """`created_at` is the database's own reading, as the order of runs must not depend on who inserts them."""
    if connection.vendor == "postgresql":
        _insert(runs)
    else:
        for run in runs:
            run.created_at = clock.in_database()
        Run.objects.bulk_create(runs)


@Together
def _insert(runs: Sequence[Run]) -> None:
    rows = [{name: fields[name] for name in _FIELDS} for fields in map(vars, runs)]
    fetch(_statement(), clock.skipped(), values.encode(rows))


@cache
def _statement() -> str:
    return f"""
        INSERT INTO automations_run (created_at, {", ".join(f'"{name}"' for name in _FIELDS)})
        SELECT statement_timestamp() + %s, * FROM json_to_recordset(%s::json) AS ({typed_columns(Run, _FIELDS)})
        RETURNING 1
    """


def insert_links(links: Sequence[Link]) -> None:
    if not links:
        return
    into = f"INSERT INTO automations_recordlink ({', '.join(Link._fields)})"
    if connection.vendor == "postgresql":
        rows = f"SELECT * FROM json_to_recordset(%s::json) AS ({typed_columns(RecordLink, Link._fields)})"
        fetch(f"{into} {rows} RETURNING 1", values.encode([link._asdict() for link in links]))
    else:
        execute_many(f"{into} VALUES ({', '.join(['%s'] * len(Link._fields))})", links)
