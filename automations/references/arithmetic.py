"""Arithmetic that keeps integers whole and decimals exact."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal, Inexact, localcontext
from typing import Any

from automations.errors import Invalid
from automations.references.compare import as_number
from automations.values import Json, describe

MAX_DIGITS = 4_000
_TOO_WIDE = 10**MAX_DIGITS


def number(value: Json) -> int | Decimal:
    found = as_number(value)
    if found is None:
        raise Invalid(f"Expected a number, got {describe(value)}.")
    return found


def to_float(value: int | Decimal) -> float:
    try:
        if math.isfinite(result := float(value)):
            return result
    except OverflowError:
        pass
    raise Invalid("The number is too large.")


def _keeping_digits(exact: Decimal, *operands: Json) -> Json:
    """A JSON number if one can hold the result, else numeric text."""
    result = to_float(exact)
    # A float that fills all its digits, as a third does, was not exact to begin with.
    rounded = any(type(each) is float and len(Decimal(repr(each)).as_tuple().digits) > 15 for each in operands)
    return result if rounded or Decimal(repr(result)) == exact else f"{exact:f}"


def _exact(operation: Callable[[Any, Any], Any]) -> Callable[[Json, Json], Json]:
    def calculate(left: Json, right: Json) -> Json:
        first, second = number(left), number(right)
        if type(first) is int and type(second) is int:
            if abs(whole := operation(first, second)) >= _TOO_WIDE:
                raise Invalid(f"The number is over the limit of {MAX_DIGITS:,} digits.")
            return whole
        with localcontext(prec=MAX_DIGITS):
            exact = operation(first, second)
        return _keeping_digits(exact, left, right)

    return calculate


add, subtract, multiply = _exact(operator.add), _exact(operator.sub), _exact(operator.mul)


def total(values: list[Json]) -> Json:
    with localcontext(prec=MAX_DIGITS):
        exact = sum(map(number, values))
    return exact if isinstance(exact, int) else _keeping_digits(exact, *values)


def divide(left: Json, right: Json) -> Json:
    first, second = number(left), number(right)
    if not second:
        raise Invalid("Cannot divide by zero.")
    if type(first) is int and type(second) is int and first % second == 0:
        return first // second
    with localcontext(prec=MAX_DIGITS) as context:
        context.clear_flags()
        quotient = Decimal(first) / second
        return to_float(quotient) if context.flags[Inexact] else _keeping_digits(quotient, left, right)
