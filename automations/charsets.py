"""Bytes from outside as text, read as a browser reads them."""

import re
from contextlib import suppress

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, resolve_encoding

from automations import values
from automations.errors import Invalid

_LABEL = re.compile(r""";\s*charset=["']?([\w-]+)""", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<")
_LOST = "\ufffd"


def decode(body: bytes, content_type: str = "") -> str:
    """By the byte order mark, then the charset in `content_type`, then the one that a page or XML names itself."""
    charset = _labelled(content_type) or _unlabelled(body, media_type(content_type))
    if charset and not _is_for_browsers(charset):
        return body.decode(charset, "replace").removeprefix("\ufeff")
    return html_to_unicode(charset and f"; charset={charset}", body)[1]


def _labelled(content_type: str) -> str | None:
    if not (found := _LABEL.search(content_type)):
        return None
    with suppress(Invalid):  # Python knows some that browsers do not, such as cp850 and UTF-32
        return found[1] if _is_for_browsers(found[1]) else values.charset(found[1])
    return None


def _is_for_browsers(charset: str) -> bool:
    return resolve_encoding(charset) not in (None, "replacement")


def _unlabelled(body: bytes, kind: str) -> str | None:
    """UTF-8, or None if the body names its charset or that has to be guessed."""
    # Other text may just quote a page.
    is_markup = kind.endswith(("html", "xml")) or (not kind and _MARKUP.match(body))
    if is_markup and html_body_declared_encoding(body):
        return None
    if is_json(kind) or body.isascii():
        return "utf-8"
    # One character that was cut in two must not have all the others read in another charset.
    text = body.decode(errors="replace")
    lost, beyond_ascii = text.count(_LOST) - body.count(_LOST.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if lost * 4 <= beyond_ascii else None


def has_lost_bytes(text: str, body: bytes) -> bool:
    """Whether `decode` has replaced bytes that are not text in their charset."""
    return _LOST in text and _LOST.encode() not in body


def is_json(content_type: str) -> bool:
    return media_type(content_type).endswith(("/json", "+json"))


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()
