"""HTTP calls, with failures turned into plain sentences."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic
from urllib.parse import urljoin

from urllib3 import HTTPHeaderDict, Retry, exceptions
from urllib3.util import Url, parse_url

from automations.conf import config
from automations.errors import (
    Denied,
    Error,
    FailedAfterEffect,
    Invalid,
    MaybeInProgress,
    OutcomeUnknown,
    PermanentError,
    TemporaryError,
    explained,
)
from automations.net.guard import check_destination
from automations.net.pool import Exchange, deadline, exchange, pool, time_left
from automations.references.secrets import Secrets

MAX_REDIRECTS = 10
# The methods whose repeat may take effect a second time.
CHANGING = ("POST", "PATCH")
# With these a server says that it has not acted, and may later.
_NOT_NOW = (408, 429, 503)

_DEFAULT_HEADERS = {"User-Agent": "django-celery-automations", "Accept-Encoding": "gzip"}
# Any other header may be a credential, so it does not follow a redirect to another origin.
_HARMLESS_HEADERS = ("user-agent", "accept", "accept-encoding", "accept-language", "content-type")


_carried: ContextVar[Secrets | None] = ContextVar("carried", default=None)


def _mask_log(record: logging.LogRecord) -> bool:
    """urllib3 logs URLs, and a secret may be in the query."""
    if secrets := _carried.get():
        record.msg, record.args, record.exc_info = secrets.mask_text(record.getMessage()), None, None
    return True


for _name in ("connection", "connectionpool", "response"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_mask_log)


@dataclass(frozen=True)
class Response:
    url: Url
    status: int
    headers: dict[str, str]
    body: bytes
    secrets: Secrets
    changes: bool = False  # whether it answers a call that changes something

    def failure(self) -> str:
        # Masked before it is cut, as half a secret could not be recognised.
        excerpt = " ".join(self.secrets.mask_text(self.body.decode(errors="replace"))[:500].split())
        return f"HTTP {self.status} from {self.url.host}" + (f": {excerpt}" if excerpt else ".")

    def retry_after(self) -> float:
        try:
            return Retry().parse_retry_after(self.headers.get("retry-after", "0"))
        except exceptions.InvalidHeader:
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
) -> Response:
    """The final response, after any redirects. `seconds` covers all of it, and `secrets` are those it may carry.

    With `changes`, a failure after which the call may have taken effect is an OutcomeUnknown.
    """
    deadline.set(monotonic() + seconds)
    secrets = secrets or Secrets()
    target, sent = parse_target(url, quoting=not secrets), HTTPHeaderDict(_DEFAULT_HEADERS)
    sent.update(headers)
    for secret in secrets.used.values():
        check_destination(secret, target, sent)
    was_taken = False  # a redirect that turns the call into a GET says so
    with ExitStack() as stack:
        stack.callback(_carried.reset, _carried.set(secrets))
        for _ in range(MAX_REDIRECTS + 1):
            response = Response(target, *_send(method, target, sent, body, seconds, limit, changes), secrets, changes)
            if not follow or response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                if was_taken:
                    response.raise_for_status()
                return response
            if (response.status == 303 and method != "HEAD") or (response.status < 303 and method == "POST"):
                stack.enter_context(after_effect(changes))
                method, body, was_taken, changes = "GET", None, was_taken or changes, False
                sent.discard("content-type")
            previous, target = target, parse_target(response.headers["location"], base=target.url)
            if (target.scheme, target.netloc) != (previous.scheme, previous.netloc):
                sent = HTTPHeaderDict({name: sent[name] for name in _HARMLESS_HEADERS if name in sent})
                going = " ".join([target.url, *sent.values(), (body or b"").decode(errors="replace")])
                if secrets.mask_text(going) != going:
                    raise Denied(f"{previous.host} redirects to another origin, where a secret would go along.")
        raise PermanentError(f"More than {MAX_REDIRECTS} redirects, the last to {target.host}.")


def parse_target(url: str, base: str = "", *, quoting: bool = True) -> Url:
    """`quoting` is whether an error may show the URL, of which a secret could be a part that masking would miss."""
    shown = f'"{url}"' if quoting else "The URL"
    try:
        parsed = parse_url(urljoin(base, url) if base else url)
    except ValueError:
        raise Invalid(f"{shown} is not a valid URL.") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise Invalid(f"{shown} does not start with http:// or https:// and a host.")
    if parsed.auth:
        raise Invalid("A URL cannot hold a user name or password. Send an Authorization header.")
    return parsed


def _send(
    method: str, url: Url, headers: HTTPHeaderDict, body: bytes | None, seconds: float, limit: str, changes: bool
) -> tuple[int, dict[str, str], bytes]:
    exchange.set(state := Exchange(needs_fresh_connection=changes))
    try:
        return _transfer(method, url, headers, body, seconds, limit)
    except Exception as error:
        if not (changes and state.was_sent) or _is_refusal(state.status):
            raise
        # An `Error`, such as an answer that is too large, would come again.
        raise (FailedAfterEffect if isinstance(error, Error) else OutcomeUnknown)(explained(error)) from error


def _transfer(
    method: str, url: Url, headers: HTTPHeaderDict, body: bytes | None, seconds: float, limit: str
) -> tuple[int, dict[str, str], bytes]:
    limits, state = config(), exchange.get()
    try:
        connections = pool().connection_from_host(url.host, url.port, url.scheme)
        with connections.urlopen(
            method,
            url.request_uri,
            body,
            headers,
            timeout=time_left(),
            retries=False,
            redirect=False,
            preload_content=False,
        ) as response:
            state.status, content = response.status, bytearray()
            for chunk in response.stream(65_536):
                content += chunk
                limits.check(limit, len(content), "The size of the response")
    except ValueError as error:
        raise Invalid(f"Cannot send the request: {error}") from None
    except (exceptions.HTTPError, OSError) as error:
        cause = error.args[-1] if isinstance(error, exceptions.ProtocolError) else error
        if isinstance(cause, TimeoutError | exceptions.TimeoutError):
            raise TemporaryError(f"{url.host} did not answer within {seconds:g} s.") from None
        what = "Lost the connection to" if state.was_sent else "Cannot reach"
        raise TemporaryError(f"{what} {url.host}: {getattr(cause, 'strerror', None) or cause}.") from None
    received = {name.lower(): value for name, value in response.headers.itermerged()}
    return response.status, received, bytes(content)
