"""Bytes from outside as text, read as a browser reads them."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str = "") -> str:
    """By the byte order mark, then the charset in `content_type`, then the one that a page or XML names itself."""
    if is_json(content_type):  # a page inside one of its strings may name another charset
        content_type += "; charset=utf-8"
    return html_to_unicode(content_type, body)[1]


def has_lost_bytes(text: str, body: bytes) -> bool:
    """Whether `decode` has replaced bytes that are not text in their charset."""
    return "\ufffd" in text and "\ufffd".encode() not in body


def is_json(content_type: str) -> bool:
    return media_type(content_type).endswith(("/json", "+json"))


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()
