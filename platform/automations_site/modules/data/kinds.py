"""The types of field: how a value of each is stored, and how it sorts."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple

Type = Literal["text", "number", "boolean", "date", "time", "choice"]
Stored = str | bool

MOST_CHARACTERS = 20_000
WHOLE_DIGITS, DECIMALS = 30, 20


class Kind(NamedTuple):
    wanted: str
    read: Callable[[str], Stored]  # from any value, written as text
    # Text that sorts as the values do, since SQLite would round numbers and neither database knows a time in JSON.
    sortable: Callable[[Any], str] = str


def as_text(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError
    return str(value).lower() if isinstance(value, bool) else str(value)


def _text(text: str) -> str:
    if "\0" in text or len(text) > MOST_CHARACTERS:
        raise ValueError
    return text


def _number(text: str) -> str:
    number = Decimal(text)
    if not number.is_finite() or number.adjusted() >= WHOLE_DIGITS or int(number.as_tuple().exponent) < -DECIMALS:
        raise ValueError
    return f"{number:f}"


def _sortable_number(text: str) -> str:
    """Shifted to be whole and positive, and padded to one width."""
    digits = WHOLE_DIGITS + DECIMALS
    return str(int(Fraction(text) * 10**DECIMALS) + 10**digits).zfill(digits + 1)


def _boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError
    return text == "true"


def _time(text: str) -> str:
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat().replace("+00:00", "Z")


KINDS: dict[str, Kind] = {
    "text": Kind(f"text of up to {MOST_CHARACTERS:,} characters, without NUL", _text),
    "number": Kind(f"a number of up to {WHOLE_DIGITS} digits and {DECIMALS} decimals", _number, _sortable_number),
    "boolean": Kind("true or false", _boolean),
    "date": Kind("a date such as 2030-01-31", lambda text: date.fromisoformat(text).isoformat()),
    "time": Kind(
        "a time such as 2030-01-31T09:30:00Z",
        _time,
        lambda text: datetime.fromisoformat(text).isoformat(timespec="microseconds"),
    ),
    "choice": Kind("one of its choices", _text),
}
