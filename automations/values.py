"""JSON in and out. Whatever is stored comes back equal: key order, wide integers and NUL included."""

import codecs
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

from pydantic_core import from_json, to_json

from automations.errors import Invalid
from automations.limits import Limits

Json: TypeAlias = Any

_NESTED = (dict, list)
_CHARSETS = re.compile(r"utf-(8|16|32)|ascii|iso|cp|mac|koi8|euc|gb|big5|shift_jis")


def encode(value: object) -> str:
    """Compact JSON. A Decimal, a time and a UUID become text, and a pydantic model an object."""
    try:
        return to_json(value).decode()
    except ValueError as error:
        raise Invalid(f"The value cannot be written as JSON: {error}") from None


def decode(text: str) -> Json:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"The value is not valid JSON: {error}") from None


def copy(value: Json) -> Json:
    return decode(encode(value))


def admit(value: object, limits: Limits, limit: str, what: str) -> tuple[str, Json]:
    """A Python value as JSON text and as it will read back, if it is within `limit` and not too deep."""
    text = encode(value)
    limits.check(limit, size(text), f"The size of {what}")
    value = decode(text)
    _check_depth(value, text, limits, what)
    return text, value


def parse(source: bytes | str, limits: Limits, what: str) -> Json:
    """JSON from outside: a file, a request or a response. Half a surrogate pair becomes U+FFFD."""
    try:
        value = json.loads(source)
    except RecursionError:
        raise limits.exceeded("max_depth", f"The nesting of {what}") from None
    except ValueError as error:
        raise Invalid(f"Cannot read {what} as JSON: {error}.") from None
    try:
        # Python reads NaN, 1e999 and half a surrogate pair, none of which can be stored.
        decode(text := encode(value))
    except Invalid:
        _check_depth(value, None, limits, what)
        return _with_whole_characters(value, what)
    _check_depth(value, text, limits, what)
    return value


def _with_whole_characters(value: Json, what: str) -> Json:
    """Senders that count in UTF-16 cut an emoji in two when they shorten a text."""
    units = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    try:
        return decode(units.decode("utf-16", "replace"))
    except Invalid:
        raise Invalid(f"Cannot read {what} as JSON: it holds NaN or an infinite number.") from None


def _check_depth(value: Json, text: str | None, limits: Limits, what: str) -> None:
    if text is not None and text.count("[") + text.count("{") <= limits.max_depth:
        return
    level = [value]
    for _ in range(limits.max_depth):
        level = [
            child
            for parent in level
            if isinstance(parent, _NESTED)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _NESTED)
        ]
        if not level:
            return
    raise limits.exceeded("max_depth", f"The nesting of {what}")


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def to_text(value: Json) -> str:
    """How a value reads inside other text."""
    if isinstance(value, str):
        return value
    return "" if value is None else encode(value)


def pretty(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def charset(name: str) -> str:
    """A charset that someone else named. Python has other codecs too, some of which take quadratic time."""
    with suppress(LookupError, ValueError):
        if _CHARSETS.match(known := codecs.lookup(name).name):
            return known
    raise Invalid(f"The charset {describe(storable(name))} is not known.")


def storable(text: str) -> str:
    """Text from an exception or a log call, which may hold what UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def describe(value: Json) -> str:
    """A value, briefly, for an error message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = encode(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def gather(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Form or query fields as an object, where a repeated name gives a list."""
    groups: dict[str, list[Json]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return {name: group[0] if len(group) == 1 else group for name, group in groups.items()}
