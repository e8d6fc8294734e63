"""How a run enters the queue: one insert, in the caller's transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID

from django.db import IntegrityError, transaction

from automations import values
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import BacklogFull, Error
from automations.events import cause
from automations.events.types import RUN_FAILED
from automations.models import Run
from automations.models.ids import new_id
from automations.runs import clock, limits, record_links, transitions
from automations.runs.events import announce
from automations.runs.monitoring import tracing
from automations.runs.plans import Compiled, Target, entrance
from automations.runs.process import Room, process
from automations.runs.record_links import Given, Link
from automations.runs.sql.database import write_turn
from automations.runs.sql.inserts import insert, insert_links
from automations.runs.worker import notifier
from automations.values import Json

BATCH_RUNS, BATCH_PAYLOAD = 500, 16_384
# Counting a long backlog for every request would cost more than the request. So a process counts again only
# when it has used its share of the room that it last saw, and trusts for a moment that a long one is still full.
BACKLOG_SHARES, BACKLOG_TRUST_SECONDS, LONG_BACKLOG = 16, 1.0, 2_000

Records = Collection[tuple[str, object]]  # each a model's name and an id


class Held(NamedTuple):
    runs: list[Run]
    links: list[Link]


_batch: ContextVar[Held | None] = ContextVar("batch", default=None)


class Call(NamedTuple):
    """Which item of which step of its parent a run is."""

    id: UUID
    number: int
    awaited: bool
    given: Collection[Given] = ()  # all the records in its payload, if that is sure


def enqueue(
    target: Target,
    payload: Json,
    origin: str,
    *,
    actor_id: Any = None,
    dedupe_key: str = "",
    error: Error | None = None,
    call: Call | None = None,
    debounce: bool = False,
    refuse_if_full: bool = False,
    wake: bool = True,
    records: Records = (),
    run_id: UUID | None = None,
) -> UUID:
    """The new run's id, or that of the first run with this `dedupe_key`.

    A fault of the flow's own, or one given as `error`, is not raised: the run is stored as failed,
    where its owner will see it, and the payload is kept. The run is linked to `records`, and to its payload's.
    """
    run = Run(
        id=run_id or new_id(),
        **target._asdict(),
        actor_id=actor_id,
        origin=origin,
        payload=values.encode(payload),
        dedupe_key=dedupe_key and digest(dedupe_key),
        queued_at=clock.now(),
    )
    with tracing.span(f"trigger {origin}", run=run.id, flow=target.flow_id):
        run.trace = tracing.traceparent()
    if call:
        run.call, run.call_index, run.awaited = call.id, call.number, call.awaited
    is_delivery = False
    try:
        version = entrance(target.version_id)
        is_delivery = version.is_delivery
        if refuse_if_full:
            _require_room(version)
        _join_chain(run, limited=not is_delivery)
        if not error:
            _apply_limits(run, version, payload, debounce)
    except BacklogFull:
        if first := first_with_key(target.flow_id, dedupe_key):  # it was accepted before, and the sender did not hear
            return first
        raise
    except Error as problem:
        error = error or problem
    if error:
        transitions.stillborn(run, error.code, str(error))

    about = (*records, *record_links.in_payload(payload))
    links = [record_links.to_one(run.id, run.root or run.id, *each) for each in about]
    if call:
        links += record_links.to_given(run.id, run.root or run.id, call.given)
    if _hold_in_batch(run, links):
        return run.id
    try:
        with write_turn(), transaction.atomic() if dedupe_key or error or links else nullcontext():
            insert(run)
            insert_links(links)
            if error and not is_delivery:
                announce(RUN_FAILED, run.id, target.flow_id, run.status)
    except IntegrityError:
        if first := first_with_key(target.flow_id, dedupe_key):
            return first
        raise
    if wake:
        transaction.on_commit(notifier.wake)
    return run.id


def _join_chain(run: Run, *, limited: bool) -> None:
    behind = cause.current.get()
    if behind.run_id is None:
        return
    run.parent, run.root, run.depth = behind.run_id, behind.root_id, behind.depth + 1
    if limited:
        run.ordinal = _last_ordinal(run.root) + 1
        config().check("max_chain_depth", run.depth, "The chain of flows starting flows")
        config().check("max_chain_runs", run.ordinal, "The number of runs that one run has led to")


def _last_ordinal(root: UUID | None) -> int:
    """The chain's highest ordinal. COUNT slows as the chain grows, and a counter row would serialize workers."""
    batched = _batch.get()
    held = (run.ordinal for run in reversed(batched.runs if batched else ()) if run.root == root and run.ordinal)
    # ORDER BY and not MAX: PostgreSQL takes a new root to have few runs, and would read them all.
    stored = Run.objects.filter(root=root).order_by("-ordinal").values_list("ordinal", flat=True)
    return next(held, 0) or stored.first() or 0


