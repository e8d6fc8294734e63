"""Taking runs off the queue. In SQL, as building these queries with the ORM cost more than running them."""

from typing import Any
from uuid import UUID, uuid4

from django.contrib.auth import get_user_model

from automations.conf import config
from automations.events.types import RUN_EVENTS
from automations.runs import clock
from automations.runs.claims import Claim, Head
from automations.runs.sql.database import SKIP_LOCKED, as_uuid, fetch, write_turn

NO_FLOW = UUID(int=0)
# Larger payloads are read one at a time, so that a batch of them cannot fill the memory.
INLINE_PAYLOAD = 16_384

_READY = "status = 'pending' AND due_at IS NULL AND queued_at IS NOT NULL"
_FIRST = f"""
    SELECT flow_id, version_id, losses FROM automations_run
    WHERE {_READY} AND flow_id > %s ORDER BY flow_id, queued_at LIMIT 1
"""
_PEEK = f"SELECT * FROM ({_FIRST}) onward UNION ALL SELECT * FROM ({_FIRST}) wrapped LIMIT 1"
_CLAIM = f"""
    WITH picked AS MATERIALIZED (
        SELECT id FROM automations_run WHERE {_READY} AND {{which}} ORDER BY queued_at LIMIT %s {SKIP_LOCKED}
    )
    UPDATE automations_run
    SET status = 'running', lease = %s, lease_expires_at = %s, started_at = COALESCE(started_at, %s)
    WHERE id IN (SELECT id FROM picked)
    RETURNING id, flow_id, version_id, root, owner_id, actor_id, depth, attempt, losses, lane, admitted, cleared,
        awaited, deadline <= %s, trace, position,
        CASE WHEN substr(payload, {INLINE_PAYLOAD}, 1) = '' THEN payload END,
        EXISTS (
            SELECT 1 FROM automations_listener listener WHERE topic IN {RUN_EVENTS} AND listener.organization_id = (
                SELECT organization_id FROM automations_flow flow WHERE flow.id = automations_run.flow_id
            )
        )
"""
_CLAIM_BATCH = _CLAIM.format(which="flow_id = %s AND version_id = %s AND losses <= %s")
_CLAIM_ONE = _CLAIM.format(which="id = %s")


def peek(after: UUID = NO_FLOW) -> Head | None:
    """The next flow with a ready run, going round in the order of their ids."""
    rows = fetch(_PEEK, after, NO_FLOW)
    return Head(as_uuid(rows[0][0]), as_uuid(rows[0][1]), rows[0][2]) if rows else None


def take_from_line(head: Head, most: int) -> list[Claim]:
    return _claim(_CLAIM_BATCH, head.flow_id, head.version_id, head.losses, most)


def take_one(run_id: UUID) -> list[Claim]:
    return _claim(_CLAIM_ONE, run_id, 1)


def _claim(sql: str, *parameters: object) -> list[Claim]:
    lease, user_id = uuid4(), get_user_model()._meta.pk.to_python
    with write_turn():
        rows = fetch(sql, *parameters, lease, clock.after(config().lease_seconds), now := clock.now(), now)
    claims = []
    for run, flow, version, root, owner, actor, *rest in sorted(rows):
        fields: list[Any] = [
            *map(as_uuid, (run, flow, version, root or run)),
            user_id(owner),
            user_id(actor),
            *rest,
            lease,
        ]
        claims.append(Claim(*fields))
    return claims
