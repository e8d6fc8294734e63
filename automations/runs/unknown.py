"""Calls whose outcome is unknown: finding them, and taking a person's word that one went through."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Q
from pydantic import BaseModel, Field

from automations import values
from automations.access import audit, rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.conf import config
from automations.engine.calls import Call, Done, place_of
from automations.errors import Conflict, Denied, Invalid, PermanentError
from automations.graph.plan import Node
from automations.models import Run
from automations.runs import control, retries
from automations.runs.history import read_position
from automations.runs.maintenance import settler
from automations.runs.plans import compiled
from automations.runs.sql.database import bounded_transaction
from automations.values import Json

MOST_LISTED = 20


class MarkDone(BaseModel):
    output: Any = Field(default=None, description="What later nodes read as the step's output.")
    fire: list[str] | None = Field(default=None, description="For a node with several outputs: which of them fire.")
    attempt: int | None = Field(default=None, description="The run's, as you saw it. Refused if it has gone on since.")


def unknown_calls(user: User, run_id: UUID) -> list[dict[str, Json]]:
    """The calls that a retry of this run would send although they may have gone through: its own, or its children's.

    The node of a run that the user may not see is left out.
    """
    found: list[dict[str, Json]] = []
    for each, name, iteration in islice(_in_family(run_id), MOST_LISTED):
        seen = rules.runs(user).filter(pk=each).exists()
        found.append({"run": each, "node": name if seen else None, "iteration": iteration if seen else []})
    return found


def has_any(run_id: UUID) -> bool:
    return any(_in_family(run_id))


def _in_family(run_id: UUID) -> Iterator[tuple[UUID, str, list[int]]]:
    for some in chunks([run_id, *retries.without_result(run_id)]):
        # A step that failed plainly was refused. A run that ended in any other way may have had a call in flight.
        stopped = Run.objects.filter(pk__in=some, status__in=["failed", "cancelled"]).exclude(
            error_code=PermanentError.code
        )
        for run in stopped.only("position", "lease", "losses", "version").order_by("pk").iterator():
            if unknown := retries.unknown_call(run):
                yield run.id, *unknown


def may_give_output(user: User, owner_id: object) -> bool:
    """Later nodes act on the output with the owner's rights, which nobody else may steer."""
    return owner_id == user.pk or rules.may_grant_rights(user)


def mark_done(user: User, run_id: UUID | str, how: MarkDone) -> UUID:
    """Let a failed run go on as if the call had succeeded. Its worker records the step, and does not make the call."""
    run = control.permitted_run(user, run_id, rules.runs_to_drive(user), "continue")
    if (how.output is not None or how.fire is not None) and not may_give_output(user, run.owner_id):
        raise Denied("Only the run's owner may say what a step gave. Leave that out, or ask them.")
    output, _ = values.admit(how.output, config(), "max_output_bytes", "the output")
    if run.status != "failed":
        raise Conflict(f"The run's status is {run.status}, so it has no step to mark as done.")
    if how.attempt not in (None, run.attempt):
        raise Conflict("The run has been retried since you looked, and may stand at another call. Look at it again.")
    position = read_position(run.position)
    if not (unknown := retries.unknown_call(run)):
        raise Conflict(_nothing_to_mark(user, run))
    name, iteration = unknown
    call = position.calls.setdefault(place_of(name, iteration), Call())
    node = next(each for each, _ in compiled(run.version_id).plan.nodes() if each.name == name)
    call.done = Done(user.get_username(), output, _fired(node, how.fire))

    settler.settle(Q(pk=run.id) | Q(root=run.root or run.id))  # here, as it locks other runs
    with bounded_transaction():
        control.retry(user, run.id, control.Retry())
        # The attempt is the guard: any retry in between has raised it further.
        if not Run.objects.filter(pk=run.id, attempt=run.attempt + 1, position=run.position).update(
            position=values.encode(position)
        ):
            raise Conflict("The run has changed meanwhile. Look at it again.")
        details = {"run": run.id, "node": name, "iteration": iteration, "gave_output": how.output is not None}
        audit.note(user, run.flow.organization_id, "run.marked_done", run.flow.name, **details)
    return run.id


def _nothing_to_mark(user: User, run: Run) -> str:
    if inner := unknown_calls(user, run.id):
        return f"The call is in run {inner[0]['run']}, which this one called. Mark it there, and then retry this run."
    return "The run did not stop at a call whose outcome is unknown. Retry it instead."


def _fired(node: Node, fire: list[str] | None) -> tuple[str, ...]:
    if node.type.is_paged:
        raise Conflict(f'"{node.name}" fetches pages, and cannot go on without one. Retry the run instead.')
    if (fire is None and len(node.outputs) > 1) or not set(fire or ()) <= set(node.outputs):
        raise Invalid(f'Say with fire which outputs of "{node.name}" fire: {", ".join(node.outputs)}.')
    return node.outputs if fire is None else tuple(dict.fromkeys(fire))
