"""The rules for a step that calls outside: whether its outcome is unknown, whether it may be sent again, and its key.

Nodes only say what happened, by what they raise. All that follows from it is decided here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from uuid import UUID, uuid5

from automations import values
from automations.errors import Error, FailedAfterEffect, MaybeInProgress, OutcomeUnknown, TemporaryError

MAY_HAVE = "The call may have gone through."
REPEATED = "A worker was lost during this step, so its call may have been made before. It repeats with the same key."
NOT_REPEATED = "A worker was lost during this step, and the node is set to run only once."
TOO_LATE = "It is not sent again, as the service would no longer recognise the repeat."


def place_of(node: str, iteration: Sequence[int]) -> str:
    return values.encode([node, iteration])


def first_key(run_id: UUID, node: str, iteration: Sequence[int]) -> UUID:
    return uuid5(run_id, place_of(node, iteration))


def with_warning(message: str) -> str:
    """The message may have it already, if it is a called run's or is replayed."""
    if MAY_HAVE in message:
        return message
    return f"{message}{'' if message.endswith(('.', '!', '?')) else '.'} {MAY_HAVE}"


def judged(error: Exception, message: str, *, returned: bool) -> Exception:
    """What an error means in a node that has set `ctx.changes`. `returned` is whether its function has."""
    if returned:
        return FailedAfterEffect(message)
    return error if isinstance(error, Error | TemporaryError) else OutcomeUnknown(message)


@dataclass
class Done:
    """A person's word that the call went through."""

    by: str
    output: str
    fired: tuple[str, ...]


@dataclass
class Call:
    """What the attempts at one step have left behind. It is kept in the run's position until the step settles."""

    key: int = 0  # how often the idempotency key has changed
    request: str = ""  # a digest of the input that was last sent
    unanswered: bool = False  # the answer to some attempt was lost
    keeps_key: bool = False  # some attempt failed in a way that does not show whether it was refused
    changes: bool = False  # the call is known to change something
    in_flight: bool = False  # saved just before a `once` node is called, and so still set after a crash
    safe_until: datetime | None = None  # the service drops repeats until then, and no attempt is made later
    by_hand_from: int = 0  # the run's attempts from this one on follow a person's retry
    done: Done | None = None

    @property
    def is_unknown(self) -> bool:
        return self.in_flight or (self.unanswered and self.changes)

    def renew_key(self, request: str) -> bool:
        """On a person's retry. A service may answer an old key with its old refusal, or reject the changed body."""
        if self.unanswered or self.keeps_key or self.request in ("", _digest(request)):
            return False
        self.key, self.request = self.key + 1, ""
        return True

    def note_failure(self, error: Exception, request: str, *, changes: bool) -> None:
        """`changes` is whether the node has set `ctx.changes`."""
        self.changes |= changes or isinstance(error, OutcomeUnknown)
        self.unanswered |= isinstance(error, OutcomeUnknown)
        # A node that does not set `ctx.changes` may raise anything for a time-out. Only an `Error` is a refusal then.
        self.keeps_key |= not (changes or isinstance(error, Error))
        if request != "null":
            self.request = _digest(request)

    def may_repeat(self, error: Exception, *, own_retry: bool) -> bool:
        """Whether the step is tried again by itself, if it has attempts left."""
        if isinstance(error, FailedAfterEffect):
            return False
        if isinstance(error, OutcomeUnknown):
            return own_retry or error.safe_for > 0
        if isinstance(error, MaybeInProgress):
            return self.unanswered
        return not isinstance(error, Error)


def _digest(request: str) -> str:
    return sha256(request.encode()).hexdigest()[:32]
