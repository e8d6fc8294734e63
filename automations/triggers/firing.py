"""What every trigger does with a payload: filter it, drop repeats, and start a run."""

from uuid import UUID

from automations.errors import Error
from automations.runs.plans import compiled
from automations.runs.starting import enqueue
from automations.values import Json, to_text


def fire(flow_id: UUID, version_id: UUID, owner_id: object, payload: Json, *, key: str = "") -> UUID | None:
    """The run's id, or None if the trigger's `when` turned the payload down."""
    version = compiled(version_id)
    settings, scope, error = version.plan.on_trigger, version.scope_before_run(payload), None
    try:
        if "when" in settings and not settings["when"](scope):
            return None
        if "dedupe_key" in settings:
            key = to_text(settings["dedupe_key"](scope)) or key
    except Error as problem:
        error = f"{version.plan.trigger.name}: {problem}"
    return enqueue(flow_id, version_id, owner_id, payload, dedupe_key=key, error=error)
