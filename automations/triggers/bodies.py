"""A request's body as a JSON value, in the forms in which senders really post it."""

import codecs
import gzip
import zlib
from io import BytesIO
from urllib.parse import parse_qsl

from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from automations import values
from automations.conf import config
from automations.errors import Invalid, TooLarge
from automations.values import Json

FORM = "application/x-www-form-urlencoded"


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
    kind, charset = request.content_type or "", (request.content_params or {}).get("charset", "utf-8")
    if kind == "multipart/form-data" and raw:
        return _multipart(request, raw, charset)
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
    except (ValueError, LookupError):
        raise Invalid(f"The request body is not {charset} text. Name its charset in Content-Type.") from None


class _NoFiles(FileUploadHandler):
    def new_file(self, field_name: str, *_: object, **__: object) -> None:
        raise Invalid(f'The field "{field_name}" is a file, and a webhook takes only text fields.')

    receive_data_chunk = file_complete = new_file  # type: ignore[assignment]


def _multipart(request: HttpRequest, raw: bytes, charset: str) -> dict[str, Json]:
    meta = {"CONTENT_TYPE": request.headers["content-type"], "CONTENT_LENGTH": len(raw)}
    try:
        fields, _ = MultiPartParser(meta, BytesIO(raw), [_NoFiles()], charset).parse()
    except (MultiPartParserError, SuspiciousOperation, LookupError) as error:
        raise Invalid(f"Cannot read the form: {error}") from None
    return values.gather((name, value) for name, group in fields.lists() for value in group)
