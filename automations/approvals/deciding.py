"""A person's side of an approval. The run's row lock orders deciders, the timeout and a cancel."""

from collections.abc import Collection
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from automations import values
from automations.access import audit, notifications, rules
from automations.access.backends import User
from automations.approvals.asking import NOTICE
from automations.approvals.reading import find_approval
from automations.chunks import chunks
from automations.conf import config
from automations.errors import Conflict, Denied, Invalid
from automations.models import Approval, Review, Run
from automations.outcome import Outcome
from automations.runs import clock, waking
from automations.runs.database import bounded_transaction, lock_run

Verdict = Literal["approved", "rejected"]


class Decision(BaseModel):
    edits: dict[str, Any] = {}
    comment: str = ""


def decide(user: User, approval_id: UUID | str, verdict: Verdict, decision: Decision) -> None:
    approval = find_approval(user, approval_id)
    if not rules.approvals_to_decide(user).filter(pk=approval.id).exists():
        if approval.review.barred == str(user.pk):
            raise Denied("Whoever started a run may not decide on it.")
        raise Denied(f"{user} is not an approver of this.")
    _check(decision, verdict, approval)
    if not _record(user, approval.review, [approval.id], verdict, decision):
        raise Conflict(_too_late(approval))


def decide_all(user: User, approval_ids: Collection[UUID], verdict: Verdict, comment: str = "") -> Outcome:
    decision, outcome = Decision(comment=comment), Outcome()
    _check(decision, verdict, None)
    by_review: dict[UUID, list[UUID]] = {}
    for some in chunks(approval_ids):
        for approval_id, review_id in rules.approvals_to_decide(user).filter(pk__in=some).values_list("id", "review"):
            by_review.setdefault(review_id, []).append(approval_id)
    done = set[UUID]()
    for review_id, ids in by_review.items():
        for review in Review.objects.filter(pk=review_id):
            for some in chunks(ids):
                done.update(_record(user, review, some, verdict, decision))
    outcome.count = len(done)
    for approval_id in dict.fromkeys(approval_ids):
        if approval_id not in done:  # alone, to learn why not
            outcome.attempt(approval_id, lambda each: decide(user, each, verdict, decision))
    return outcome


def _check(decision: Decision, verdict: Verdict, approval: Approval | None) -> None:
    values.admit(decision, config(), "max_decision_bytes", "the edits and comment")
    if "\0" in decision.comment:
        raise Invalid("A comment cannot hold a NUL character.")
    if not (decision.edits and approval):
        return
    if verdict != "approved":
        raise Invalid("Only an approval can have edits.")
    editable = values.decode(approval.review.editable) if approval.item.startswith("{") else []
    if locked := [name for name in decision.edits if name not in editable]:
        allowed = f"Only {', '.join(editable)} may be." if editable else "Nothing here may be."
        raise Invalid(f"{values.describe(locked[0])} may not be changed. {allowed}")


def _record(user: User, review: Review, ids: list[UUID], verdict: Verdict, decision: Decision) -> list[UUID]:
    """Those that were still open."""
    with bounded_transaction():
        run = lock_run(review.run_id)
        if not run or run.finished_at or (review.expires_at and review.expires_at <= clock.now()):
            return []
        pending = review.approvals.filter(status="pending")
        if not (ids := list(pending.filter(pk__in=ids).values_list("pk", flat=True))):
            return []
        Approval.objects.filter(pk__in=ids).update(
            status=verdict,
            decided_by=user.get_username(),
            decided_at=clock.now(),
            comment=decision.comment,
            edits=values.encode(decision.edits),
        )
        if not pending.exists():
            waking.wake(Run.objects.filter(pk=run.id, awaits=waking.APPROVAL))
        flow_id, flow = Run.objects.values_list("flow", "flow__name").get(pk=run.id)
        audit.note(user, review.organization_id, f"approval.{verdict}", flow, run=run.id, approvals=ids)
    notifications.mark_read(notifications.about(user, NOTICE, flow_id))
    return ids


def _too_late(approval: Approval) -> str:
    approval.refresh_from_db(fields=["status", "decided_by", "timed_out"])
    if approval.decided_by:
        return f"{approval.decided_by} has already {approval.status} this."
    expires_at = approval.review.expires_at
    if approval.timed_out or (approval.status == "pending" and expires_at and expires_at <= clock.now()):
        return "This has timed out, and so is rejected."
    return "This is withdrawn, as its run has ended."
