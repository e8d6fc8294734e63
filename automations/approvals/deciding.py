"""A person's side of an approval. The run's row lock orders deciders, the timeout and a cancel."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, Literal
from uuid import UUID

from django.db.models import Exists, OuterRef
from pydantic import BaseModel

from automations import values
from automations.access import audit, notifications, rules
from automations.access.backends import User
from automations.approvals.asking import NOTICE
from automations.approvals.reading import find_approval, still_open
from automations.chunks import chunks
from automations.conf import config
from automations.errors import Conflict, Denied, Invalid
from automations.models import Approval, Review, Run
from automations.outcome import Outcome
from automations.runs import clock, transitions
from automations.runs.sql.database import bounded_transaction, lock_ids, lock_run

Verdict = Literal["approved", "rejected"]
_REVIEW = ("review", "review__organization", "review__run", "review__run__flow", "review__run__flow__name")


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
    if not _record(user, {approval.id: approval.review.run_id}, verdict, decision):
        raise Conflict(_too_late(approval))


def decide_all(user: User, approval_ids: Collection[UUID], verdict: Verdict, comment: str = "") -> Outcome:
    decision, outcome = Decision(comment=comment), Outcome()
    _check(decision, verdict, None)
    done = set[UUID]()
    for some in chunks(approval_ids):
        runs = dict(rules.approvals_to_decide(user).filter(pk__in=some).values_list("id", "review__run"))
        done.update(_record(user, runs, verdict, decision))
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


def _record(user: User, runs: dict[UUID, UUID], verdict: Verdict, decision: Decision) -> list[UUID]:
    """Takes each approval's run by the approval's id, and returns those that were still open."""
    run_ids, decided = set(runs.values()), defaultdict(list)
    with bounded_transaction():
        if len(run_ids) == 1:  # among several, one that is locked is left for later
            lock_run(*run_ids)
        going = set(lock_ids(Run.objects.filter(pk__in=run_ids, finished_at=None)))
        named = Approval.objects.filter(pk__in=[each for each in runs if runs[each] in going])
        for approval_id, *review in still_open(named).values_list("pk", *_REVIEW):
            decided[tuple(review)].append(approval_id)
        ids = [each for some in decided.values() for each in some]
        Approval.objects.filter(pk__in=ids).update(
            status=verdict,
            decided_by=user.get_username(),
            decided_at=clock.now(),
            comment=decision.comment,
            edits=values.encode(decision.edits),
        )
        pending = Approval.objects.filter(review=OuterRef("pk"), status="pending")
        done = Review.objects.filter(~Exists(pending), pk__in=[review[0] for review in decided])
        transitions.wake(Run.objects.filter(pk__in=list(done.values_list("run", flat=True))), Run.Wait.APPROVAL)
        for (_, organization_id, run_id, _, flow), some in decided.items():
            audit.note(user, organization_id, f"approval.{verdict}", flow, run=run_id, approvals=some)
    for flow_id in {flow_id for *_, flow_id, _ in decided}:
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
