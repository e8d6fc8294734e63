"""Every error that the product reports on purpose. The message names the cause and, if any, the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """The same data would repeat it, so a step that raises one is not tried again."""

    code = "error"

    def report(self) -> dict[str, object]:
        """The error as the REST API, the webhook and the command line give it."""
        return {"error": str(self), "code": self.code}


class PermanentError(Error):
    """Raised by a node to fail its step without a retry."""

    code = "failed"


class TemporaryError(Exception):
    """Raised by a node to fail this attempt. The next waits at least `retry_after` seconds."""

    def __init__(self, message: str, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class OutcomeUnknown(TemporaryError):
    """Raised by a node whose call may have taken effect, though no answer says so.

    It is tried again only if the node has a `retry` of its own, or within the `safe_for` seconds in which the service
    drops a repeat of `ctx.idempotency_key`.
    """

    code = "outcome-unknown"

    def __init__(self, message: str, *, retry_after: float = 0, safe_for: float = 0) -> None:
        super().__init__(message, retry_after=retry_after)
        self.safe_for = safe_for


class FailedAfterEffect(OutcomeUnknown):
    """The step failed after its call was taken, or may have been, and only a person may send that again."""


class MaybeInProgress(PermanentError):
    """A refusal, such as HTTP 409, that after an unanswered attempt means that the service is still working on it."""


class NotFound(Error):
    code = "not-found"


class Unauthenticated(Error):
    code = "unauthenticated"


class Denied(Error):
    code = "denied"


class OwnerGone(Denied):
    """The user as whom a run acts is deleted, inactive or no longer a member."""

    code = "owner-gone"

    def __init__(self, why: str) -> None:
        """`why` follows the word "owner" in a sentence."""
        super().__init__(f"Denied: the flow's owner{why}")
        self.why = why


class Invalid(Error):
    code = "invalid"


class Conflict(Error):
    code = "conflict"


class StaleDraft(Conflict):
    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message)
        self.revision = revision

    def report(self) -> dict[str, object]:
        return {**super().report(), "revision": self.revision}


class Unavailable(Error):
    """Not the caller's fault, so it should try again later."""

    code = "unavailable"


class BacklogFull(Error):
    code = "backlog-full"


class TooLarge(Invalid):
    code = "too-large"


def explained(error: Exception) -> str:
    """Ours name their cause. Any other needs its type to be understood."""
    return str(error) if isinstance(error, Error | TemporaryError) else f"{type(error).__name__}: {error}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a word that may be misspelt."""
    close = get_close_matches(word[:100], list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
