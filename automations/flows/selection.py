"""Which runs a list or a bulk action is about."""

from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from django.db.models import Q
from pydantic import BaseModel, BeforeValidator, Field

from automations.access import rules
from automations.access.backends import User
from automations.errors import Invalid
from automations.flows.finding import find_flow_id
from automations.models import Run
from automations.models.ids import id_at
from automations.models.runs import with_status
from automations.runs import record_links

CLOCK_SLACK_SECONDS = 3600
_FILTERS = ("ids", "flow", "status", "since", "until", "record")


def _time(text: object) -> datetime:
    # Not pydantic's reading, to which 20300131 is a number of seconds, and so matches every run.
    try:
        time = datetime.fromisoformat(str(text))
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("Input should be an ISO time, such as 2030-01-31T09:00Z") from None


Time = Annotated[datetime, BeforeValidator(_time)]


class Selection(BaseModel):
    ids: list[UUID] | None = Field(default=None, max_length=10_000)
    flow: str | None = None
    status: Run.Status | None = None
    since: Time | None = None
    until: Time | None = None
    record: str | None = Field(default=None, description="Only the runs of this record, as in shop.order:7.")
    organization: str | int | None = None

    @property
    def _given(self) -> list[str]:
        return [name for name in _FILTERS if getattr(self, name) is not None]

    @property
    def names_runs(self) -> bool:
        return self._given == ["ids"]

    def of(self, user: User) -> Q:
        organization = rules.named_organization(user, self.organization)
        lookups = {
            "pk__in": self.ids,
            "flow": self.flow if self.flow is None else find_flow_id(user, self.flow, organization),
            "flow__organization": organization,
            "created_at__gte": self.since,
            "created_at__lt": self.until,
            # Ids have an index and sort by age, though by the clock of whichever machine made them.
            "pk__gte": self.since and id_at(self.since.timestamp() - CLOCK_SLACK_SECONDS),
            "pk__lt": self.until and id_at(self.until.timestamp() + CLOCK_SLACK_SECONDS),
        }
        given = Q(**{name: value for name, value in lookups.items() if value is not None})
        if self.record is not None:
            given &= record_links.parse(self.record).runs()
        return given & with_status(self.status) if self.status else given

    def narrowed(self, user: User) -> Q:
        """For changing runs, where an empty request must not mean all of them."""
        if not self._given:
            raise Invalid(f"Say which runs, by any of {', '.join(_FILTERS)}.")
        return self.of(user)
