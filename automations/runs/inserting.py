"""The two statements of a webhook's request. In SQL, as the ORM took longer over them than all the rest."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db import connection

from automations import values
from automations.models import Run
from automations.runs import clock
from automations.runs.database import as_uuid, fetch, typed_columns
from automations.runs.grouping import Together

_FIELDS = [field.attname for field in Run._meta.fields if field.name != "created_at"]
_LISTENING = """
    SELECT flow.id, published_id, owner_id, digest, CASE WHEN previous_until > %s THEN previous_digest ELSE digest END
    FROM automations_webhook JOIN automations_flow flow ON flow.id = flow_id WHERE path = %s AND enabled
"""


def listening_at(path: str) -> tuple[UUID, UUID, Any, list[str]] | None:
    """The flow, its version and owner, and the digests of the tokens that it accepts."""
    for flow, version, owner, *digests in fetch(_LISTENING, clock.now(), path):
        return as_uuid(flow), as_uuid(version), get_user_model()._meta.pk.to_python(owner), digests
    return None


def insert(run: Run) -> None:
    """Its `created_at` is the database's own reading, as the order of runs must not depend on who inserts them."""
    if connection.vendor == "postgresql":
        _insert([run])
    else:
        run.created_at = clock.in_database()
        run.save(force_insert=True)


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
