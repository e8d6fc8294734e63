"""What every trigger does with a payload: filter it, drop repeats, and start a run."""

from uuid import UUID

from automations.errors import Error, Invalid
from automations.graph.issues import InvalidFlow
from automations.runs.enqueue import Records, enqueue
from automations.runs.plans import Target, entrance
from automations.triggers.record_filters import require_fields_read
from automations.values import Json, to_text


def fire(
    target: Target,
    payload: Json,
    origin: str,
    *,
    actor_id: object = None,
    key: str = "",
    refuse_if_full: bool = False,
    records: Records = (),
) -> UUID | None:
    """The run's id, or None if the trigger's `when` turned the payload down."""
    version = entrance(target.version_id)
    error: Error | None = None
    key = key and f"sender:{key}"
    try:
        if not version.hears(payload):
            require_fields_read(version.plan.trigger_settings, payload)
            return None
        if own_key := version.plan.on_trigger.get("dedupe_key"):
            # Prefixed, or an order's id could pass for some other request's idempotency key.
            key = f"dedupe:{own}" if (own := to_text(own_key(version.scope_before_run(payload)))) else key
    except InvalidFlow as problem:
        error = problem
    except Error as problem:
        error = Invalid(f"{version.plan.trigger.name}: {problem}")
    return enqueue(
        target,
        payload,
        origin,
        actor_id=actor_id,
        dedupe_key=key,
        error=error,
        debounce=True,
        records=records,
        refuse_if_full=refuse_if_full,
    )
