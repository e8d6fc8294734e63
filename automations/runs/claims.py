"""A run as its worker holds it, and what the worker is about to write to it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from automations.engine.records import Position, Step
from automations.models import Run


class Head(NamedTuple):
    """The run that is first in a flow's line."""

    flow_id: UUID
    version_id: UUID
    losses: int


@dataclass(slots=True)
class Claim:
    id: UUID
    flow_id: UUID
    version_id: UUID
    root_id: UUID
    owner_id: object
    actor_id: object
    depth: int
    attempt: int
    losses: int
    lane: str
    admitted: bool
    cleared: bool
    awaited: bool
    overdue: bool | None
    trace: str | None
    position: str
    payload: str | None
    watched: bool  # whether anyone subscribes to the beginning or end of runs
    lease: UUID

    def row(self) -> QuerySet[Run]:
        """The run, for as long as this claim holds."""
        return Run.objects.running().filter(pk=self.id, lease=self.lease)


@dataclass(slots=True, eq=False)
class Change:
    """Made and saved by `transitions`."""

    claim: Claim
    steps: Collection[Step]
    status: str
    position: str
    attempt: int
    losses: int
    output: str = "null"
    error: str = "null"
    error_code: str = ""
    due_at: datetime | None = None
    finished_at: datetime | None = None
    lease: UUID | None = None
    lease_expires_at: datetime | None = None
    waits_for: str = ""
    signal_key: str = ""
    reached: Position | None = None  # which `position` leaves out once the run has succeeded
    saved: bool = False
    # An owner and an organization, which saving checks once for all the runs that it writes together.
    owner: tuple[object, object] | None = None
    owner_is_there: bool = False

    @property
    def succeeded(self) -> bool:
        return self.status.startswith("succeeded")

    @property
    def unsettled(self) -> bool:
        """Whether the run's end leaves work for the settler."""
        return bool(self.finished_at and (self.claim.awaited or not self.succeeded))
