"""What people do to runs: cancel, hurry and retry them. One at a time, or all that match."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import BaseModel

from automations.access import audit, rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.errors import Conflict, Denied, Error
from automations.models import Run
from automations.runs import aftermath, ending, requeuing, waking
from automations.runs.database import bounded_transaction, lock_run
from automations.runs.plans import compiled
from automations.runs.reading import find_run
from automations.runs.starting import Target, enqueue

DELAYED = Q(status="waiting", awaits=waking.TIME)


class Retry(BaseModel):
    mode: Literal["continue", "newest", "restart"] = "continue"
    as_me: bool = False


@dataclass
class Outcome:
    count: int = 0
    refused: list[dict[str, object]] = field(default_factory=list)

    def attempt(self, target: UUID, act: Callable[[UUID], object]) -> None:
        try:
            act(target)
            self.count += 1
        except Error as error:
            self.refused.append({"id": target, **error.report()})


def cancel(user: User, run_id: UUID | str) -> UUID:
    run = _permitted(user, run_id, rules.runs_to_cancel(user), "cancel")
    with bounded_transaction():
        lock_run(run.id)
        if not _cancel(user, Run.objects.filter(pk=run.id)):
            raise Conflict("The run has already ended.")
        _note(user, "run.cancelled", run)
    return run.id


def cancel_all(user: User, which: Q) -> Outcome:
    runs, outcome = rules.runs_to_cancel(user).filter(which, finished_at=None), Outcome()
    for (organization_id, flow), ids in _by_flow(runs).items():
        count = sum(_cancel(user, Run.objects.filter(pk__in=some)) for some in chunks(ids))
        if count:
            audit.note(user, organization_id, "runs.cancelled", flow, count=count)
        # What is left was locked just now.
        left = [each for some in chunks(ids) for each in runs.filter(pk__in=some).values_list("pk", flat=True)]
        outcome.count += count + _each(left, lambda run_id: cancel(user, run_id)).count
    return outcome


def _cancel(user: User, runs: QuerySet[Run]) -> int:
    ended = ending.end(runs, "cancelled", f"Cancelled by {user.get_username()}.")

    def settle() -> None:
        aftermath.settle(Q(pk__in=ended))

    transaction.on_commit(settle, robust=True)
    return len(ended)


def end_delay(user: User, run_id: UUID | str) -> UUID:
    run = _permitted(user, run_id, rules.runs_to_drive(user), "hurry")
    with bounded_transaction():
        if not waking.wake(Run.objects.filter(DELAYED, pk=run.id)):
            raise Conflict("The run is not in a delay.")
        _note(user, "run.delay_ended", run)
    return run.id


def end_all_delays(user: User, which: Q) -> Outcome:
    runs, outcome = rules.runs_to_drive(user).filter(which, DELAYED), Outcome()
    for (organization_id, flow), ids in _by_flow(runs).items():
        count = sum(waking.wake(Run.objects.filter(DELAYED, pk__in=some)) for some in chunks(ids))
        audit.note(user, organization_id, "runs.delay_ended", flow, count=count)
        outcome.count += count
    return outcome


def retry(user: User, run_id: UUID | str, how: Retry) -> UUID:
    """Returns the id of the run that goes on, which is a new one if it starts over."""
    run = _permitted(user, run_id, _retriable(user, how), "retry")
    if run.unsettled:
        aftermath.settle(Q(pk=run.id))
    with bounded_transaction():
        lock_run(run.id)
        run = Run.objects.select_related("flow").defer("output", "flow__draft").get(pk=run.id)
        if not run.finished_at if how.mode == "restart" else run.status != "failed":
            raise Conflict(f"The run's status is {run.status}, so it cannot be retried like this.")
        if how.as_me:
            _require_owner_gone(run)
        going_on = _restart(user, run, how) if how.mode == "restart" else _continue(user, run, how)
        _note(user, "run.retried", run, mode=how.mode, as_me=how.as_me)
    return going_on


def retry_all(user: User, which: Q, how: Retry) -> Outcome:
    """Only failed ones, so that a wide filter cannot repeat what has succeeded or was stopped on purpose."""
    runs = _retriable(user, how).filter(which, status="failed")
    return _each(list(runs.order_by("id").values_list("pk", flat=True)), lambda run_id: retry(user, run_id, how))


def _retriable(user: User, how: Retry) -> QuerySet[Run]:
    return rules.runs_to_inherit(user) if how.as_me else rules.runs_to_drive(user)


def _continue(user: User, run: Run, how: Retry) -> UUID:
    owner_id = user.pk if how.as_me else run.owner_id
    version_id = run.version_id
    if how.mode == "newest" and (version_id := _newest(run, owner_id)) != run.version_id:
        requeuing.require_fit(run, version_id)
    version = compiled(version_id)
    lane = version.key("concurrency", requeuing.payload_for(run, version))
    requeuing.requeue(Run.objects.filter(pk=run.id), version=version_id, owner=owner_id, lane=lane)
    return run.id


def _restart(user: User, run: Run, how: Retry) -> UUID:
    owner_id = user.pk if how.as_me else run.owner_id
    version_id = run.version_id if run.version.number is None else _newest(run, owner_id)
    payload = requeuing.payload_for(run, compiled(version_id))
    # Its first actor stays, or starting over would be a way round the ban on approving what you started.
    actor_id = user.pk if run.actor_id is None else run.actor_id
    return enqueue(Target(run.flow_id, version_id, owner_id), payload, "retry", actor_id=actor_id, refuse_if_full=True)


def _newest(run: Run, owner_id: Any) -> UUID:
    flow = run.flow
    if run.version.number is None or flow.published_id is None:
        raise Conflict("A test has no newer version. Test the draft again.")
    if flow.owner_id != owner_id:
        raise Denied(f'"{flow}" has a new owner, whose versions must not run with the old one\'s rights.')
    return flow.published_id


def _require_owner_gone(run: Run) -> None:
    try:
        owner = rules.run_owner(run.owner_id, run.flow.organization_id)
    except Denied:
        return
    raise Denied(f"The run's owner, {owner}, is back, so the run is still theirs.")


def _permitted(user: User, run_id: UUID | str, permitted: QuerySet[Run], verb: str) -> Run:
    run = find_run(rules.runs(user) | permitted, run_id)
    if not permitted.filter(pk=run.id).exists():
        raise Denied(f"{user} may not {verb} this run.")
    return run


def _by_flow(runs: QuerySet[Run]) -> dict[tuple[object, str], list[UUID]]:
    """Read first, so that runs that come meanwhile are left alone."""
    groups: dict[tuple[object, str], list[UUID]] = {}
    for run_id, organization_id, flow in runs.values_list("pk", "flow__organization", "flow__name").iterator():
        groups.setdefault((organization_id, flow), []).append(run_id)
    return groups


def _each(run_ids: list[UUID], act: Callable[[UUID], object]) -> Outcome:
    outcome = Outcome()
    for run_id in run_ids:
        outcome.attempt(run_id, act)
    return outcome


def _note(user: User, action: str, run: Run, **details: object) -> None:
    audit.note(user, run.flow.organization_id, action, run.flow.name, run=run.id, **details)
