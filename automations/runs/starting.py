"""How a run enters the queue: one insert, in the caller's transaction."""

from contextlib import nullcontext
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models.functions import Now

from automations import values
from automations.access.credentials import digest
from automations.errors import Error
from automations.models import Run
from automations.runs import clock, wakeups
from automations.runs.database import write_turn
from automations.runs.plans import compiled
from automations.values import Json


def enqueue(
    flow_id: UUID,
    version_id: UUID,
    owner_id: object,
    payload: Json,
    *,
    actor_id: object = None,
    dedupe_key: str = "",
    error: str | None = None,
    wake: bool = True,
) -> UUID:
    """The new run's id, or that of the first run with this `dedupe_key`.

    A fault of the flow's own, or one given as `error`, is not raised: the run is stored as failed,
    where its owner will see it, and the payload is kept.
    """
    run = Run(
        flow_id=flow_id,
        version_id=version_id,
        payload=values.encode(payload),
        dedupe_key=dedupe_key and digest(dedupe_key),
        # The database's own reading: lanes keep this order, which must not depend on which process inserts.
        created_at=Now(),
        queued_at=clock.now(),
    )
    run.owner_id, run.actor_id = owner_id, actor_id  # type: ignore[assignment]
    try:
        run.lane = _lane(version_id, payload)
    except Error as problem:
        error = error or f"concurrency.key: {problem}"
    if error:
        run.status, run.error, run.finished_at = Run.Status.FAILED, values.encode(error), clock.now()

    try:
        with write_turn(), transaction.atomic() if dedupe_key else nullcontext():
            run.save(force_insert=True)
    except IntegrityError:
        if not dedupe_key:
            raise
        # The second condition is the index's, which SQLite cannot infer from the first.
        first = Run.objects.filter(flow=flow_id, dedupe_key=run.dedupe_key, dedupe_key__gt="")
        return first.values_list("id", flat=True).get()
    if wake:
        transaction.on_commit(wakeups.wake)
    return run.id


def _lane(version_id: UUID, payload: Json) -> str:
    version = compiled(version_id)
    if version.plan.concurrency_key is None:
        return ""
    # As text, so that customer 7 and customer "7" are one.
    key = values.to_text(version.plan.concurrency_key(version.scope_before_run(payload)))
    return digest(f"{version.flow_id}:{key}")
