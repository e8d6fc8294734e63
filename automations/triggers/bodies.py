"""A request's body as a JSON value and files, in the forms in which senders really post it."""

import binascii
import codecs
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest
from multipart import MultipartError, MultipartParser, MultipartPart, parse_options_header

from automations import charsets, values
from automations.conf import config
from automations.errors import Invalid, TooLarge
from automations.net.packing import unpack
from automations.runs.files import NewFile, new_file
from automations.values import Json

FORM = "application/x-www-form-urlencoded"
MAX_PARTS = 1_000

_FILE_TYPE = re.compile(r"(image|audio|video|font)/.*|application/(octet-stream|pdf|zip|gzip|(x-)?protobuf)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_PIECE = re.compile(rb".{1,65536}[^%]*", re.DOTALL)  # it ends before a "%", and so cuts no escape
_PDF = b"%PDF-"
_TRANSFER_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": binascii.a2b_base64,
    "quoted-printable": binascii.a2b_qp,
}


class BodyTooLarge(TooLarge):
    pass


class Body(NamedTuple):
    value: Json
    files: list[NewFile]  # those that the value refers to


def read(request: HttpRequest, at_least: int = 0) -> bytes:
    """`at_least` raises the limit on the body as it is sent. The limit on unpacking it stays."""
    limit = max(config().max_body_bytes, at_least)
    length = request.headers.get("content-length", "")
    _check_size(int(length) if length.isdecimal() else 0, limit)
    # Django reads nothing of a body that comes in chunks, as it has no Content-Length.
    chunked = not length and "transfer-encoding" in request.headers
    raw: bytes = ((chunked and request.META.get("wsgi.input")) or request).read(limit + 1)
    _check_size(len(raw), limit)
    if encoding := request.headers.get("content-encoding"):
        raw = unpack(raw, encoding, config().max_body_bytes)
        _check_size(len(raw), config().max_body_bytes)
    return raw


def _check_size(size: int, limit: int, setting: str = "max_body_bytes", what: str = "the request body") -> None:
    if size > limit:
        raise BodyTooLarge(str(config().exceeded(setting, f"The size of {what}")))


def parse(request: HttpRequest, raw: bytes) -> Body:
    parameters, files = request.content_params or {}, list[NewFile]()
    kind, charset = request.content_type or "", parameters.get("charset", "")
    if kind == "multipart/form-data" and raw:
        value = _multipart(raw, parameters.get("boundary", ""), charset, files)
    elif charsets.is_json(kind):
        value = parse_json(_text(raw, kind, charset) if charset and not charset.lower().startswith("utf") else raw)
    elif _is_file(raw, kind, charset):
        value = _file(raw, _named(request.headers.get("content-disposition", "")), kind, files)
    else:
        value = _textual(raw, kind, charset)
    _check_size(
        sum(len(file.content) for file in files), config().max_run_file_bytes, "max_run_file_bytes", "the files"
    )
    return Body(value, files)


