"""What a flow's settings put between a claimed run and its first step: debounce, concurrency and rate.

Concurrency: runs of one flow with one key share a lane, and enter it in the order they came. A run keeps its place
until it ends, through retries and waits, or a later one could overtake it.

Rate: the first run in a flow's line sleeps until it may start, and then calls up the next.

Both are decided under the flow's row lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Min, QuerySet, Subquery

from automations.graph.file import RateLimit
from automations.models import Run, Start
from automations.runs import clock, transitions
from automations.runs.claims import Change, Claim
from automations.runs.plans import Compiled, compiled_if_valid
from automations.runs.sql.database import bounded_transaction, lock_flow, write_turn
from automations.runs.worker import notifier

DROPPED = "Dropped: the flow's concurrency limit was reached."


def admit(claim: Claim, version: Compiled) -> Change | None:
    """None if the run may start, else what becomes of it instead."""
    settings, is_new = version.settings, claim.attempt == 1 and not claim.position
    if settings.debounce and is_new and (newer := _newer_in_burst(claim, settings.debounce.seconds)):
        return transitions.refuse(claim, Run.Code.DEBOUNCED, f"Debounced: run {newer} came after it.")
    if claim.lane and not claim.admitted:
        drops = is_new and settings.concurrency and settings.concurrency.when_full == "drop"
        if held := _enter_or_drop(claim) if drops else _enter_or_queue(claim):
            return held
    # The rate comes last, so that what is counted is when runs really start.
    if settings.rate_limit and not version.is_test and (held := _throttle(claim, settings.rate_limit)):
        return held
    if settings.rate_limit or settings.timeout_seconds:
        with write_turn():
            claim.row().update(
                cleared=True, deadline=settings.timeout_seconds and clock.after(settings.timeout_seconds)
            )
    return None


def _newer_in_burst(claim: Claim, seconds: float) -> Run | None:
    """Decided here and not at the insert, where requests would wait for each other's locks."""
    burst, came = Run.objects.values_list("burst", "created_at").get(pk=claim.id)
    same = Run.objects.filter(burst=burst, burst__gt="", created_at__range=(came, came + timedelta(seconds=seconds)))
    return same.exclude(created_at=came, pk__lte=claim.id).only("pk").order_by("created_at").first()


def lane_is_full(lane: str, limit: int) -> bool:
    return Run.objects.in_lane(lane)[:limit].count() >= limit


def _enter_or_queue(claim: Claim) -> Change | None:
    with _locked_lane(claim.flow_id, claim.lane) as lane:
        next_up = _next_up(lane, _lane_limit(claim.version_id))
        if claim.id in next_up and claim.row().update(admitted=True):
            return None
        held = transitions.hold_back(claim)
        # The rest of the line leaves the queue too, so that a long one does not cost a claim for each of its runs.
        behind = Run.objects.ready().filter(flow=claim.flow_id, lane=claim.lane, admitted=False)
        behind.exclude(pk__in=next_up).update(queued_at=None)
        _call_up(next_up)
        return held


def _enter_or_drop(claim: Claim) -> Change | None:
    """There is no line to respect where runs are dropped instead of queued."""
    with _locked_lane(claim.flow_id, claim.lane) as lane:
        if _free(lane, _lane_limit(claim.version_id)) and claim.row().update(admitted=True):
            return None
    return transitions.refuse(claim, Run.Code.DROPPED, DROPPED)


@contextmanager
def leaving_lane(flow_id: UUID, version_id: UUID, name: str) -> Iterator[None]:
    """Around the write that ends a run, so that its place is passed on in the same transaction."""
    with _locked_lane(flow_id, name) as lane:
        yield
        _call_up(_next_up(lane, _lane_limit(version_id)))


@contextmanager
def _locked_lane(flow_id: UUID, lane: str) -> Iterator[QuerySet[Run]]:
    with bounded_transaction():
        lock_flow(flow_id)
        yield Run.objects.in_lane(lane)


def _lane_limit(version_id: UUID) -> int:
    version = compiled_if_valid(version_id)
    concurrency = version.settings.concurrency if version else None
    return concurrency.limit if concurrency else 1


def _free(lane: QuerySet[Run], limit: int) -> int:
    # `in`, because Django writes a plain boolean test in a form for which SQLite uses no index.
    return max(limit - lane.filter(admitted__in=[True]).count(), 0)


def _next_up(lane: QuerySet[Run], limit: int) -> list[UUID]:
    line = lane.filter(admitted__in=[False]).order_by("created_at", "id")
    return list(line.values_list("id", flat=True)[: _free(lane, limit)])


def _call_up(run_ids: list[UUID]) -> int:
    return Run.objects.filter(pk__in=run_ids, queued_at=None).update(queued_at=F("created_at"))


def _throttle(claim: Claim, limit: RateLimit) -> Change | None:
    """None if the run may start now, which is then counted."""
    with bounded_transaction():
        lock_flow(claim.flow_id)
        came = Subquery(Run.objects.filter(pk=claim.id).values("created_at"))
        if Run.objects.throttled(claim.flow_id).filter(created_at__lt=came).exists():
            return transitions.hold_back(claim, throttled=True)

        starts, window_began = Start.objects.filter(flow=claim.flow_id), clock.after(-limit.per_seconds)
        starts.filter(at__lte=window_began).delete()
        if starts.count() >= limit.runs:
            until = clock.now() + (starts.aggregate(first=Min("at"))["first"] - window_began)
            return transitions.hold_back(claim, until=until, throttled=True)
        Start.objects.create(flow_id=claim.flow_id, at=clock.now())
        claim.row().update(throttled=False)
        call_up_throttled(claim.flow_id)
        return None


def call_up_throttled(flow_id: UUID) -> None:
    """Under the flow's lock."""
    if _call_up(list(Run.objects.throttled(flow_id).order_by("created_at", "id").values_list("pk", flat=True)[:1])):
        transaction.on_commit(notifier.wake)
