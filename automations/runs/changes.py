"""Every change that a worker makes to a run that it holds. `writing` writes them, under the lease."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from automations import values
from automations.conf import config
from automations.engine.records import Failed, Outcome, Paused, Position, Retrying, Step, Succeeded, Waiting
from automations.runs import clock
from automations.runs.claims import Claim


@dataclass(slots=True, eq=False)
class Change:
    claim: Claim
    steps: Collection[Step]
    status: str
    position: str
    attempt: int
    losses: int
    output: str = "null"
    error: str = "null"
    due_at: datetime | None = None
    finished_at: datetime | None = None
    lease: UUID | None = None
    lease_expires_at: datetime | None = None
    awaits: str = ""
    reached: Position | None = None  # which `position` leaves out once the run has succeeded
    saved: bool = False

    @property
    def succeeded(self) -> bool:
        return self.status.startswith("succeeded")

    @property
    def unsettled(self) -> bool:
        """Whether the run's end has an aftermath."""
        return bool(self.finished_at and (self.claim.awaited or not self.succeeded))


def progressed(claim: Claim, steps: Collection[Step], position: Position) -> Change:
    change = Change(claim, steps, "running", values.encode(position), claim.attempt, losses=0)
    change.lease, change.lease_expires_at = claim.lease, clock.after(config().lease_seconds)
    return change


def handed_back(claim: Claim) -> Change:
    """Untouched, and in its old place in line."""
    return Change(claim, (), "pending", claim.position, claim.attempt, claim.losses)


def set_aside(claim: Claim, until: datetime | None = None) -> Change:
    """Held back by a limit, which has written the change itself."""
    return replace(handed_back(claim), due_at=until, saved=True)


def refused(claim: Claim, error: str, status: str = "failed") -> Change:
    """Ended without another step."""
    return replace(handed_back(claim), status=status, error=values.encode(error), finished_at=clock.now())


def stopped(claim: Claim, steps: Collection[Step], position: Position, outcome: Outcome) -> Change:
    kept = "" if isinstance(outcome, Succeeded) else values.encode(position)
    change = Change(claim, steps, "pending", kept, claim.attempt, losses=0, reached=position)
    match outcome:
        case Succeeded(output, had_errors):
            change.status = "succeeded_with_errors" if had_errors else "succeeded"
            change.output, change.finished_at = values.encode(output), clock.now()
        case Failed(error):
            change.status, change.error, change.finished_at = "failed", values.encode(error), clock.now()
        case Retrying(at):
            change.attempt, change.due_at = claim.attempt + 1, at
        case Waiting(until, awaits):
            change.status, change.due_at, change.awaits = "waiting", until, awaits
        case Paused():
            pass
    return change
