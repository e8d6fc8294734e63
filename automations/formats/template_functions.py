"""Operators, filters and tests for templates, which treat numeric text and null as the rest of a flow does."""

import operator
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import minijinja

from automations import values
from automations.errors import Invalid
from automations.formats import ordering
from automations.references import arithmetic
from automations.references.compare import as_number, contains, empty, equal, identity
from automations.values import Json

_ABSENT = object()
_NUMBERS = (int, float, bool)
_CODE = re.compile(r"0\d")  # such as an area code or a month
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[[Json, Json], Json]] = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "//": lambda left, right: _number(left) // _divisor(right),
    "%": lambda left, right: _number(left) % _divisor(right),
}


def _holds(sign: str, left: Json, right: Json) -> bool:
    if sign in _ORDERS and type(left) in _NUMBERS and type(right) in _NUMBERS:
        return bool(_ORDERS[sign](left, right))
    if sign in ("==", "!="):
        return (left == right or equal(left, right)) == (sign == "==")
    if sign in ("in", "not in"):
        return _is_in(left, right) == (sign == "in")
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):  # as in (year, month) > (2030, 6)
        unequal = (pair for pair in zip(left, right, strict=False) if _holds("!=", *pair))
        return _holds(sign, *next(unequal, (len(left), len(right))))
    # An optional amount is neither above nor below anything.
    return not empty(left) and not empty(right) and bool(_ORDERS[sign](*ordering.comparable(left, right)))


def _is_in(part: Json, whole: Json) -> bool:
    if whole is None or isinstance(whole, str):
        return whole is not None and part is not None and contains(whole, part)
    return part in whole or (as_number(part) is not None and contains(whole, part))


def _compare(*chain: Json) -> bool:
    """`chain` is operands with the signs between them."""
    return all(map(_holds, chain[1::2], chain[::2], chain[2::2]))


def _calculate(state: Any, result: Json, *chain: Json, means_text: bool = False) -> Json:
    for sign, right in zip(chain[::2], chain[1::2], strict=True):
        left = int(result) if isinstance(result, bool) else result
        right = int(right) if isinstance(right, bool) else right
        if sign == "+" and isinstance(left, list | tuple) and isinstance(right, list | tuple):
            result = [*left, *right]
        elif sign == "+" and _joins(left, right, means_text):
            is_markup = state.auto_escape and (hasattr(left, "__html__") or hasattr(right, "__html__"))
            result = (
                minijinja.safe(f"{minijinja.escape(left)}{minijinja.escape(right)}") if is_markup else f"{left}{right}"
            )
        elif sign == "*" and _repeats(left, right, means_text):
            is_markup = hasattr(left, "__html__") or hasattr(right, "__html__")
            result = minijinja.safe(str(left * right)) if is_markup else left * right
        else:
            result = _number(_ARITHMETIC[sign](left, right))
    return result


def _joins(left: Json, right: Json, means_text: bool) -> bool:
    if not isinstance(left, str) or not isinstance(right, str):
        return False
    if means_text or not all(as_number(each) is not None or ordering.is_local_number(each) for each in (left, right)):
        return True
    if _CODE.match(left) or _CODE.match(right):
        raise Invalid(f'"{left}" + "{right}" may join or add them. Write ~ to join, or |int after each to add.')
    return False  # two amounts are added, or fail if one is written as "1,200.00"


def _repeats(left: Json, right: Json, means_text: bool) -> bool:
    what, times = (right, left) if isinstance(left, int) else (left, right)
    if isinstance(what, str):  # but never an amount such as "1,200.00"
        return isinstance(times, int) and (means_text or not any(map(str.isdigit, what)))
    return isinstance(times, int) and isinstance(what, list)


def _number(value: Json) -> int | float:
    if isinstance(value, int | float):
        return value
    number = arithmetic.number(value)
    return number if isinstance(number, int) else arithmetic.to_float(number)


def _divisor(value: Json) -> int | float:
    if number := _number(value):
        return number
    raise Invalid("Cannot divide by zero.")


def _text(value: Json) -> Json:
    """The library would write null as "None"."""
    return values.to_text(value) if value is None or isinstance(value, bool) else value


def _texts(items: Json) -> Json:
    return [_text(each) for each in items] if isinstance(items, list) else items or []


def _default(value: Json, fallback: Json = "", boolean: bool = False) -> Json:
    return fallback if value is None or (boolean and not value) else value


