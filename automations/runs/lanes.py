"""Concurrency limits. Runs of one flow with one key share a lane, and enter it in the order they came.

A run keeps its place until it ends, through retries and waits: a later one could overtake it otherwise.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models import F, QuerySet

from automations.models import Run
from automations.models.runs import IN_A_LANE, READY
from automations.runs.claims import Claim
from automations.runs.database import bounded_transaction, lock_flow
from automations.runs.plans import compiled_if_valid


def enter(claim: Claim) -> bool:
    """Take a place, or leave the queue until one is free."""
    with _locked(claim) as lane:
        mine = Run.objects.filter(pk=claim.id, lease=claim.lease)
        next_up = _next_up(lane, _limit(claim))
        if claim.id in next_up:
            return bool(mine.update(admitted=True))
        mine.update(status="pending", lease=None, lease_expires_at=None, started_at=None, queued_at=None)
        # The rest of the line too, so that a long one does not cost a claim for each of its runs.
        Run.objects.filter(READY, flow=claim.flow_id, lane=claim.lane, admitted=False).exclude(pk__in=next_up).update(
            queued_at=None
        )
        _call_up(next_up)
        return False


@contextmanager
def leaving(claim: Claim) -> Iterator[None]:
    """Around the write that ends a run, so that its place is passed on in the same transaction."""
    with _locked(claim) as lane:
        yield
        _call_up(_next_up(lane, _limit(claim)))


@contextmanager
def _locked(claim: Claim) -> Iterator[QuerySet[Run]]:
    with bounded_transaction():
        lock_flow(claim.flow_id)
        yield Run.objects.filter(IN_A_LANE, lane=claim.lane)


def _limit(claim: Claim) -> int:
    version = compiled_if_valid(claim.version_id)
    concurrency = version.plan.file.settings.concurrency if version else None
    return concurrency.limit if concurrency else 1


def _next_up(lane: QuerySet[Run], limit: int) -> list[UUID]:
    # `in`, because Django writes a plain boolean test in a form for which SQLite uses no index.
    free = max(limit - lane.filter(admitted__in=[True]).count(), 0)
    return list(lane.filter(admitted__in=[False]).order_by("created_at", "id").values_list("id", flat=True)[:free])


def _call_up(run_ids: list[UUID]) -> None:
    Run.objects.filter(pk__in=run_ids, queued_at=None).update(queued_at=F("created_at"))
