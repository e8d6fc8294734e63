"""Every change of a run's status. Each function checks the state that it starts from, and passes over other runs.

A run is born `pending`, unless it is `stillborn`. The diagram is in docs/runs.md.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, When

from automations import values
from automations.conf import config
from automations.engine.records import Failed, Outcome, Paused, Position, Retrying, Succeeded, Waiting
from automations.engine.records import Step as Record
from automations.models import Run, Step
from automations.models.runs import RunQuerySet
from automations.runs import clock
from automations.runs.claims import Change, Claim, Head
from automations.runs.history import read_position
from automations.runs.sql import claims, saves
from automations.runs.sql.database import bounded_transaction, lock_ids, skipping_locked, write_turn
from automations.runs.worker import notifier

Status, Code = Run.Status, Run.Code

END_BATCH, QUEUE_BATCH = 500, 5_000
TIMED_OUT = "The run took longer than its flow's timeout_seconds."

_NO_LEASE: dict[str, Any] = {"lease": None, "lease_expires_at": None}
_NO_WAIT: dict[str, Any] = {"due_at": None, "waits_for": "", "signal_key": ""}
_CANCELLING = (Code.CANCELLED, Code.DEBOUNCED, Code.DROPPED, Code.ORPHANED)


def _ended(code: str, reason: str) -> dict[str, Any]:
    status = Status.CANCELLED if code in _CANCELLING else Status.FAILED
    return {"status": status, "error": values.encode(reason), "error_code": code, "finished_at": clock.now()}


# Before the run is stored.


def stillborn(run: Run, code: str, reason: str) -> None:
    """New -> failed or cancelled. It is stored all the same, so that its owner sees it and its payload is kept."""
    assert run._state.adding
    vars(run).update(_ended(code, reason), due_at=None, unsettled=True)


# By a worker. The guard is its lease, which `save` checks.


def claim(head: Head, most: int) -> list[Claim]:
    """Pending -> running: runs of the head's version, oldest first, under one lease."""
    # A run that may have killed a worker goes alone, so that it takes no other with it again.
    return claims.take_from_line(head, 1 if head.losses else most)


def claim_one(run_id: UUID) -> list[Claim]:
    """Pending -> running, if the run is ready."""
    return claims.take_one(run_id)


def hold_back(claim: Claim, *, until: datetime | None = None, throttled: bool = False) -> Change:
    """Running -> pending, for a run that a limit does not let start. It leaves the queue, or sleeps `until`."""
    place = {"due_at": until} if until else {"queued_at": None}
    claim.row().update(status=Status.PENDING, started_at=None, throttled=throttled, **_NO_LEASE, **place)
    return replace(hand_back(claim), due_at=until, saved=True)


def progress(claim: Claim, steps: Collection[Record], position: Position) -> Change:
    """Running -> running, with more steps and a renewed lease."""
    change = Change(claim, steps, "running", values.encode(position), claim.attempt, losses=0)
    change.lease, change.lease_expires_at = claim.lease, clock.after(config().lease_seconds)
    return change


def hand_back(claim: Claim) -> Change:
    """Running -> pending, untouched and in its old place in line."""
    return Change(claim, (), "pending", claim.position, claim.attempt, claim.losses)


def refuse(claim: Claim, code: str, reason: str) -> Change:
    """Running -> failed or cancelled, without another step."""
    return replace(hand_back(claim), **_ended(code, reason))


def stop(claim: Claim, steps: Collection[Record], position: Position, outcome: Outcome) -> Change:
    """Running -> wherever the walk has left it."""
    kept = "" if isinstance(outcome, Succeeded) else values.encode(position)
    change = Change(claim, steps, "pending", kept, claim.attempt, losses=0, reached=position)
    match outcome:
        case Succeeded(output, had_errors):
            change.status = "succeeded_with_errors" if had_errors else "succeeded"
            change.output, change.finished_at = values.encode(output), clock.now()
        case Failed(error, code):
            change.status, change.finished_at = "failed", clock.now()
            change.error, change.error_code = values.encode(error), code
        case Retrying(at):
            change.attempt, change.due_at = claim.attempt + 1, at
        case Waiting(until, what, key):
            change.status, change.due_at, change.waits_for, change.signal_key = "waiting", until, what, key
        case Paused():
            pass
    return change


