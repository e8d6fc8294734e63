"""HTTP calls: following redirects, and telling a failure that may be retried from one that may have taken effect."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, time

from automations import charsets
from automations.errors import (
    Denied,
    Error,
    FailedAfterEffect,
    MaybeInProgress,
    OutcomeUnknown,
    PermanentError,
    TemporaryError,
    explained,
)
from automations.net.cookies import Cookies
from automations.net.guard import check_destination
from automations.net.transfer import Transfer
from automations.net.urls import Url, parse_target
from automations.references.secrets import Secrets

MAX_REDIRECTS = 10
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# The methods whose repeat may take effect a second time.
CHANGING = ("POST", "PATCH")
# With these a server says that it has not acted, and may later.
_NOT_NOW = (408, 429, 503)
_REDIRECTS = (301, 302, 303, 307, 308)

_DEFAULT_HEADERS = {"user-agent": "django-celery-automations"}
# Any other header may be a credential, so it does not follow a redirect to another origin.
_HARMLESS_HEADERS = ("user-agent", "accept", "accept-language", "content-type")


@dataclass(frozen=True)
class Response:
    url: Url
    status: int
    headers: dict[str, str]
    body: bytes
    secrets: Secrets
    changes: bool = False  # whether it answers a call that changes something
    cookies: dict[str, str] = field(default_factory=dict)  # set by it, or by a redirect on the way

    def text(self) -> str:
        return charsets.decode(self.body, self.headers.get("content-type", ""))

    def failure(self) -> str:
        # Masked before it is cut, as half a secret could not be recognised.
        excerpt = " ".join(self.secrets.mask_text(self.text())[:500].split())
        return f"HTTP {self.status} from {self.url.host}" + (f": {excerpt}" if excerpt else ".")

    def retry_after(self) -> float:
        asked = self.headers.get("retry-after", "")
        with suppress(ValueError, OverflowError):
            if asked.replace(".", "", 1).isdecimal():
                return float(asked)
            if date := parsedate_tz(asked):
                return max(mktime_tz(date) - time(), 0)
        return 0

    def raise_for_status(self) -> None:
        if self.status >= 500 or self.status in _NOT_NOW:
            failure = OutcomeUnknown if self.changes and not _is_refusal(self.status) else TemporaryError
            raise failure(self.failure(), retry_after=self.retry_after())
        if self.status >= 400:
            raise (MaybeInProgress if self.changes and self.status == 409 else PermanentError)(self.failure())


def _is_refusal(status: int) -> bool:
    return 400 <= status < 500 or status in _NOT_NOW


@contextmanager
def after_effect(has_had: bool) -> Iterator[None]:
    """Around what follows a call that was taken. A failure there must not have the call sent again."""
    try:
        yield
    except Exception as error:
        if not has_had:
            raise
        raise FailedAfterEffect(explained(error)) from error


def request(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    seconds: float,
    secrets: Secrets | None = None,
    *,
    follow: bool = True,
    limit: str = "max_output_bytes",
    changes: bool = False,
    log: Callable[[str], None] = lambda _: None,
) -> Response:
    """The final response, after any redirects. `seconds` covers all of it, and `secrets` are those it may carry.

    With `changes`, a failure after which the call may have taken effect is an OutcomeUnknown.
    """
    deadline, secrets, cookies = monotonic() + seconds, secrets or Secrets(), Cookies()
    target = parse_target(url, quoting=not secrets)
    sent = _DEFAULT_HEADERS | {name.lower(): value for name, value in headers.items()}
    for secret in secrets.used.values():
        check_destination(secret, target, sent)
    was_taken = False  # a redirect that turns the call into a GET says so
    with ExitStack() as stack:
        for _ in range(MAX_REDIRECTS + 1):
            transfer = Transfer(method, target, cookies.add_to(sent, target), body, seconds, deadline, limit, changes)
            response = _send(transfer, secrets, cookies)
            status, location = response.status, response.headers.get("location")
            if not follow or status not in _REDIRECTS or location is None:
                if was_taken:
                    response.raise_for_status()
                return response
            becomes_get = (status == 303 and method != "HEAD") or (status == 302 and method == "POST")
            stack.enter_context(after_effect(changes and becomes_get))
            previous, target = target, parse_target(location, base=target.url)
            if status == 301 and changes:
                raise PermanentError(f"HTTP 301: the address has moved to {target.url}. Send the {method} there.")
            if becomes_get and method != "GET":
                log(f"The {method} was answered with {status}, so {target.url} was fetched with GET.")
                method, body, was_taken, changes = "GET", None, was_taken or changes, False
                sent.pop("content-type", None)
            elif changes:
                log(f"The {method} was answered with {status}, so it was sent on to {target.url}.")
            if target.origin != previous.origin:
                sent = {name: sent[name] for name in _HARMLESS_HEADERS if name in sent}
                going = " ".join([target.path, target.query, *sent.values(), (body or b"").decode(errors="replace")])
                if secrets.mask_text(going) != going or secrets.mask_long(target.host) != target.host:
                    raise Denied(f"{previous.host} redirects to another origin, where a secret would go along.")
        raise PermanentError(f"More than {MAX_REDIRECTS} redirects, the last to {target.host}.")


def _send(transfer: Transfer, secrets: Secrets, cookies: Cookies) -> Response:
    try:
        content = transfer.send()
    except Exception as error:
        if not (transfer.changes and transfer.was_sent) or _is_refusal(transfer.status):
            raise
        # An `Error`, such as an answer that is too large, would come again.
        raise (FailedAfterEffect if isinstance(error, Error) else OutcomeUnknown)(explained(error)) from error
    headers: dict[str, str] = {}
    for name, value in transfer.received:
        # Some servers repeat a header that can have only one value.
        is_list = name in headers and name not in ("content-type", "location", "retry-after")
        headers[name] = f"{headers[name]}, {value}" if is_list else value
    cookies.take(transfer.url, transfer.received)
    return Response(transfer.url, transfer.status, headers, content, secrets, transfer.changes, cookies.values)
