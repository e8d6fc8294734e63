"""Calling a service's JSON API: where its secrets may go, and which failures pass."""

import re
from dataclasses import replace
from typing import ClassVar, TypeVar

from pydantic import TypeAdapter, ValidationError

from automations import Context, OutcomeUnknown, PermanentError, TemporaryError, values
from automations.conf import config
from automations.errors import Denied, FailedAfterEffect, Invalid
from automations.net import http
from automations.net.urls import parse_target
from automations.references.secrets import Revealed, Secrets
from automations.values import Json

Shape = TypeVar("Shape")

# For a rate limit that does not say when it ends.
USUAL_WAIT_SECONDS = 60

_ONE_WORD = re.compile(r"[!-~]+")


class Service:
    """One step's calls to the API at `base`. A subclass says how its service reports failure."""

    name: ClassVar[str]
    changing: ClassVar[tuple[str, ...]] = http.CHANGING  # the methods that change something there

    def __init__(self, ctx: Context, base: str) -> None:
        self.ctx, self.base = ctx, base
        self.home: str | None = base  # where a secret that lists no hosts may go
        self.seconds = config().http_seconds
        self.headers: dict[str, str] = {}
        self._carried = Secrets(self._for_this_service)

    def secret(self, name: str) -> str:
        value = self._carried.get(name).strip()
        if not _ONE_WORD.fullmatch(value):
            raise PermanentError(f'The secret "{name}" holds a character that no {self.name} credential has.')
        return value

    def _for_this_service(self, name: str) -> Revealed:
        self.ctx.secret(name)
        secret = self.ctx.scope.secrets.used[name]
        if secret.hosts or not self.home:
            return secret
        return replace(secret, hosts=(parse_target(self.home).netloc,))

    def conceal(self, value: str) -> None:
        self.ctx.conceal(value)
        self._carried.conceal(value)

    def call(self, method: str, path: str, body: Json = None, *, safe_for: float = 0) -> http.Response:
        """`safe_for` is for how many seconds the service drops a repeat of this call."""
        try:
            response = self.send(method, self.base + path, body)
            self.check(response)
        except OutcomeUnknown as error:
            error.safe_for = safe_for
            raise
        return response

    def send(self, method: str, url: str, body: Json = None) -> http.Response:
        # A paging link or a redirect could point anywhere, even at another host that the secret lists.
        if not url.startswith(f"{self.base}/"):
            raise Denied(f"{self.name} points to an address outside its API, which is not followed.")
        headers = self.headers if body is None else self.headers | {"content-type": "application/json; charset=utf-8"}
        content = None if body is None else values.encode(body).encode()
        changes = method in self.changing
        self.ctx.changes |= changes
        return http.request(method, url, headers, content, self.seconds, self._carried, follow=False, changes=changes)

    def check(self, response: http.Response) -> None:
        if (seconds := self.wait(response)) is not None:
            seconds = max(seconds, response.retry_after())
            raise TemporaryError(response.failure(), retry_after=seconds or USUAL_WAIT_SECONDS)
        response.raise_for_status()
        if response.status >= 300:
            raise PermanentError(response.failure())

    def wait(self, response: http.Response) -> float | None:
        """If the service says to come back later, in how many seconds, or 0 if only Retry-After may tell."""
        return 0 if response.status == 429 else None

    def until_reset(self, response: http.Response, limit: str) -> float:
        """The seconds until the limit whose headers start with `limit` is lifted, if it is used up."""
        reset = response.headers.get(f"{limit}-reset", "")
        if response.headers.get(f"{limit}-remaining", "0") != "0" or not reset.isdecimal():
            return 0
        return max(float(reset) - self.ctx.now().timestamp(), 1)

    def read(self, shape: type[Shape], response: http.Response, *path: str) -> Shape:
        return self.convert(shape, field(response, *path), response)

    def convert(self, shape: type[Shape], part: Json, response: http.Response) -> Shape:
        try:
            return TypeAdapter(shape).validate_python(part)
        except ValidationError:
            # Not tried again, as the call has probably had its effect.
            failure = FailedAfterEffect if response.changes else PermanentError
            raise failure(f"{self.name}'s answer is not of the expected form. {response.failure()}") from None

    def check_length(self, what: str, length: int, most: int) -> None:
        if length > most:
            raise PermanentError(f"{what} counts as {length:,} characters, and {self.name} takes at most {most:,}.")


def field(response: http.Response, *path: str) -> Json:
    """A part of a JSON answer, or None: a proxy's error page is no JSON."""
    try:
        value = values.parse(response.body, config(), "the answer")
    except Invalid:
        return None
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def seconds_in(response: http.Response, *path: str) -> float:
    value = field(response, *path)
    return value if isinstance(value, int | float) else 0


def given(**fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}
