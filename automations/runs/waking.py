"""Ending a wait before its time. A run is woken only for what it awaits, so a late or repeated call does no harm."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from automations.models import Run
from automations.runs import clock, wakeups
from automations.runs.database import bounded_transaction, lock_run

TIME, APPROVAL, SIGNAL, FLOW = "", "approval", "signal", "flow"


def wake(runs: QuerySet[Run], **more: Any) -> int:
    """Queue those of them that wait."""
    transaction.on_commit(wakeups.wake)
    return runs.filter(status="waiting").update(status="pending", queued_at=clock.now(), due_at=None, awaits="", **more)


def wake_caller(run_id: UUID) -> None:
    if Run.objects.filter(pk=run_id, status="pending").exists():
        return  # it has yet to look at its children, who would otherwise all queue for its lock
    with bounded_transaction():
        # Locked even if it runs: if it is looking at its children just now, it may be about to wait again.
        if (run := lock_run(run_id)) and run.awaits == FLOW:
            wake(Run.objects.filter(pk=run_id))


def waits_for(status: str, awaits: str) -> str | None:
    return (awaits.partition(":")[0] or "time") if status == "waiting" else None
