"""What a flow's settings put between a claimed run and its first step: debounce, concurrency and rate.

Concurrency: runs of one flow with one key share a lane, and enter it in the order they came. A run keeps its place
until it ends, through retries and waits, or a later one could overtake it.

Rate: the first run in a flow's line sleeps until it may start, and then calls up the next.

Both are decided under the flow's row lock, by the limits that are published then. A run meets only the kinds of limit
that its own version has.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Min, Subquery

from automations.errors import Error
from automations.graph.file import Concurrency, Debounce, FlowSettings, RateLimit
from automations.models import Run, Start
from automations.models.runs import RunQuerySet
from automations.runs import clock, transitions
from automations.runs.claims import Change, Claim
from automations.runs.deadlocks import awaited_by_all_holders
from automations.runs.plans import Compiled, entrance
from automations.runs.sql.database import bounded_transaction, lock_flow, write_turn
from automations.runs.worker import notifier

DROPPED = "Dropped: the flow's concurrency limit was reached."

# What a version is taken to have if this process cannot read it.
_NO_LIMITS = FlowSettings()
_ANY_LIMITS = FlowSettings(concurrency=Concurrency(), rate_limit=RateLimit(runs=1, per_seconds=1))


def admit(claim: Claim, version: Compiled) -> Change | None:
    """None if the run may start, else what becomes of it instead."""
    settings, is_new = version.settings, claim.attempt == 1 and not claim.position
    if settings.debounce and is_new and (newer := _newer_in_burst(claim, settings.debounce)):
        return transitions.refuse(claim, Run.Code.DEBOUNCED, f"Debounced: run {newer} came after it.")
    if claim.lane and not claim.admitted:
        drops = is_new and settings.concurrency and settings.concurrency.when_full == "drop"
        if held := _enter_or_drop(claim) if drops else _enter_or_queue(claim):
            return held
    # The rate comes last, so that what is counted is when runs really start.
    if settings.rate_limit and not version.is_test and (held := _throttle(claim)):
        return held
    if settings.rate_limit or settings.timeout_seconds:
        with write_turn():
            claim.row().update(
                cleared=True, deadline=settings.timeout_seconds and clock.after(settings.timeout_seconds)
            )
    return None


def republished(flow_id: UUID, old_version_id: UUID | None) -> None:
    """Have the runs that the old limits hold back try again. Call it under the flow's lock."""
    old, new = _settings(old_version_id), _settings(lock_flow(flow_id))
    if old.concurrency and old.concurrency != new.concurrency:
        _call_up(Run.objects.held_back().parked().filter(flow=flow_id))
    if old.rate_limit and old.rate_limit != new.rate_limit:
        Run.objects.throttled(flow_id).filter(due_at__isnull=False).update(due_at=None)
        transaction.on_commit(notifier.wake)


def make_room(flow_id: UUID, version_id: UUID, lanes: Collection[str]) -> None:
    """Pass on what runs held when they were ended from outside: places in these lanes, and the turn to start."""
    if not (lanes or _settings(version_id, _ANY_LIMITS).rate_limit):
        return
    with bounded_transaction():
        published = lock_flow(flow_id)
        # Only lanes with a line, since each of thousands of cancelled runs may have had its own.
        for name in set(Run.objects.parked().filter(lane__in=lanes).values_list("lane", flat=True).distinct()):
            _Lane(name, version_id, published).pass_on()
        _call_up_throttled(flow_id)


def _settings(version_id: UUID | None, if_unreadable: FlowSettings = _NO_LIMITS) -> FlowSettings:
    with suppress(Error):
        return entrance(version_id).settings if version_id else if_unreadable
    return if_unreadable


def _call_up(runs: RunQuerySet, **changes: object) -> None:
    if runs.filter(queued_at=None).update(queued_at=F("created_at"), **changes):
        transaction.on_commit(notifier.wake)


# Debounce


def join_burst(run: Run, debounce: Debounce) -> None:
    """For a new run. A burst that has lasted its longest is cut here, so that the run before does not give way."""
    now = clock.now()
    recent = Run.objects.filter(burst=run.burst, burst__gt="", created_at__gte=clock.after(-debounce.seconds))
    since = recent.order_by("-created_at").values_list("burst_since", flat=True).first()
    run.burst_since = since if since and now < since + _longest_burst(debounce) else now
    run.due_at = clock.after(debounce.seconds)


def _longest_burst(debounce: Debounce) -> timedelta:
    return timedelta(seconds=debounce.longest_wait - debounce.seconds)  # as its last run still waits `seconds`


