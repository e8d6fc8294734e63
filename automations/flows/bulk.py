"""Cancelling, hurrying and retrying many runs. Each run that is named by id gets its own answer."""

from collections.abc import Callable, Iterable, Iterator
from uuid import UUID

from django.db.models import Q, QuerySet

from automations.access import audit, rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.flows.selection import Selection
from automations.models import Run
from automations.models.runs import RunQuerySet
from automations.outcome import Outcome
from automations.runs import control, transitions
from automations.runs.control import Retry
from automations.runs.sql.database import bounded_transaction, lock_ids


def cancel(user: User, which: Selection | Q) -> Outcome:
    runs = rules.runs_to_cancel(user).filter(finished_at=None)
    return _apply(
        user,
        which,
        runs,
        "runs.cancelled",
        lambda some: control.cancel_now(user, some),
        lambda run_id: control.cancel(user, run_id),
    )


def end_delay(user: User, which: Selection | Q) -> Outcome:
    def wake(some: RunQuerySet) -> list[UUID]:
        ids = lock_ids(some.delayed())
        transitions.wake(Run.objects.filter(pk__in=ids), Run.Wait.TIME)
        return ids

    runs = rules.runs_to_drive(user).delayed()
    return _apply(user, which, runs, "runs.delay_ended", wake, lambda run_id: control.end_delay(user, run_id))


def retry(user: User, which: Selection | Q, how: Retry) -> Outcome:
    """A filter finds only failed runs that were not started over, so that it cannot repeat what has been done."""

    def requeue(some: RunQuerySet) -> list[UUID]:
        plain = some.filter(status="failed", started_at__isnull=False, unsettled=False, lease=None, successor=None)
        ids = lock_ids(plain) if how.mode == "continue" and not how.as_me else []
        transitions.retry(Run.objects.filter(pk__in=ids))
        return ids

    runs = control.retriable(user, how).filter(status="failed", successor=None)
    if how.mode == "restart":
        runs = runs.filter(awaited=False)  # a new parent starts new children, and nobody waits for another
    return _apply(user, which, runs, "runs.retried", requeue, lambda run_id: control.retry(user, run_id, how))


def _apply(
    user: User,
    which: Selection | Q,
    runs: QuerySet[Run],
    action: str,
    at_once: Callable[[RunQuerySet], Iterable[UUID]],
    alone: Callable[[UUID], object],
) -> Outcome:
    """`at_once` does what it can of a batch, and `alone` the rest."""
    outcome = Outcome()
    if isinstance(which, Selection) and which.names_runs:
        for run_id in dict.fromkeys(which.ids or ()):
            outcome.attempt(run_id, alone)
        return outcome
    chosen = runs.filter(which if isinstance(which, Q) else which.narrowed(user))
    for (organization_id, flow), ids in _batches(chosen):
        with bounded_transaction():
            if done := set(at_once(Run.objects.filter(pk__in=ids))):
                audit.note(user, organization_id, action, flow, count=len(done))
        outcome.count += len(done)
        for run_id in ids:
            if run_id not in done:
                outcome.attempt(run_id, alone)
    return outcome


def _batches(runs: QuerySet[Run]) -> Iterator[tuple[tuple[object, str], list[UUID]]]:
    """All are read first, so that runs that come meanwhile are left alone."""
    groups: dict[tuple[object, str], list[UUID]] = {}
    for run_id, organization_id, flow in runs.values_list("pk", "flow__organization", "flow__name").iterator():
        groups.setdefault((organization_id, flow), []).append(run_id)
    return ((flow, some) for flow, ids in groups.items() for some in chunks(sorted(ids)))
