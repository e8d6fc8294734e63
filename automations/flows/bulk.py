"""Cancelling, hurrying and retrying many runs. Each run that is named by id gets its own answer."""

from collections.abc import Callable, Iterable, Iterator
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from automations.access import audit, rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.errors import Conflict, PermanentError
from automations.flows.selection import Selection
from automations.models import Run
from automations.models.runs import RunQuerySet
from automations.outcome import Outcome
from automations.runs import clock, control, transitions, unknown
from automations.runs.control import Retry
from automations.runs.sql.database import bounded_transaction, lock_ids

_NOT_RESENT = "A call may have gone through. Retry the run from its page or by its id, or ask to resend."


def cancel(user: User, which: Selection | Q) -> Outcome:
    """In one transaction that first locks them all, so that no worker starts the last while the first are ended."""
    runs, began = rules.runs_to_cancel(user).unfinished(), clock.now()
    with bounded_transaction():
        lock_ids(chosen := _chosen(user, which, runs))
        done = _at_once(user, chosen, "runs.cancelled", lambda some: control.cancel_now(user, some))
        control.settle_on_commit(Q(finished_at__gte=began))
    return _the_rest(which, done, lambda run_id: control.cancel(user, run_id))


def end_delay(user: User, which: Selection | Q) -> Outcome:
    def wake(some: RunQuerySet) -> list[UUID]:
        ids = lock_ids(some.delayed())
        transitions.wake(Run.objects.filter(pk__in=ids), Run.Wait.TIME)
        return ids

    done = _at_once(user, _chosen(user, which, rules.runs_to_drive(user).delayed()), "runs.delay_ended", wake)
    return _the_rest(which, done, lambda run_id: control.end_delay(user, run_id))


def retry(user: User, which: Selection | Q, how: Retry, *, resend: bool = False) -> Outcome:
    """A filter finds only failed runs that were not started over, so that it cannot repeat what has been done.

    Nor does it send a call that may have gone through, unless `resend` says so.
    """
    resend = resend or (isinstance(which, Selection) and which.names_runs)

    def requeue(some: RunQuerySet) -> list[UUID]:
        plain = some.filter(status="failed", started_at__isnull=False, unsettled=False, lease=None, successor=None)
        # A caller or a called run is retried alone, with a look at its family.
        plain = plain.filter(~Exists(Run.objects.failed_calls().filter(parent=OuterRef("pk"))), awaited=False)
        plain = plain if resend else plain.filter(error_code=PermanentError.code)
        ids = lock_ids(plain) if how.mode == "continue" and not how.as_me else []
        transitions.retry(Run.objects.filter(pk__in=ids), on_newest=False)
        return ids

    def retry_one(run_id: UUID) -> None:
        if not resend and unknown.has_any(run_id):
            raise Conflict(_NOT_RESENT)
        control.retry(user, run_id, how)

    done = _at_once(user, to_retry(user, which, how), "runs.retried", requeue)
    return _the_rest(which, done, retry_one)


def to_retry(user: User, which: Selection | Q, how: Retry) -> RunQuerySet:
    runs = control.retriable(user, how).filter(status="failed", successor=None)
    if how.mode == "restart":
        runs = runs.filter(awaited=False)  # a new parent starts new children, and nobody waits for another
    return _chosen(user, which, runs)


def _chosen(user: User, which: Selection | Q, runs: RunQuerySet) -> RunQuerySet:
    return runs.filter(which if isinstance(which, Q) else which.narrowed(user))


def _at_once(
    user: User, runs: RunQuerySet, action: str, act: Callable[[RunQuerySet], Iterable[UUID]]
) -> dict[UUID, bool]:
    """`act` does what it can of a batch. Returns for each run whether it was done."""
    found = dict[UUID, bool]()
    for (organization_id, flow), ids in _batches(runs):
        with bounded_transaction():
            if done := set(act(Run.objects.filter(pk__in=ids))):
                audit.note(user, organization_id, action, flow, count=len(done))
        found |= {run_id: run_id in done for run_id in ids}
    return found


def _the_rest(which: Selection | Q, done: dict[UUID, bool], act: Callable[[UUID], object]) -> Outcome:
    """One by one, which waits for a run that was locked, and says why one is refused."""
    outcome = Outcome(sum(done.values()))
    named = which.ids if isinstance(which, Selection) and which.names_runs else None
    for run_id in dict.fromkeys(named or done):
        if not done.get(run_id):
            outcome.attempt(run_id, act)
    return outcome


def _batches(runs: QuerySet[Run]) -> Iterator[tuple[tuple[object, str], list[UUID]]]:
    """All are read first, so that runs that come meanwhile are left alone."""
    groups: dict[tuple[object, str], list[UUID]] = {}
    for run_id, organization_id, flow in runs.values_list("pk", "flow__organization", "flow__name").iterator():
        groups.setdefault((organization_id, flow), []).append(run_id)
    return ((flow, some) for flow, ids in groups.items() for some in chunks(sorted(ids)))
