"""Rate limits. The first run in a flow's line sleeps until it may start, and then calls up the next."""

from uuid import UUID

from django.db import transaction
from django.db.models import F, Min, Q, QuerySet, Subquery

from automations.graph.file import RateLimit
from automations.models import Run, Start
from automations.runs import changes, clock, wakeups
from automations.runs.changes import Change
from automations.runs.claims import UNCLAIMED, Claim
from automations.runs.database import bounded_transaction, lock_flow


def hold_back(claim: Claim, limit: RateLimit) -> Change | None:
    """None if the run may start now, which is then counted."""
    with bounded_transaction():
        lock_flow(claim.flow_id)
        in_line = {**UNCLAIMED, "awaits": _line_name(claim.flow_id)}
        came = Subquery(Run.objects.filter(pk=claim.id).values("created_at"))
        if _line(claim.flow_id).filter(created_at__lt=came).exists():
            claim.row().update(**in_line, queued_at=None)
            return changes.set_aside(claim)

        starts, window_began = Start.objects.filter(flow=claim.flow_id), clock.after(-limit.per_seconds)
        starts.filter(at__lte=window_began).delete()
        if starts.count() >= limit.runs:
            until = clock.now() + (starts.aggregate(first=Min("at"))["first"] - window_began)
            claim.row().update(**in_line, due_at=until)
            return changes.set_aside(claim, until)
        Start.objects.create(flow_id=claim.flow_id, at=clock.now())
        claim.row().update(awaits="")
        call_up(claim.flow_id)
        return None


def call_up(flow_id: UUID) -> None:
    """Under the flow's lock."""
    first = _line(flow_id).order_by("created_at", "id").values("pk")[:1]
    if Run.objects.filter(pk__in=first, queued_at=None).update(queued_at=F("created_at")):
        transaction.on_commit(wakeups.wake)


def _line(flow_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(Q(awaits__gt=""), awaits=_line_name(flow_id))


def _line_name(flow_id: UUID) -> str:
    return f"rate:{flow_id}"
