"""Calling other systems over HTTP."""

import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, charsets, values
from automations.conf import config
from automations.errors import Invalid, TooLarge
from automations.graph.fields import Number, Text, Url, Verbatim, as_list, one_of
from automations.graph.registry import RawSettings
from automations.net import http
from automations.net.oauth import OAuth2
from automations.nodes import uploads
from automations.nodes.auth import Auth, credentials
from automations.references.grammar import Call, split
from automations.runs.files import FileRef, read_file, save_file
from automations.triggers.bodies import FORM
from automations.triggers.http import Method
from automations.values import Json

_OPENING = re.compile(r"""\{\s*([\"'}]|\w+\s*:)|\[\s*[\"{\[]""")
_LIST = re.compile(r"\[[^\]]*\]")  # but not "[urgent] {{ $json.title }}"
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class BodySettings(BaseModel):
    model_config = one_of("json", "form", "text")

    json_body: Any = Field(default=None, alias="json", title="JSON")
    form: dict[str, Any] | None = None
    text: Text | None = None

    def body(self) -> tuple[bytes | None, dict[str, str]]:
        """The bytes, and the header that says what they are."""
        if "json_body" in self.model_fields_set:
            return values.encode(self.json_body).encode(), {"content-type": "application/json"}
        if self.form is not None:
            return _fields(self.form).encode(), {"content-type": FORM}
        if self.text is not None:
            return self.text.encode(), {"content-type": "text/plain; charset=utf-8"}
        return None, {}


class CallSettings(BodySettings):
    url: Url = Field(min_length=1, title="URL")
    method: Method = "GET"
    query: dict[str, Any] = {}
    headers: dict[str, Text] = {}
    auth: Annotated[Auth | None, Verbatim()] = None
    timeout_seconds: Number | None = Field(default=None, gt=0)


class RequestSettings(CallSettings):
    model_config = one_of("json", "form", "text", "file")

    file: FileRef | None = None
    save_as: Text | None = Field(default=None, description="Makes the answer's body a file with this name.")


class Answer(BaseModel):
    status: int
    headers: dict[str, str]
    body: Any
    cookies: dict[str, str] = {}


def one_body(settings: RawSettings) -> None:
    if len(settings.keys() & {"json", "form", "text", "file"}) > 1:
        raise ValueError("Give only one of json, form, text and file.")
    if isinstance(text := settings.get("json"), str) and _is_json_text(text):
        remedy = "Give the object or list itself, with references as its values, or use text with a Content-Type"
        raise ValueError(f"json is text that holds JSON, and would be sent in quotes. {remedy}.")


def _is_json_text(text: str) -> bool:
    with suppress(Invalid):  # which is reported as a bad reference
        match split(text.strip()):
            case [Call("json")]:
                return True
            case [str(start), *_]:
                return bool(_OPENING.match(start)) or (start[0] == "[" and bool(_LIST.fullmatch(text.strip())))
    return False


def checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not http.HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
            raise PermanentError(f'The header "{name}" holds a character that no header may.')
    # Python sends a header's characters as bytes, one for one.
    return {name.lower(): value.strip(" \t").encode().decode("latin-1") for name, value in headers.items()}


@automations.node("http.request", check=one_body, takes_secrets=True)
def request(ctx: Context, settings: RequestSettings) -> Answer:
    """Call a URL. A status of 400 or more fails the step."""
    if settings.file is None and "file" in settings.model_fields_set:  # an empty upload could overwrite a good one
        raise PermanentError("file is null, so there is nothing to send.")
    response = call(ctx, settings, "max_output_bytes" if settings.save_as is None else "max_file_bytes")
    with http.after_effect(ctx.changes):
        if settings.save_as is None:
            body = read_body(ctx, response)
        else:
            kind = response.headers.get("content-type", "").partition(";")[0]
            body = save_file(ctx, response.body, settings.save_as, kind)
    return Answer(status=response.status, headers=response.headers, body=body, cookies=response.cookies)


def call(ctx: Context, settings: CallSettings, limit: str = "max_output_bytes") -> http.Response:
    headers, query = credentials(ctx, settings.auth)
    response = _send(ctx, settings, limit, headers, query)
    if response.status == 401 and isinstance(settings.auth, OAuth2):  # the token ended before its time
        response = _send(ctx, settings, limit, *credentials(ctx, settings.auth, refused=headers["authorization"]))
    response.raise_for_status()
    return response


def _send(
    ctx: Context, settings: CallSettings, limit: str, auth: dict[str, str], auth_query: dict[str, str]
) -> http.Response:
    body, headers = _with_body(ctx, settings, checked_headers(settings.headers) | checked_headers(auth))
    if settings.method in http.CHANGING:
        headers.setdefault("idempotency-key", ctx.idempotency_key)
    url = settings.url.strip().partition("#")[0]
    if query := _fields(settings.query | auth_query):
        url += ("&" if "?" in url else "?") + query
    seconds = settings.timeout_seconds or config().http_seconds
    config().check("node_seconds", seconds, "timeout_seconds")
    # Paging only reads, even by POST.
    ctx.changes = isinstance(settings, RequestSettings) and settings.method in http.CHANGING
    return http.request(
        settings.method, url, headers, body, seconds, ctx.scope.secrets, limit=limit, changes=ctx.changes, log=ctx.log
    )


def _with_body(ctx: Context, settings: CallSettings, headers: dict[str, str]) -> tuple[bytes | None, dict[str, str]]:
    if isinstance(settings, RequestSettings) and settings.file:
        return read_file(ctx, settings.file), {"content-type": settings.file.type} | headers
    wants_parts = charsets.media_type(headers.get("content-type", "")) == uploads.MULTIPART
    if settings.form is not None and (wants_parts or uploads.has_file(settings.form)):
        upload, kind = uploads.encode(ctx, settings.form)
        return upload, headers | {"content-type": kind}  # ours, as it names the boundary
    body, label = settings.body()
    return body, label | headers


def _fields(fields: dict[str, Json]) -> str:
    """A list repeats its name."""
    if uploads.has_file(fields):
        raise PermanentError("A file can be sent only as a request's file, or in its form.")
    pairs = [(name, values.to_text(each)) for name, value in fields.items() for each in as_list(value)]
    return urlencode(pairs, quote_via=quote)


def read_body(ctx: Context, response: http.Response) -> Json:
    """The call has had its effect, so a body that is not what it claims must not fail the step."""
    text = response.text()
    if "\0" in text or charsets.has_lost_bytes(text, response.body):
        ctx.log("Part of the body is not text in its charset, and is replaced. To keep it whole, use save_as.")
    if not charsets.is_json(response.headers.get("content-type", "")):
        return text
    try:
        return values.parse(text, config(), "the body") if text.strip() else None
    except TooLarge:
        raise
    except Invalid as error:
        ctx.log(f"{error} It is kept as text.")
        return text
