"""How a run enters the queue: one insert, in the caller's transaction."""

from contextlib import nullcontext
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
from automations.runs import backlog, batching, clock, lanes, tracing, wakeups
from automations.runs.consequences import announce
from automations.runs.database import write_turn
from automations.runs.inserting import insert
from automations.runs.plans import Compiled, entrance
from automations.values import Json


class Target(NamedTuple):
    """What to run, and as whom."""

    flow_id: UUID
    version_id: UUID
    owner_id: Any


class Call(NamedTuple):
    """Which item of which step of its parent a run is."""

    id: UUID
    number: int
    awaited: bool


def enqueue(
    target: Target,
    payload: Json,
    origin: str,
    *,
    actor_id: Any = None,
    dedupe_key: str = "",
    error: str | None = None,
    call: Call | None = None,
    debounce: bool = False,
    refuse_if_full: bool = False,
    wake: bool = True,
) -> UUID:
    """The new run's id, or that of the first run with this `dedupe_key`.

    A fault of the flow's own, or one given as `error`, is not raised: the run is stored as failed,
    where its owner will see it, and the payload is kept.
    """
    run = Run(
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
        run.call, run.call_index, run.awaited = call
    is_delivery = False
    try:
        version = entrance(target.version_id)
        is_delivery = version.is_delivery
        if refuse_if_full:
            backlog.require_room(version)
        _join_chain(run, limited=not is_delivery)
        if not error:
            _apply_limits(run, version, payload, debounce)
    except BacklogFull:
        if first := _first_with_key(run):  # it was accepted before, and the sender did not hear
            return first
        raise
    except Error as problem:
        error = error or str(problem)
    if error:
        _end_unstarted(run, Run.Status.FAILED, error)

    if batching.hold(run):
        return run.id
    try:
        with write_turn(), transaction.atomic() if dedupe_key or error else nullcontext():
            insert(run)
            if error and not is_delivery:
                announce(RUN_FAILED, run.id, target.flow_id, run.status)
    except IntegrityError:
        if first := _first_with_key(run):
            return first
        raise
    if wake:
        transaction.on_commit(wakeups.wake)
    return run.id


def _join_chain(run: Run, *, limited: bool) -> None:
    behind = cause.current.get()
    if behind.run_id is None:
        return
    run.parent, run.root, run.depth = behind.run_id, behind.root_id, behind.depth + 1
    if limited:
        run.ordinal = batching.last_ordinal(run.root) + 1
        config().check("max_chain_depth", run.depth, "The chain of flows starting flows")
        config().check("max_chain_runs", run.ordinal, "The number of runs that one run has led to")


def _apply_limits(run: Run, version: Compiled, payload: Json, debounce: bool) -> None:
    settings = version.settings
    run.lane, limit = version.key("concurrency", payload), settings.concurrency
    if debounce and settings.debounce:
        run.burst, run.due_at = version.key("debounce", payload), clock.after(settings.debounce.seconds)
    elif run.lane and limit and limit.when_full == "drop" and lanes.is_full(run.lane, limit.limit):
        _end_unstarted(run, Run.Status.CANCELLED, lanes.DROPPED)


def _end_unstarted(run: Run, status: str, error: str) -> None:
    run.status, run.error, run.finished_at, run.unsettled = status, values.encode(error), clock.now(), True


def _first_with_key(run: Run) -> UUID | None:
    # The second condition is the index's, which SQLite cannot infer from the first.
    same = Run.objects.filter(flow=run.flow_id, dedupe_key=run.dedupe_key, dedupe_key__gt="")
    return next(iter(same.values_list("id", flat=True)), None) if run.dedupe_key else None
