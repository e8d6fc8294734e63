from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from automations.access import notifications
from automations.access.backends import User
from automations.api import shapes
from automations.api.routing import Paging, PagingAcross, Rows, route
from automations.api.shapes import Page
from automations.approvals import deciding, reading
from automations.approvals.deciding import Decision
from automations.errors import NotFound
from automations.outcome import Outcome
from automations.values import Json


class Filters(PagingAcross):
    status: Literal["pending", "approved", "rejected", "withdrawn", "all"] = "pending"
    flow: str | None = None
    run: UUID | None = None
    mine: bool = Field(default=False, description="Only those that you may decide.")


@route("GET", "approvals/", Page[shapes.Approval])
def list_approvals(user: User, query: Filters) -> Rows:
    """Those that are asked of you, or by runs whose data you may see."""
    filters = query.model_dump(exclude=set(PagingAcross.model_fields))
    return Rows(reading.list_approvals(user, organization=query.named_organization(user), **filters), reading.summary)


@route("GET", "approvals/<str:approval>/", shapes.Approval)
def get_approval(user: User, approval: str) -> Json:
    """One approval."""
    return reading.summary(reading.find_approval(user, approval))


@route("POST", "approvals/<str:approval>/approve/", shapes.Approval)
def approve(user: User, approval: str, body: Decision) -> Json:
    """Approve an item. 409 once it is decided."""
    deciding.decide(user, approval, "approved", body)
    return get_approval(user, approval)


@route("POST", "approvals/<str:approval>/reject/", shapes.Approval)
def reject(user: User, approval: str, body: Decision) -> Json:
    """Reject an item. 409 once it is decided."""
    deciding.decide(user, approval, "rejected", body)
    return get_approval(user, approval)


class Many(BaseModel):
    ids: list[UUID] = Field(max_length=10_000)
    comment: str = ""


@route("POST", "approvals/approve/", shapes.Outcome)
def approve_many(user: User, body: Many) -> Outcome:
    """Approve many items."""
    return deciding.decide_all(user, body.ids, "approved", body.comment)


@route("POST", "approvals/reject/", shapes.Outcome)
def reject_many(user: User, body: Many) -> Outcome:
    """Reject many items."""
    return deciding.decide_all(user, body.ids, "rejected", body.comment)


@route("GET", "notifications/", Page[shapes.Notification])
def list_notifications(user: User, query: Paging) -> Rows:
    """Your own."""
    return Rows(notifications.inbox(user), notifications.summary)


@route("POST", "notifications/<int:notification>/read/", shapes.Notification)
def read_notification(user: User, notification: int) -> Json:
    """Mark one as read."""
    rows = notifications.inbox(user).filter(pk=notification)
    notifications.mark_read(rows)
    if not (found := rows.first()):
        raise NotFound(f"There is no notification {notification}.")
    return notifications.summary(found)