def _newer_in_burst(claim: Claim, debounce: Debounce) -> Run | None:
    """Decided here and not at the insert, where requests would wait for each other's locks."""
    burst, came, since = Run.objects.values_list("burst", "created_at", "burst_since").get(pk=claim.id)
    window = (came, came + timedelta(seconds=debounce.seconds))
    same = Run.objects.filter(burst=burst, burst__gt="", created_at__range=window)
    newer = same.exclude(created_at=came, pk__lte=claim.id).only("burst_since").order_by("created_at").first()
    is_cut = newer and since and newer.burst_since and newer.burst_since >= since + _longest_burst(debounce)
    return None if is_cut else newer


# Concurrency


class _Lane:
    """Under the flow's lock."""

    def __init__(self, name: str, version_id: UUID, published_id: UUID | None) -> None:
        self.name, self.runs = name, Run.objects.in_lane(name)
        own = _settings(version_id, _ANY_LIMITS)
        old, new = own.concurrency, _settings(published_id, own).concurrency
        # A limit on another key says nothing about this lane.
        concurrency = old if old and new and old.key != new.key else new
        self.limit = concurrency.limit if concurrency else None

    def free(self) -> int:
        # `in`, because Django writes a plain boolean test in a form for which SQLite uses no index.
        return 1 if self.limit is None else max(self.limit - self.runs.filter(admitted__in=[True]).count(), 0)

    def next_up(self) -> list[UUID]:
        line = self.runs.filter(admitted__in=[False]).order_by("created_at", "id")
        return list(line.values_list("id", flat=True)[: self.free()])

    def pass_on(self) -> None:
        _call_up(Run.objects.filter(pk__in=self.next_up()))


@contextmanager
def _locked_lane(claim: Claim) -> Iterator[_Lane]:
    with bounded_transaction():
        yield _Lane(claim.lane, claim.version_id, lock_flow(claim.flow_id))


def lend_if_stuck(lane: str) -> bool:
    """Let a run in over the limit if all who hold its places wait for it, as when a flow calls itself."""
    if run_id := awaited_by_all_holders(lane):
        _call_up(Run.objects.parked().filter(pk=run_id), admitted=True)
    return bool(run_id)


def lane_is_full(lane: str, limit: int) -> bool:
    return Run.objects.in_lane(lane)[:limit].count() >= limit


def _enter_or_queue(claim: Claim) -> Change | None:
    with _locked_lane(claim) as lane:
        next_up = [claim.id] if lane.limit is None else lane.next_up()
        if claim.id in next_up and claim.row().update(admitted=True):
            return None
        held = transitions.hold_back(claim)
        # The rest of the line leaves the queue too, so that a long one does not cost a claim for each of its runs.
        behind = Run.objects.ready().filter(flow=claim.flow_id, lane=claim.lane, admitted=False)
        if behind.exclude(pk__in=next_up).update(queued_at=None) or claim.awaited:
            lend_if_stuck(claim.lane)
        _call_up(Run.objects.filter(pk__in=next_up))
        return held


def _enter_or_drop(claim: Claim) -> Change | None:
    """There is no line to respect where runs are dropped instead of queued."""
    with _locked_lane(claim) as lane:
        if lane.free() and claim.row().update(admitted=True):
            return None
    return transitions.refuse(claim, Run.Code.DROPPED, DROPPED)


@contextmanager
def leaving_lane(claim: Claim) -> Iterator[None]:
    """Around the write that ends a run, so that its place is passed on in the same transaction."""
    with _locked_lane(claim) as lane:
        yield
        lane.pass_on()
        if claim.awaited:
            lend_if_stuck(claim.lane)


# Rate


def _throttle(claim: Claim) -> Change | None:
    """None if the run may start now, which is then counted."""
    with bounded_transaction():
        limit = _settings(lock_flow(claim.flow_id), _settings(claim.version_id)).rate_limit
        came = Subquery(Run.objects.filter(pk=claim.id).values("created_at"))
        if Run.objects.throttled(claim.flow_id).filter(created_at__lt=came).exists():
            return transitions.hold_back(claim, throttled=True)
        if limit:
            starts, window_began = Start.objects.filter(flow=claim.flow_id), clock.after(-limit.per_seconds)
            starts.filter(at__lte=window_began).delete()
            if starts.count() >= limit.runs:
                until = clock.now() + (starts.aggregate(first=Min("at"))["first"] - window_began)
                return transitions.hold_back(claim, until=until, throttled=True)
            Start.objects.create(flow_id=claim.flow_id, at=clock.now())
        claim.row().update(throttled=False)
        _call_up_throttled(claim.flow_id)
        return None


def _call_up_throttled(flow_id: UUID) -> None:
    first = Run.objects.throttled(flow_id).order_by("created_at", "id").values("pk")[:1]
    _call_up(Run.objects.filter(pk__in=first))