def _apply_limits(run: Run, version: Compiled, payload: Json, debounce: bool) -> None:
    settings = version.settings
    run.lane, limit = version.key("concurrency", payload), settings.concurrency
    if debounce and settings.debounce:
        run.burst = version.key("debounce", payload)
        limits.join_burst(run, settings.debounce)
    elif run.lane and limit and limit.when_full == "drop" and limits.lane_is_full(run.lane, limit.limit):
        transitions.stillborn(run, Run.Code.DROPPED, limits.DROPPED)


def first_with_key(flow_id: UUID, dedupe_key: str) -> UUID | None:
    # The second condition is the index's, which SQLite cannot infer from the first.
    same = Run.objects.filter(flow=flow_id, dedupe_key=digest(dedupe_key), dedupe_key__gt="")
    return next(iter(same.values_list("id", flat=True)), None) if dedupe_key else None


def _require_room(version: Compiled) -> None:
    """The limit on a flow's pending runs, for callers who can be told to come back."""
    limit, source = _backlog_limit(version)
    seen = process.rooms.get(version.flow_id)
    if not seen or monotonic() > seen.until or not (seen.share or (seen.full and limit >= LONG_BACKLOG)):
        room = _room(version, limit)
        seen = Room(monotonic() + BACKLOG_TRUST_SECONDS, max(room // BACKLOG_SHARES, 1), room <= 0)
    process.rooms[version.flow_id] = seen._replace(share=0 if seen.full else seen.share - 1)
    if seen.full:
        raise BacklogFull(f"The flow has {limit:,} runs pending, which is the limit ({source}). Try again later.")


def require_room_for(version: Compiled, count: int) -> None:
    """The same limit, for many runs that start all or none."""
    limit, source = _backlog_limit(version)
    if count > (room := max(_room(version, limit), 0)):
        raise BacklogFull(f"The flow has room for {room:,} more pending runs, and not for {count:,} ({source}).")


def _backlog_limit(version: Compiled) -> tuple[int, str]:
    limit = min(version.settings.backlog_limit or config().max_backlog, config().max_backlog)
    return limit, "its backlog_limit" if limit == version.settings.backlog_limit else "AUTOMATIONS_MAX_BACKLOG"


def _room(version: Compiled, limit: int) -> int:
    runs = Run.objects.filter(flow=version.flow_id)
    return limit - sum(part.values("flow")[:limit].count() for part in (runs.ready(), runs.held_back()))


@contextmanager
def batch() -> Iterator[None]:
    """Runs that are started within are inserted together, by its end. It belongs in a transaction or savepoint."""
    token = _batch.set(Held([], []))
    try:
        yield
        _flush_batch()
    finally:
        _batch.reset(token)


def _hold_in_batch(run: Run, links: list[Link]) -> bool:
    """Whether the batch takes the run. If not, all before it are stored, so that they keep their order."""
    held, depends_on_others = _batch.get(), run.dedupe_key or run.lane or run.burst or run.finished_at
    if held is None or depends_on_others or len(run.payload) > BATCH_PAYLOAD or len(held.runs) >= BATCH_RUNS:
        _flush_batch()
        return False
    held.runs.append(run)
    held.links.extend(links)
    return True


def _flush_batch() -> None:
    if (held := _batch.get()) and held.runs:
        insert(*held.runs)
        insert_links(held.links)
        held.runs.clear()
        held.links.clear()
        transaction.on_commit(notifier.wake)
