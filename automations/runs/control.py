"""What people do to runs: cancel, hurry and retry them."""

from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import BaseModel

from automations.access import audit, rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.errors import Conflict, Denied
from automations.models import Flow, Run
from automations.models.runs import RunQuerySet
from automations.runs import clock, record_links, retries, transitions
from automations.runs.maintenance import settler
from automations.runs.plans import Target, compiled
from automations.runs.reading import find_run
from automations.runs.sql.database import bounded_transaction, lock_run
from automations.runs.sql.inserts import insert_links


class Retry(BaseModel):
    mode: Literal["continue", "newest", "restart"] = "continue"
    as_me: bool = False


def cancel(user: User, run_id: UUID | str) -> UUID:
    run = permitted_run(user, run_id, rules.runs_to_cancel(user), "cancel")
    with bounded_transaction():
        lock_run(run.id)
        if not cancel_now(user, Run.objects.filter(pk=run.id)):
            raise Conflict("The run has already ended.")
        _note(user, "run.cancelled", run)
        settle_on_commit(Q(pk=run.id) | Q(root=run.root or run.id))
    return run.id


def cancel_now(user: User, runs: QuerySet[Run]) -> list[UUID]:
    """A batch of them, with all that they wait for. They are left for the caller to settle."""
    ended = transitions.end(runs, Run.Code.CANCELLED, f"Cancelled by {user.get_username()}.")
    settler.cancel_descendants(ended)
    return ended


def settle_on_commit(which: Q) -> None:
    """As many as take a moment. The tick does the rest."""

    def settle() -> None:
        settler.settle(which)

    transaction.on_commit(settle, robust=True)


def stop_writers(instance: Flow, using: str, **_: Any) -> None:
    """As a flow is deleted with its organization. Else a worker could add steps after the others have gone."""
    list(Run.objects.using(using).filter(flow=instance).select_for_update().values_list("pk"))


def end_delay(user: User, run_id: UUID | str) -> UUID:
    run = permitted_run(user, run_id, rules.runs_to_drive(user), "hurry")
    with bounded_transaction():
        if not transitions.wake(Run.objects.filter(pk=run.id), Run.Wait.TIME):
            raise Conflict("The run is not in a delay.")
        _note(user, "run.delay_ended", run)
    return run.id


def retry(user: User, run_id: UUID | str, how: Retry, *, attempt: int | None = None) -> UUID:
    """Returns the id of the run that goes on, which is a new one if it starts over.

    With the `attempt` that the user saw, a repeated request or a stale page cannot retry the run a second time.
    """
    run = permitted_run(user, run_id, retriable(user, how), "retry")
    settler.settle(Q(pk=run.id) | Q(root=run.root or run.id))
    with bounded_transaction():
        # From the top down, as a parent's worker does. So a parent and its child are never retried at the same time.
        for each in (*reversed(list(retries.callers(run))), run):
            lock_run(each.id)
        run = Run.objects.select_related("flow").defer("output", "flow__draft").get(pk=run.id)
        if attempt not in (None, run.attempt):
            raise Conflict("The run has changed since you looked: it has been retried. Look at it again.")
        if not run.finished_at if how.mode == "restart" else run.status != "failed":
            raise Conflict(f"The run's status is {run.status}, so it cannot be retried like this.")
        _require_not_done_elsewhere(run, how)
        if how.as_me:
            _require_owner_gone(run)
        going_on = _restart(user, run, how) if how.mode == "restart" else _continue(user, run, how)
        _note(user, "run.retried", run, mode=how.mode, as_me=how.as_me)
    return going_on


def retriable(user: User, how: Retry) -> RunQuerySet:
    return rules.runs_to_inherit(user) if how.as_me else rules.runs_to_drive(user)


def _require_not_done_elsewhere(run: Run, how: Retry) -> None:
    if run.successor:
        raise Conflict(f"The run has been started over, as run {run.successor}.")
    if caller := next((each for each in retries.callers(run) if each.successor), None):
        raise Conflict(f"Run {caller.id}, which called this one, has been started over, as run {caller.successor}.")
    for some in chunks([run.id, *retries.without_result(run.id)]):
        family = Run.objects.filter(pk__in=some).only("pk")
        if busy := family.filter(finished_at__isnull=False).in_flight(clock.now()).first():
            whose = "the run" if busy.id == run.id else f"run {busy.id}, which this one called,"
            raise Conflict(f"A node of {whose} is still in flight. Try again when it has ended.")
        if how.mode == "restart" and (busy := family.unfinished().first()):
            raise Conflict(f"Run {busy.id}, which this one called, is under way. Cancel it, or continue this one.")


def _continue(user: User, run: Run, how: Retry) -> UUID:
    if how.as_me and how.mode == "continue" and run.version_id != run.flow.published_id:
        raise Denied(
            "The run's version is not the one that you took over. Continue it in the newest, or start it over."
        )
    if not retries.go_on(run, user.pk if how.as_me else run.owner_id, newest=how.mode == "newest"):
        raise Conflict("The run's failure is still being reported. Try again in a moment.")
    return run.id


def _restart(user: User, run: Run, how: Retry) -> UUID:
    owner_id = user.pk if how.as_me else run.owner_id
    version_id = run.version_id if run.version.number is None else retries.newest_version(run, owner_id)
    payload = retries.payload_for(run, compiled(version_id))
    # Its first actor stays, or starting over would be a way round the ban on approving what you started.
    actor_id = user.pk if run.actor_id is None else run.actor_id
    new = retries.replace(run, Target(run.flow_id, version_id, owner_id), payload, actor_id, refuse_if_full=True)
    # The payload may hold a record in a shape of its own, as an event's does.
    root = Run.objects.values_list("root", flat=True).get(pk=new) or new
    old, has = (set(record_links.of_run(each).values_list("model", "record")) for each in (run.id, new))
    insert_links([record_links.Link(new, root, *each) for each in old - has])
    return new


def _require_owner_gone(run: Run) -> None:
    try:
        owner = rules.run_owner(run.owner_id, run.flow.organization_id)
    except Denied:
        return
    raise Denied(f"The run's owner, {owner}, is back, so the run is still theirs.")


def permitted_run(user: User, run_id: UUID | str, permitted: QuerySet[Run], verb: str) -> Run:
    run = find_run(rules.runs(user) | permitted, run_id)
    if not permitted.filter(pk=run.id).exists():
        raise Denied(f"{user} may not {verb} this run.")
    return run


def _note(user: User, action: str, run: Run, **details: object) -> None:
    audit.note(user, run.flow.organization_id, action, run.flow.name, run=run.id, **details)
