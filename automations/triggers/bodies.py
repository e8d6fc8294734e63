"""A request's body as a JSON value, in the forms in which senders really post it."""

import base64
import codecs
import gzip
import zlib
from io import BytesIO
from urllib.parse import parse_qsl

from django.http import HttpRequest
from multipart import MultipartError, MultipartParser, MultipartPart, parse_options_header

from automations import values
from automations.conf import config
from automations.errors import Invalid, TooLarge
from automations.values import Json

FORM = "application/x-www-form-urlencoded"
MAX_PARTS = 1_000


class BodyTooLarge(TooLarge):
    pass


def read(request: HttpRequest) -> bytes:
    limit = config().max_body_bytes
    length = request.headers.get("content-length", "")
    _check_size(int(length) if length.isdecimal() else 0)
    # Django reads nothing of a body that comes in chunks, as it has no Content-Length.
    chunked = not length and "transfer-encoding" in request.headers
    raw: bytes = ((chunked and request.META.get("wsgi.input")) or request).read(limit + 1)
    _check_size(len(raw))
    encoding = request.headers.get("content-encoding", "").lower()
    if encoding == "gzip":
        try:
            raw = gzip.GzipFile(fileobj=BytesIO(raw)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise Invalid(f"Cannot unpack the request body: {error}.") from None
        _check_size(len(raw))
    elif encoding in ("br", "compress", "deflate", "zstd"):
        raise Invalid(f"Send the body as it is or with gzip, not with {encoding}.")
    return raw


def _check_size(size: int) -> None:
    if size > config().max_body_bytes:
        raise BodyTooLarge(str(config().exceeded("max_body_bytes", "The size of the request body")))


def parse(request: HttpRequest, raw: bytes) -> Json:
    parameters = request.content_params or {}
    kind, charset = request.content_type or "", values.charset(parameters.get("charset", "utf-8"))
    if kind == "multipart/form-data" and raw:
        return _multipart(raw, parameters.get("boundary", ""), charset)
    if kind.endswith(("/json", "+json")):
        return parse_json(raw if charset.lower().startswith("utf") else _text(raw, charset))
    text = _text(raw, charset)
    # `curl -d` labels everything as a form, and some senders label nothing.
    if kind in (FORM, "") and text.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(text)
        except Invalid:
            if kind == FORM:
                raise
    if kind == FORM:
        return parse_form(text.rstrip("\r\n"), charset)
    return text if text or kind else {}


def parse_json(source: bytes | str) -> Json:
    is_empty = not (source.removeprefix(codecs.BOM_UTF8) if isinstance(source, bytes) else source).strip()
    return {} if is_empty else values.parse(source, config(), "the request body")


def parse_form(text: str, charset: str = "utf-8") -> dict[str, Json]:
    try:
        return values.gather(parse_qsl(text, keep_blank_values=True, encoding=charset, errors="strict"))
    except UnicodeError:
        raise Invalid(f"A field is not valid {charset}. Name its charset in Content-Type.") from None


def _text(raw: bytes, charset: str) -> str:
    try:
        return raw.decode(charset).removeprefix("\ufeff")
    except ValueError:
        raise Invalid(f"The request body is not {charset} text. Name its charset in Content-Type.") from None


def _multipart(raw: bytes, boundary: str, charset: str) -> dict[str, Json]:
    if not boundary:
        raise Invalid("The form's Content-Type names no boundary.")
    try:
        parts = MultipartParser(
            BytesIO(raw), boundary, part_limit=MAX_PARTS, spool_limit=len(raw), memory_limit=len(raw)
        )
        return values.gather((part.name, _part(part, charset)) for part in parts)
    except (MultipartError, UnicodeError) as error:
        raise Invalid(f"Cannot read the form: {error}.") from None


def _part(part: MultipartPart, charset: str) -> Json:
    if part.filename is None:
        named = parse_options_header(part.headers.get("content-type", ""))[1].get("charset")
        return _text(part.raw, values.charset(named) if named else charset)
    content = base64.b64encode(part.raw).decode()
    return {"filename": part.filename, "content_type": part.content_type, "size": part.size, "base64": content}
