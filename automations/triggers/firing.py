"""What every trigger does with a payload: filter it, drop repeats, and start a run."""

from collections.abc import Sequence
from contextlib import nullcontext
from hashlib import sha256
from uuid import UUID

from automations.errors import Error, Invalid
from automations.graph.issues import InvalidFlow
from automations.models.ids import new_id
from automations.runs.enqueue import Records, enqueue
from automations.runs.files import FILE_ID, NewFile, arriving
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
    run_id: UUID | None = None,
    files: Sequence[NewFile] = (),
) -> UUID | None:
    """The run's id, or None if the trigger's `when` turned the payload down. `files` are those in the payload."""
    version = entrance(target.version_id)
    error: Error | None = None
    key = key and f"sender:{key}"
    try:
        if not version.hears(payload):
            require_fields_read(version.plan.trigger_settings, payload)
            return None
        if own_key := version.plan.on_trigger.get("dedupe_key"):
            # Prefixed, or an order's id could pass for some other request's idempotency key.
            key = (
                f"dedupe:{_by_content(own, files)}"
                if (own := to_text(own_key(version.scope_before_run(payload))))
                else key
            )
    except InvalidFlow as problem:
        error = problem
    except Error as problem:
        error = Invalid(f"{version.plan.trigger.name}: {problem}")
    run_id = run_id or new_id()
    with arriving(run_id, files) if files else nullcontext():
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
            run_id=run_id,
        )


def _by_content(key: str, files: Sequence[NewFile]) -> str:
    """A file's id is new in every request, so in a key its content stands for it."""
    digests = {str(file.reference.file): sha256(file.content).hexdigest() for file in files}
    return FILE_ID.sub(lambda found: digests.get(found[0], found[0]), key) if files else key
