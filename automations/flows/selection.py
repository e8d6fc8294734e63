"""Which runs a list or a bulk action is about."""

from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from django.db.models import Q
from pydantic import AfterValidator, BaseModel, Field

from automations.access.backends import User
from automations.errors import Invalid
from automations.flows.finding import find_flow_id
from automations.models import Run

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]


class Selection(BaseModel):
    ids: list[UUID] | None = Field(default=None, max_length=10_000)
    flow: str | None = None
    status: Run.Status | None = None
    since: Time | None = None
    until: Time | None = None

    def of(self, user: User) -> Q:
        lookups = {
            "pk__in": self.ids,
            "flow": self.flow if self.flow is None else find_flow_id(user, self.flow),
            "status": self.status,
            "created_at__gte": self.since,
            "created_at__lt": self.until,
        }
        return Q(**{name: value for name, value in lookups.items() if value is not None})

    def narrowed(self, user: User) -> Q:
        """For changing runs, where an empty request must not mean all of them."""
        if not (which := self.of(user)):
            raise Invalid(f"Say which runs, by any of {', '.join(Selection.model_fields)}.")
        return which
