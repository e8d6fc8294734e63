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


class NotFound(Error):
    code = "not-found"


class Unauthenticated(Error):
    code = "unauthenticated"


class Denied(Error):
    code = "denied"


class OwnerGone(Denied):
    """The user as whom a run acts is deleted, inactive or no longer a member."""

    code = "owner-gone"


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


class BacklogFull(Error):
    code = "backlog-full"


class TooLarge(Invalid):
    code = "too-large"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a word that may be misspelt."""
    close = get_close_matches(word[:100], list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