def _textual(raw: bytes, kind: str, charset: str) -> Json:
    text = _text(raw, kind, charset)
    # `curl -d` labels everything as a form, and some senders label nothing.
    first = text.lstrip()[:1]
    if kind in (FORM, "") and first in ("{", "["):
        try:
            return parse_json(text)
        except Invalid:
            if kind == FORM:
                raise
    if kind == FORM and first != "<":
        return parse_form(raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n"), charset)
    return text if text or kind else {}


def parse_json(source: bytes | str) -> Json:
    is_empty = not (source.removeprefix(codecs.BOM_UTF8) if isinstance(source, bytes) else source).strip()
    return {} if is_empty else values.parse(source, config(), "the request body")


def parse_form(raw: bytes, charset: str = "") -> dict[str, Json]:
    pairs = (field.partition(b"=") for field in raw.split(b"&") if field)
    fields = [(_unquoted(name), _unquoted(value)) for name, _, value in pairs]
    if not charset and any(_utf8(part) is None for field in fields for part in field):
        # Such a form may name its charset in a field, as HTML provides for.
        charset = next((value.decode("latin-1") for name, value in fields if name in (b"_charset_", b"charset")), "")
    charset = values.charset(charset or "utf-8")
    try:
        return values.gather((name.decode(charset), value.decode(charset)) for name, value in fields)
    except UnicodeError:
        raise Invalid(f"A field is not valid {charset}. Name its charset in Content-Type.") from None


def _unquoted(field: bytes) -> bytes:
    """In pieces, as urllib can take thirty times a field's size in memory."""
    field = field.replace(b"+", b" ")
    return b"".join(unquote_to_bytes(piece[0]) for piece in _PIECE.finditer(field)) if b"%" in field else field


def _is_file(raw: bytes, kind: str, charset: str) -> bool:
    if raw.startswith(_PDF) or _FILE_TYPE.fullmatch(kind):
        return bool(raw)
    if charset or raw.startswith(_MARKS):
        return False
    if kind.startswith("text/") or kind.endswith(("/xml", "+xml")) or raw.startswith(b"<?xml"):
        return bool(_CONTROL.search(raw)) and _utf8(raw) is None
    # Where nothing says that the bytes are text, a guess at their charset could spoil them.
    return bool(_CONTROL.search(raw)) or (kind != FORM and _utf8(raw) is None)


def _utf8(raw: bytes) -> str | None:
    with suppress(UnicodeError):
        return raw.decode("utf-8-sig")
    return None


def _text(raw: bytes, kind: str, charset: str) -> str:
    text = charsets.decode(raw, f"{kind}; charset={charset}" if charset else kind)
    if charsets.has_lost_bytes(text, raw):
        raise Invalid("The request body is not text in the charset that it names. Name the right one in Content-Type.")
    return text


def _named(disposition: str) -> str:
    """The file's name in a Content-Disposition header, whose bytes a server hands over as Latin-1."""
    header = Message()
    header["content-disposition"] = charsets.decode(disposition.encode("latin-1", "replace"))
    with suppress(LookupError, ValueError):
        return values.storable(header.get_filename(""))
    return ""


def _file(content: bytes, name: str, kind: str, files: list[NewFile]) -> Json:
    _check_size(len(content), config().max_file_bytes, "max_file_bytes", "a file")
    if kind in (FORM, ""):
        kind = "application/pdf" if content.startswith(_PDF) else ""
    files.append(new_file(content, name or f"file{mimetypes.guess_extension(kind) or ''}", kind))
    return files[-1].reference.model_dump(mode="json")


def _multipart(raw: bytes, boundary: str, charset: str, files: list[NewFile]) -> dict[str, Json]:
    if not boundary:
        raise Invalid("The form's Content-Type names no boundary.")
    try:
        parts = MultipartParser(
            BytesIO(raw), boundary, part_limit=MAX_PARTS, spool_limit=len(raw), memory_limit=len(raw)
        )
        return values.gather((part.name, _part(part, charset, files)) for part in parts)
    except (MultipartError, UnicodeError) as error:
        raise Invalid(f"Cannot read the form: {error}.") from None


def _part(part: MultipartPart, form_charset: str, files: list[NewFile]) -> Json:
    kind, parameters = parse_options_header(part.headers.get("content-type", ""))
    if part.filename == "" and not part.size:  # a browser's file field in which nothing was chosen
        return None
    charset = parameters.get("charset", form_charset)
    content = _part_content(part)
    if part.filename is None and not _is_file(content, kind or "text/plain", charset):
        return _text(content, kind, charset)
    return _file(content, part.filename or "", kind, files)


def _part_content(part: MultipartPart) -> bytes:
    """Senders that build a form with a mail library encode its parts as in a mail."""
    encoding = part.headers.get("content-transfer-encoding", "").strip().lower()
    try:
        return _TRANSFER_DECODERS.get(encoding, bytes)(part.raw)
    except binascii.Error as error:
        raise Invalid(f"Cannot read the form: a part is not {encoding} ({error}).") from None
