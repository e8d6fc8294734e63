"""How values compare, for conditions, switches and the functions alike."""

import json
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from automations.errors import Invalid
from automations.values import Json, describe, to_text

# Bounded, so that no text can ask for a number with a billion digits.
_NUMERIC = re.compile(r"[+-]?(?:[0-9]{1,1000}(?:\.[0-9]{0,1000})?|\.[0-9]{1,1000})(?:[eE][+-]?[0-9]{1,3})?")


def as_number(value: Json) -> int | Decimal | None:
    """The exact number that a value stands for, if any."""
    if type(value) is int:
        return value
    if type(value) is float:
        return Decimal(repr(value))
    if isinstance(value, str) and _NUMERIC.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else Decimal(value)
    return None


def as_time(value: Json) -> datetime | None:
    # Python would also read the number 20270102 as a date.
    if not isinstance(value, str) or value[4:5] != "-":
        return None
    try:
        time = datetime.fromisoformat(value)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def equal(left: Json, right: Json) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if type(left) is type(right):
        return bool(left == right)
    number = as_number(left)
    return number is not None and number == as_number(right)


def identity(value: Json) -> str:
    """The same for 7 and "7", and whatever the order of keys."""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def empty(value: Json) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def contains(whole: Json, part: Json) -> bool:
    if isinstance(whole, list):
        return any(equal(each, part) for each in whole)
    if isinstance(whole, dict):
        return _text(part) in whole
    return _text(part) in _text(whole)


def _text(value: Json) -> str:
    # Null would read as "", which every text contains: a misspelt path would pass the gate.
    if value is None or isinstance(value, dict | list):
        raise Invalid(f"Expected text to compare, got {describe(value)}.")
    return to_text(value)


def _ordering(test: Callable[[Any, Any], bool]) -> Callable[[Json, Json], bool]:
    def compare(left: Json, right: Json) -> bool:
        for read in (as_number, as_time):
            if (first := read(left)) is not None and (second := read(right)) is not None:
                return test(first, second)
        raise Invalid(f"Cannot order {describe(left)} and {describe(right)}: give two numbers or two ISO times.")

    return compare


BINARY: dict[str, Callable[[Json, Json], bool]] = {
    "eq": equal,
    "neq": lambda left, right: not equal(left, right),
    "gt": _ordering(operator.gt),
    "gte": _ordering(operator.ge),
    "lt": _ordering(operator.lt),
    "lte": _ordering(operator.le),
    "contains": contains,
    "starts_with": lambda left, right: _text(left).startswith(_text(right)),
    "ends_with": lambda left, right: _text(left).endswith(_text(right)),
    "in": lambda left, right: contains(right, left),
}
UNARY: dict[str, Callable[[Json], bool]] = {
    "empty": empty,
    "not_empty": lambda value: not empty(value),
    "truthy": bool,
}
