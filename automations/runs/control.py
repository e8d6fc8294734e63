"""What people do to runs: cancel, hurry and retry them."""

from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import BaseModel

from automations.access import audit, rules
from automations.access.backends import User
from automations.errors import Conflict, Denied
from automations.models import Run
from automations.models.runs import RunQuerySet
from automations.runs import clock, retries, transitions
from automations.runs.enqueue import enqueue
from automations.runs.maintenance import settler
from automations.runs.plans import Target, compiled
from automations.runs.reading import find_run
from automations.runs.sql.database import bounded_transaction, lock_run


class Retry(BaseModel):
    mode: Literal["continue", "newest", "restart"] = "continue"
    as_me: bool = False


def cancel(user: User, run_id: UUID | str) -> UUID:
    run = _permitted(user, run_id, rules.runs_to_cancel(user), "cancel")
    with bounded_transaction():
        lock_run(run.id)
        if not cancel_now(user, Run.objects.filter(pk=run.id)):
            raise Conflict("The run has already ended.")
        _note(user, "run.cancelled", run)
    return run.id


def cancel_now(user: User, runs: QuerySet[Run]) -> list[UUID]:
    ended = transitions.end(runs, Run.Code.CANCELLED, f"Cancelled by {user.get_username()}.")

    def settle() -> None:
        settler.settle(Q(pk__in=ended))

    transaction.on_commit(settle, robust=True)
    return ended


def end_delay(user: User, run_id: UUID | str) -> UUID:
    run = _permitted(user, run_id, rules.runs_to_drive(user), "hurry")
    with bounded_transaction():
        if not transitions.wake(Run.objects.filter(pk=run.id), Run.Wait.TIME):
            raise Conflict("The run is not in a delay.")
        _note(user, "run.delay_ended", run)
    return run.id


def retry(user: User, run_id: UUID | str, how: Retry) -> UUID:
    """Returns the id of the run that goes on, which is a new one if it starts over."""
    run = _permitted(user, run_id, retriable(user, how), "retry")
    if run.unsettled:
        settler.settle(Q(pk=run.id))
    with bounded_transaction():
        lock_run(run.id)
        run = Run.objects.select_related("flow").defer("output", "flow__draft").get(pk=run.id)
        if not run.finished_at if how.mode == "restart" else run.status != "failed":
            raise Conflict(f"The run's status is {run.status}, so it cannot be retried like this.")
        if run.lease and run.lease_expires_at and run.lease_expires_at > clock.now():
            raise Conflict("A node of the run is still in flight. Try again in a moment.")
        if how.as_me:
            _require_owner_gone(run)
        going_on = _restart(user, run, how) if how.mode == "restart" else _continue(user, run, how)
        _note(user, "run.retried", run, mode=how.mode, as_me=how.as_me)
    return going_on


def retriable(user: User, how: Retry) -> RunQuerySet:
    return rules.runs_to_inherit(user) if how.as_me else rules.runs_to_drive(user)


def _continue(user: User, run: Run, how: Retry) -> UUID:
    owner_id = user.pk if how.as_me else run.owner_id
    version_id = run.version_id
    if run.successor:
        raise Conflict(f"The run has been started over, as run {run.successor}.")
    if how.as_me and how.mode == "continue" and version_id != run.flow.published_id:
        raise Denied(
            "The run's version is not the one that you took over. Continue it in the newest, or start it over."
        )
    if how.mode == "newest" and (version_id := _newest(run, owner_id)) != run.version_id:
        retries.require_fit(run, version_id)
    version = compiled(version_id)
    lane = version.key("concurrency", retries.payload_for(run, version))
    transitions.retry(Run.objects.filter(pk=run.id), version=version_id, owner=owner_id, lane=lane)
    return run.id


def _restart(user: User, run: Run, how: Retry) -> UUID:
    owner_id = user.pk if how.as_me else run.owner_id
    version_id = run.version_id if run.version.number is None else _newest(run, owner_id)
    payload = retries.payload_for(run, compiled(version_id))
    # Its first actor stays, or starting over would be a way round the ban on approving what you started.
    actor_id = user.pk if run.actor_id is None else run.actor_id
    new = enqueue(Target(run.flow_id, version_id, owner_id), payload, "retry", actor_id=actor_id, refuse_if_full=True)
    Run.objects.filter(pk=run.id).update(successor=new)
    return new


def _newest(run: Run, owner_id: Any) -> UUID:
    flow = run.flow
    if run.version.number is None or flow.published_id is None:
        raise Conflict("A test has no newer version. Test the draft again.")
    if flow.archived:
        raise Conflict(f'"{flow}" has been archived.')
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


def _note(user: User, action: str, run: Run, **details: object) -> None:
    audit.note(user, run.flow.organization_id, action, run.flow.name, run=run.id, **details)
