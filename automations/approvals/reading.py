"""Approvals as every interface shows them: only the fields that the flow chose to show."""

from contextlib import suppress
from uuid import UUID

from django.db.models import F, Q, QuerySet

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.errors import Invalid, NotFound
from automations.models import Approval, Flow
from automations.models.flows import called
from automations.runs import clock
from automations.values import Json

ANY_STATUS = "all"


def list_approvals(
    user: User,
    *,
    status: str = "pending",
    flow: str | None = None,
    run: UUID | None = None,
    organization: AnyOrganization | None = None,
    mine: bool = False,
) -> QuerySet[Approval]:
    """Newest first. With `mine`, only those that the user may decide."""
    rows = rules.approvals_to_decide(user) if mine else rules.approvals(user)
    if status not in (*Approval.Status.values, ANY_STATUS):
        raise Invalid(f"An approval's status is one of {', '.join(Approval.Status.values)}, or {ANY_STATUS}.")
    if status != ANY_STATUS:
        rows = still_open(rows) if status == "pending" else rows.filter(status=status)
    if flow is not None:  # not through `find_flow`, as an approver need not see the flow
        rows = rows.filter(review__run__flow__in=Flow.objects.filter(called(flow)))
    if run:
        rows = rows.filter(review__run=run)
    if organization is not None:
        rows = rows.filter(review__organization=organization)
    named = rows.annotate(
        flow_id=F("review__run__flow"),
        flow_name=F("review__run__flow__name"),
        version=F("review__run__version__number"),
    )
    return named.select_related("review").order_by("-id")


def still_open(rows: QuerySet[Approval]) -> QuerySet[Approval]:
    return rows.filter(Q(review__expires_at=None) | Q(review__expires_at__gt=clock.now()), status="pending")


def find_approval(user: User, approval_id: UUID | str) -> Approval:
    with suppress(ValueError, Approval.DoesNotExist):
        return list_approvals(user, status=ANY_STATUS).get(pk=UUID(str(approval_id)))
    raise NotFound(f'There is no approval "{approval_id}".')


def summary(approval: Json) -> dict[str, Json]:
    review, item = approval.review, values.decode(approval.item)
    fields = values.decode(review.fields)
    editable = values.decode(review.editable) if isinstance(item, dict) else []
    if fields is not None:
        item = {name: item[name] for name in (*fields, *editable) if name in item} if isinstance(item, dict) else None
    return {
        "id": approval.id,
        "status": approval.status,
        "title": review.title,
        "item": item,
        "editable": editable,
        "index": approval.index,
        "flow": approval.flow_id,
        "flow_name": approval.flow_name,
        "run": review.run_id,
        "is_test": approval.version is None,
        "node": review.node,
        "created_at": review.created_at,
        "expires_at": review.expires_at,
        "decided_by": approval.decided_by or None,
        "decided_at": approval.decided_at,
        "timed_out": approval.timed_out,
        "comment": approval.comment,
        "edits": values.decode(approval.edits),
    }