def save(changes: Sequence[Change]) -> list[Change]:
    """Commit what the functions above have made. Returns those that were refused, as their lease is gone."""
    refused = saves.save(changes)
    for change in refused:
        # A run that was ended in mid-node still records what happened. A wait that never began is left out.
        if change.steps and change.status != "waiting":
            saves.save_last_steps(change)
        else:
            release(change.claim)
    return refused


def release(claim: Claim) -> None:
    """For a run that was ended while this worker held it: nothing is in flight any longer, so it may be retried."""
    with write_turn():
        Run.objects.filter(pk=claim.id, lease=claim.lease, finished_at__isnull=False).update(**_NO_LEASE)


# From outside. Locked runs are passed over where many change at once, as waiting could deadlock with a worker.


def wake(runs: QuerySet[Run], what: Run.Wait) -> int:
    """Waiting -> pending, before its time. Only if it waits for `what`, so that a late or second call does no harm."""
    transaction.on_commit(notifier.wake)
    waiting = runs.filter(status=Status.WAITING, waits_for=what)
    return waiting.update(status=Status.PENDING, queued_at=clock.now(), **_NO_WAIT)


def wake_due(runs: RunQuerySet) -> int:
    """Waiting or backing off -> pending and ready, for a batch of those whose time has come."""
    due = runs.filter(due_at__lte=clock.now()).order_by("due_at")
    return _queue(due, queued_at=F("due_at"), **_NO_WAIT)


def rescue(runs: RunQuerySet) -> int:
    """Running -> pending, for a batch of those whose lease has run out."""
    lost = runs.running().filter(lease_expires_at__lt=clock.now()).order_by("started_at")
    return _queue(lost, losses=F("losses") + 1, **_NO_LEASE)


def _queue(runs: QuerySet[Run], **changes: object) -> int:
    with bounded_transaction():
        return Run.objects.filter(pk__in=lock_ids(runs, QUEUE_BATCH)).update(status=Status.PENDING, **changes)


def end(runs: QuerySet[Run], code: str, reason: str) -> list[UUID]:
    """Unfinished -> failed or cancelled, for a batch. The lease stays until the worker has recorded its last step."""
    ended = _ended(code, reason)
    with bounded_transaction():
        rows = list(skipping_locked(runs.filter(finished_at=None)).only("status", "position")[:END_BATCH])
        _break_waits([row for row in rows if row.status == Status.WAITING], ended)
        ids = [row.id for row in rows]
        Run.objects.filter(pk__in=ids).update(**ended, **_NO_WAIT, unsettled=True)
    return ids


def _break_waits(runs: Sequence[Run], ended: dict[str, Any]) -> None:
    """Each wait becomes a failed attempt, so that a retry waits afresh and does not take it for over."""
    by_last_step = defaultdict(list)
    for run in runs:
        by_last_step[read_position(run.position).count - 1].append(run.id)
    for number, ids in by_last_step.items():
        waits = Step.objects.filter(run__in=ids, number=number, status="waiting")
        waits.update(
            status="failed", fired="null", output="null", **{name: ended[name] for name in ("error", "finished_at")}
        )


def retry(runs: QuerySet[Run], **changes: Any) -> int:
    """Failed or cancelled -> pending, where it stood. It passes its flow's limits again, with a new timeout.

    Not while a node is in flight, nor before its failure is reported, nor once another run has taken its place.
    """
    stopped = Q(status=Status.CANCELLED) | Q(status=Status.FAILED, unsettled=False)
    at_rest = Q(lease=None) | Q(lease_expires_at__lte=clock.now())
    count = runs.filter(stopped, at_rest, successor=None).update(
        status=Status.PENDING,
        attempt=F("attempt") + 1,
        error="null",
        error_code="",
        finished_at=None,
        queued_at=clock.now(),
        deadline=None,
        # A lease that is left is a worker lost in mid-node. The next one has to know that its step may be a repeat.
        losses=Case(When(lease=None, losses=0, then=0), default=1),
        admitted=False,
        cleared=False,
        throttled=False,
        unsettled=False,
        **_NO_LEASE,
        **changes,
    )
    if count:
        transaction.on_commit(notifier.wake)
    return count
