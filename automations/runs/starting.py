"""How a run enters the queue: one insert, in the caller's transaction."""

from contextlib import nullcontext
from typing import Any, NamedTuple
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.db.models.functions import Now

from automations import values
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import Error
from automations.events import cause
from automations.events.types import RUN_FAILED
from automations.models import Run
from automations.runs import clock, wakeups
from automations.runs.consequences import announce
from automations.runs.database import write_turn
from automations.runs.plans import Compiled, compiled
from automations.values import Json


class Target(NamedTuple):
    """What to run, and as whom."""

    flow_id: UUID
    version_id: UUID
    owner_id: Any


def enqueue(
    target: Target,
    payload: Json,
    origin: str,
    *,
    actor_id: Any = None,
    dedupe_key: str = "",
    error: str | None = None,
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
        # The database's own reading: lanes keep this order, which must not depend on which process inserts.
        created_at=Now(),
        queued_at=clock.now(),
    )
    is_delivery = False
    try:
        version = compiled(target.version_id)
        is_delivery = version.is_delivery
        _join_chain(run, limited=not is_delivery)
        run.lane = _lane(version, payload)
    except Error as problem:
        error = error or str(problem)
    if error:
        run.status, run.error, run.finished_at = Run.Status.FAILED, values.encode(error), clock.now()

    try:
        with write_turn(), transaction.atomic() if dedupe_key or error else nullcontext():
            run.save(force_insert=True)
            if error and not is_delivery:
                announce(RUN_FAILED, run.id, target.flow_id, run.status)
    except IntegrityError:
        if not dedupe_key:
            raise
        # The second condition is the index's, which SQLite cannot infer from the first.
        first = Run.objects.filter(flow=target.flow_id, dedupe_key=run.dedupe_key, dedupe_key__gt="")
        return first.values_list("id", flat=True).get()
    if wake:
        transaction.on_commit(wakeups.wake)
    return run.id


def _join_chain(run: Run, *, limited: bool) -> None:
    behind = cause.current.get()
    if behind.run_id is None:
        return
    run.parent, run.root, run.depth = behind.run_id, behind.root_id, behind.depth + 1
    if limited:
        # Not a count, which would cost more with each run, nor a counter, which would make workers queue.
        run.ordinal = (Run.objects.filter(root=run.root).aggregate(last=Max("ordinal"))["last"] or 0) + 1
        config().check("max_chain_depth", run.depth, "The chain of flows starting flows")
        config().check("max_chain_runs", run.ordinal, "The number of runs that one run has led to")


def _lane(version: Compiled, payload: Json) -> str:
    # A test must neither hold up real runs nor wait for an abandoned test.
    if version.plan.concurrency_key is None or version.is_test:
        return ""
    try:
        # As text, so that customer 7 and customer "7" are one.
        key = values.to_text(version.plan.concurrency_key(version.scope_before_run(payload)))
    except Error as error:
        raise type(error)(f"concurrency.key: {error}") from None
    return digest(f"{version.flow_id}:{key}")
