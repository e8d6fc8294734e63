"""What every trigger does with a payload: filter it, drop repeats, and start a run."""

from uuid import UUID

from automations.errors import Error
from automations.runs.plans import compiled
from automations.runs.starting import Target, enqueue
from automations.values import Json, to_text


def fire(target: Target, payload: Json, origin: str, *, actor_id: object = None, key: str = "") -> UUID | None:
    """The run's id, or None if the trigger's `when` turned the payload down."""
    version = compiled(target.version_id)
    settings, scope, error = version.plan.on_trigger, version.scope_before_run(payload), None
    key = key and f"sender:{key}"
    try:
        if "when" in settings and not settings["when"](scope):
            return None
        if "dedupe_key" in settings:
            # Prefixed, or an order's id could pass for some other request's idempotency key.
            key = f"dedupe:{own}" if (own := to_text(settings["dedupe_key"](scope))) else key
    except Error as problem:
        error = f"{version.plan.trigger.name}: {problem}"
    return enqueue(target, payload, origin, actor_id=actor_id, dedupe_key=key, error=error)
