"""Writes changes and their steps, all or nothing, to those runs whose lease is still the writer's."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Any
from uuid import UUID

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F, Q

from automations import values
from automations.engine.records import Step as Record
from automations.models import Run, Step
from automations.runs.claims import Change
from automations.runs.sql.database import bounded_transaction, execute_many, fetch, typed_columns
from automations.runs.sql.group_commit import Together
from automations.runs.sql.owners import is_surely_there

# A run's id and the lease under which it was written.
Written = set[tuple[UUID, UUID]]

_RUN_FIELDS = (
    "status",
    "position",
    "attempt",
    "losses",
    "output",
    "error",
    "error_code",
    "due_at",
    "finished_at",
    "lease",
    "lease_expires_at",
    "waits_for",
    "signal_key",
    "unsettled",
)
_STEP_FIELDS = [field.attname for field in Step._meta.fields if not field.primary_key]
_SET_WHEN_A_WAIT_ENDS = ["status", "fired", "output", "logs", "error", "size", "finished_at"]

_run_values = attrgetter(*_RUN_FIELDS)
_step_values = itemgetter(*_STEP_FIELDS)
_encode_tuple = lru_cache(maxsize=1_024)(values.encode)


def save(changes: Sequence[Change]) -> list[Change]:
    """Returns once they are committed, with those that were refused because their lease is gone."""
    written = _write(changes)
    return [change for change in changes if (change.claim.id, change.claim.lease) not in written]


@Together
def _write(changes: Sequence[Change]) -> Written:
    written = _in_one_statement(changes) if connection.vendor == "postgresql" else _in_a_transaction(changes)
    if not connection.in_atomic_block:
        _check_owners(changes)
    return written


def _check_owners(changes: Sequence[Change]) -> None:
    """Most of these runs are about to have an effect, and each would otherwise make a query of its own."""
    with suppress(DatabaseError):  # the changes are saved, and must not be taken for failed
        there = {owner for owner in {change.owner for change in changes} if owner and is_surely_there(*owner)}
        for change in changes:
            change.owner_is_there = change.owner in there


def save_last_steps(change: Change) -> None:
    """To a run that has been ended, whose status stays."""
    with bounded_transaction():
        position = change.position or values.encode(change.reached)
        _write_one(change, Q(finished_at__isnull=False), position=position, lease=None)


def _in_a_transaction(changes: Sequence[Change]) -> Written:
    with bounded_transaction():
        return {
            (each.claim.id, each.claim.lease)
            for each in changes
            if _write_one(each, Q(finished_at=None), **_run_row(each))
        }


def _write_one(change: Change, state: Q, **row: Any) -> bool:
    run = Run.objects.filter(state, pk=change.claim.id, lease=change.claim.lease)
    if held := run.update(**row, payload="" if change.steps else F("payload")):
        steps = (_step_values(_step_row(change.claim.id.hex, step)) for step in change.steps)
        execute_many(_insert_steps(f"VALUES ({', '.join(['%s'] * len(_STEP_FIELDS))})"), steps)
    return bool(held)


def _in_one_statement(changes: Sequence[Change]) -> Written:
    """One round trip, which also leaves no transaction for a frozen worker to hold open."""
    runs, steps = [], []
    for index, change in enumerate(changes):
        run_id = change.claim.id.hex
        runs.append(
            _run_row(change) | {"id": run_id, "held": change.claim.lease, "change": index, "begun": bool(change.steps)}
        )
        steps += [_step_row(run_id, step, change=index) for step in change.steps]
    rows = fetch(_statement(), values.encode(runs), values.encode(steps))
    return {(changes[index].claim.id, changes[index].claim.lease) for (index,) in rows}


def _run_row(change: Change) -> dict[str, Any]:
    return dict(zip(_RUN_FIELDS, _run_values(change), strict=True))


def _step_row(run_id: str, step: Record, **more: object) -> dict[str, Any]:
    return {
        "run_id": run_id,
        "number": step.number,
        "node": step.node,
        "iteration": _encode_tuple(step.iteration),
        "attempt": step.attempt,
        "status": step.status,
        "fired": _encode_tuple(step.fired),
        "input": step.input,
        "output": step.output,
        "logs": step.logs,
        "error": step.error,
        "size": step.size,
        "started_at": step.started_at,
        "finished_at": step.finished_at,
        **more,
    }


@cache
def _statement() -> str:
    """`change - change = 0` has the planner expect one run and use the key, where it would scan for a hundred.

    `IS TRUE` has it look steps up by hash all the same.
    """
    steps = f"""
        SELECT {", ".join(_STEP_FIELDS)}
        FROM json_to_recordset(%s::json) AS (change int, {typed_columns(Step, _STEP_FIELDS)})
        WHERE (change IN (SELECT change FROM written)) IS TRUE
    """
    return f"""
        WITH new AS (
            SELECT * FROM json_to_recordset(%s::json)
            AS (change int, held uuid, begun bool, {typed_columns(Run, ["id", *_RUN_FIELDS])}) WHERE change - change = 0
        ), written AS (
            UPDATE automations_run run
            SET {", ".join(f'"{name}" = new."{name}"' for name in _RUN_FIELDS)},
                payload = CASE WHEN new.begun THEN '' ELSE payload END
            FROM new WHERE run.id = new.id AND run.lease = new.held AND run.finished_at IS NULL
            RETURNING new.change
        ), recorded AS ({_insert_steps(steps)})
        SELECT change FROM written
    """


def _insert_steps(rows: str) -> str:
    return f"""
        INSERT INTO automations_step ({", ".join(_STEP_FIELDS)}) {rows}
        ON CONFLICT (run_id, number) DO UPDATE
        SET {", ".join(f"{name} = excluded.{name}" for name in _SET_WHEN_A_WAIT_ENDS)}
    """
