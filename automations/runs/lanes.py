"""Concurrency limits. Runs of one flow with one key share a lane, and enter it in the order they came.

A run keeps its place until it ends, through retries and waits: a later one could overtake it otherwise.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models import F, QuerySet

from automations.models import Run
from automations.models.runs import IN_A_LANE, READY
from automations.runs.claims import UNCLAIMED, Claim
from automations.runs.database import bounded_transaction, lock_flow
from automations.runs.plans import compiled_if_valid

DROPPED = "Dropped: the flow's concurrency limit was reached."


def is_full(lane: str, limit: int) -> bool:
    return Run.objects.filter(IN_A_LANE, lane=lane)[:limit].count() >= limit


def enter(claim: Claim) -> bool:
    """Take a place, or leave the queue until one is free."""
    with _locked(claim.flow_id, claim.lane) as lane:
        next_up = _next_up(lane, _limit(claim.version_id))
        if claim.id in next_up:
            return bool(claim.row().update(admitted=True))
        claim.row().update(**UNCLAIMED, queued_at=None)
        # The rest of the line too, so that a long one does not cost a claim for each of its runs.
        Run.objects.filter(READY, flow=claim.flow_id, lane=claim.lane, admitted=False).exclude(pk__in=next_up).update(
            queued_at=None
        )
        _call_up(next_up)
        return False


def enter_at_once(claim: Claim) -> bool:
    """Take a place if one is free. There is no line to respect where runs are dropped instead of queued."""
    with _locked(claim.flow_id, claim.lane) as lane:
        return bool(_free(lane, _limit(claim.version_id)) and claim.row().update(admitted=True))


@contextmanager
def leaving(flow_id: UUID, version_id: UUID, name: str) -> Iterator[None]:
    """Around the write that ends a run, so that its place is passed on in the same transaction."""
    with _locked(flow_id, name) as lane:
        yield
        _call_up(_next_up(lane, _limit(version_id)))


@contextmanager
def _locked(flow_id: UUID, lane: str) -> Iterator[QuerySet[Run]]:
    with bounded_transaction():
        lock_flow(flow_id)
        yield Run.objects.filter(IN_A_LANE, lane=lane)


def _limit(version_id: UUID) -> int:
    version = compiled_if_valid(version_id)
    concurrency = version.settings.concurrency if version else None
    return concurrency.limit if concurrency else 1


def _free(lane: QuerySet[Run], limit: int) -> int:
    # `in`, because Django writes a plain boolean test in a form for which SQLite uses no index.
    return max(limit - lane.filter(admitted__in=[True]).count(), 0)


def _next_up(lane: QuerySet[Run], limit: int) -> list[UUID]:
    line = lane.filter(admitted__in=[False]).order_by("created_at", "id")
    return list(line.values_list("id", flat=True)[: _free(lane, limit)])


def _call_up(run_ids: list[UUID]) -> None:
    Run.objects.filter(pk__in=run_ids, queued_at=None).update(queued_at=F("created_at"))
