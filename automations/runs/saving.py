"""Writes changes and their steps, all or nothing, to those runs whose lease is still the writer's."""

from collections.abc import Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import connection, models

from automations import values
from automations.engine.records import Step as Record
from automations.models import Run, Step
from automations.runs.changes import Change
from automations.runs.database import bounded_transaction, fetch

_RUN_FIELDS = (
    "status",
    "position",
    "attempt",
    "losses",
    "output",
    "error",
    "due_at",
    "finished_at",
    "lease",
    "lease_expires_at",
)
_STEP_FIELDS = [field.attname for field in Step._meta.fields if not field.primary_key]
_SET_WHEN_A_WAIT_ENDS = ["status", "fired", "output", "size", "finished_at"]

_run_values = attrgetter(*_RUN_FIELDS)
_encode_tuple = lru_cache(maxsize=1_024)(values.encode)


def save(changes: Sequence[Change]) -> set[UUID]:
    """The ids of the runs that were written. All the changes are under one lease."""
    lease, runs, steps = changes[0].claim.lease, [], []
    for change in changes:
        run_id = change.claim.id.hex
        runs.append(dict(zip(_RUN_FIELDS, _run_values(change), strict=True), id=run_id))
        steps += [_step_row(run_id, step) for step in change.steps]
    if connection.vendor == "postgresql":
        return {row[0] for row in fetch(_statement(), values.encode(runs), lease, values.encode(steps))}
    with bounded_transaction():
        held = {run["id"] for run in runs if Run.objects.filter(pk=run["id"], lease=lease).update(**run)}
        Step.objects.bulk_create(
            [Step(**step) for step in steps if step["run_id"] in held],
            update_conflicts=True,
            unique_fields=["run", "number"],
            update_fields=_SET_WHEN_A_WAIT_ENDS,
        )
    return set(map(UUID, held))


def _step_row(run_id: str, step: Record) -> dict[str, Any]:
    return {
        **{name: value for name, value in vars(step).items() if name in _STEP_FIELDS},
        "run_id": run_id,
        "iteration": _encode_tuple(step.iteration),
        "fired": _encode_tuple(step.fired),
    }


@cache
def _statement() -> str:
    """One statement is one round trip, and leaves no transaction for a frozen worker to hold open."""
    return f"""
        WITH held AS (
            UPDATE automations_run run SET {", ".join(f'"{name}" = new."{name}"' for name in _RUN_FIELDS)}
            FROM json_to_recordset(%s::json) AS new({_columns(Run, ["id", *_RUN_FIELDS])})
            WHERE run.id = new.id AND run.lease = %s
            RETURNING run.id
        ), recorded AS (
            INSERT INTO automations_step ({", ".join(_STEP_FIELDS)})
            SELECT * FROM json_to_recordset(%s::json) AS new({_columns(Step, _STEP_FIELDS)})
            WHERE run_id IN (SELECT id FROM held)
            ON CONFLICT (run_id, number) DO UPDATE
            SET {", ".join(f"{name} = excluded.{name}" for name in _SET_WHEN_A_WAIT_ENDS)}
        )
        SELECT id FROM held
    """


def _columns(model: type[models.Model], names: Sequence[str]) -> str:
    types = {field.attname: field.db_type(connection) for field in model._meta.fields}
    return ", ".join(f'"{name}" {types[name]}' for name in names)