def _column(items: Iterable[Json] | None, attribute: str | int | None, is_needed: bool = True) -> list[Json]:
    found = list(items or ())
    for part in str(attribute).strip().split(".") if attribute is not None else ():
        found = [_child(each, part) for each in found]
    if is_needed and found and all(each is _ABSENT for each in found):
        raise Invalid(f'No element has "{attribute}".')
    return [None if each is _ABSENT else each for each in found]


def _child(parent: Json, part: str) -> Json:
    if isinstance(parent, dict):
        return parent.get(part, _ABSENT)
    if isinstance(parent, _Group) and part in ("grouper", "list"):
        return getattr(parent, part)
    return (
        parent[int(part)]
        if isinstance(parent, list | tuple) and part.isdigit() and int(part) < len(parent)
        else _ABSENT
    )


def _sum(items: Iterable[Json] | None, attribute: str | None = None, start: Json = 0) -> Json:
    found = [each for each in _column(items, attribute) if not empty(each)]
    if isinstance(start, list):
        return [part for each in (start, *found) for part in each]
    return _number(arithmetic.total([start, *(int(each) if isinstance(each, bool) else each for each in found)]))


def _extreme(
    items: Iterable[Json] | None, case_sensitive: bool = False, attribute: str | None = None, *, greatest: bool
) -> Json:
    listed = list(items or ())
    column = _column(listed, attribute)
    if case_sensitive and all(isinstance(each, str) for each in column):
        found = (max if greatest else min)(column, default=None)
    else:
        found = ordering.extreme(column, greatest)
    return None if found is None else listed[column.index(found)]


def _sort(
    items: Iterable[Json] | None, reverse: bool = False, case_sensitive: bool = False, attribute: str | None = None
) -> list[Json]:
    listed = list(items or ())
    for path in reversed(str(attribute).split(",")) if attribute is not None else [None]:
        column = _column(listed, path, is_needed=False)
        # Pairs, as `items` gives them, are sorted by each of their parts.
        if column and all(isinstance(each, list | tuple) for each in column):
            prefix = "" if path is None else f"{path}."
            # Later parts only settle ties, and may be objects, which have no order.
            width = 1 if len({repr(each[:1]) for each in column}) == len(column) else max(map(len, column))
            parts = ",".join(f"{prefix}{index}" for index in range(min(width, max(map(len, column)))))
            listed = _sort(listed, reverse, case_sensitive, parts) if parts else listed
            continue
        if case_sensitive and all(isinstance(each, str) for each in column):
            order = sorted(range(len(column)), key=column.__getitem__, reverse=reverse)
        else:
            order = ordering.sorted_indexes(column, reverse)
        listed = [listed[index] for index in order]
    return listed


class _Group(list[Json]):
    """A pair that also has names. The library's own loses them on its way through our filters."""

    def __init__(self, grouper: Json) -> None:
        self.grouper, self.list = grouper, list[Json]()
        super().__init__((grouper, self.list))


def _groupby(
    items: Iterable[Json] | None, attribute: str | int, default: Json = None, case_sensitive: bool = False
) -> list[Json]:
    listed, groups = list(items or ()), dict[str, _Group]()
    for item, key in zip(listed, _column(listed, attribute, is_needed=default is None), strict=True):
        key = default if key is None else key
        name = identity(key) if case_sensitive else identity(key).casefold()
        groups.setdefault(name, _Group(key)).list.append(item)
    return _sort(groups.values(), case_sensitive=case_sensitive, attribute="0")


GLOBALS = {
    "_compare": _compare,
    "_calculate": minijinja.pass_state(partial(_calculate)),
    "_combine": minijinja.pass_state(partial(_calculate, means_text=True)),
}
FILTERS: dict[str, Callable[..., Any]] = {
    "_text": _text,
    "_texts": _texts,
    "_number": _number,
    "default": _default,
    "d": _default,
    "sum": _sum,
    "min": partial(_extreme, greatest=False),
    "max": partial(_extreme, greatest=True),
    "sort": _sort,
    "groupby": _groupby,
}
_TEST_NAMES = {
    "==": ("eq", "equalto"),
    "!=": ("ne",),
    "<": ("lt", "lessthan"),
    "<=": ("le",),
    ">": ("gt", "greaterthan"),
    ">=": ("ge",),
    "in": (),
}
TESTS = {name: partial(_holds, sign) for sign, names in _TEST_NAMES.items() for name in (sign, *names)}
