"""Calling other systems over HTTP."""

import re
from email.message import Message
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.conf import config
from automations.errors import Invalid, TooLarge
from automations.graph.fields import Number, Text, Url
from automations.graph.registry import RawSettings
from automations.net import http
from automations.triggers.bodies import FORM
from automations.triggers.http import Method
from automations.values import Json

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class RequestSettings(BaseModel):
    url: Url = Field(min_length=1)
    method: Method = "GET"
    query: dict[str, Any] = {}
    headers: dict[str, Text] = {}
    json_body: Any = Field(default=None, alias="json")
    form: dict[str, Any] | None = None
    text: Text | None = None
    timeout_seconds: Number | None = Field(default=None, gt=0)


class Answer(BaseModel):
    status: int
    headers: dict[str, str]
    body: Any


def _one_body(settings: RawSettings) -> None:
    if len(settings.keys() & {"json", "form", "text"}) > 1:
        raise ValueError("Give only one of json, form and text.")


@automations.node("http.request", check=_one_body, takes_secrets=True)
def request(ctx: Context, settings: RequestSettings) -> Answer:
    """Call a URL. A status of 400 or more fails the step."""
    body, content_type = _body(settings)
    headers = {"content-type": content_type} if content_type else {}
    if settings.method in ("POST", "PATCH"):
        headers["idempotency-key"] = ctx.idempotency_key
    for name, value in settings.headers.items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
            raise PermanentError(f"The header {values.describe(name)} holds a character that no header may.")
        # Python sends a header's characters as bytes, one for one.
        headers[name.lower()] = value.strip().encode().decode("latin-1")

    url = settings.url.strip().partition("#")[0]
    if query := _fields(settings.query):
        url += ("&" if "?" in url else "?") + query
    seconds = settings.timeout_seconds or config().http_seconds
    if seconds > config().node_seconds:
        raise config().exceeded("node_seconds", "timeout_seconds")
    response = http.request(settings.method, url, headers, body, seconds)
    response.raise_for_status()
    return Answer(status=response.status, headers=response.headers, body=_read(ctx, response))


def _body(settings: RequestSettings) -> tuple[bytes | None, str | None]:
    if "json_body" in settings.model_fields_set:
        return values.encode(settings.json_body).encode(), "application/json"
    if settings.form is not None:
        return _fields(settings.form).encode(), FORM
    if settings.text is not None:
        return settings.text.encode(), "text/plain; charset=utf-8"
    return None, None


def _fields(fields: dict[str, Json]) -> str:
    """A list repeats its name."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    return urlencode([(name, values.to_text(each)) for name in lists for each in lists[name]], quote_via=quote)


def _read(ctx: Context, response: http.Response) -> Json:
    """The call has had its effect, so a body that is not what it claims must not fail the step."""
    label = Message()
    label["content-type"] = response.headers.get("content-type", "")
    charset = label.get_content_charset("utf-8")
    try:
        text = response.body.decode(charset)
    except (ValueError, LookupError):
        ctx.log(f"The body is not {charset} text. What could not be read is replaced.")
        text = response.body.decode(errors="replace")
    text = text.removeprefix("\ufeff")
    if not label.get_content_type().endswith(("/json", "+json")):
        return text
    try:
        return values.parse(text, config(), "the body") if text.strip() else None
    except TooLarge:
        raise
    except Invalid as error:
        ctx.log(f"{error} It is kept as text.")
        return text
