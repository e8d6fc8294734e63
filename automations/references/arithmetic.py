"""Arithmetic that keeps integers whole and decimals exact."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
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


def to_float(value: int | Decimal | Fraction) -> float:
    try:
        if math.isfinite(result := float(value)):
            return result
    except OverflowError:
        pass
    raise Invalid("The number is too large.")


def _exact(operation: Callable[[Any, Any], Any]) -> Callable[[Json, Json], Json]:
    def calculate(left: Json, right: Json) -> Json:
        first, second = number(left), number(right)
        if type(first) is int and type(second) is int:
            if abs(whole := operation(first, second)) >= _TOO_WIDE:
                raise Invalid(f"The number is over the limit of {MAX_DIGITS:,} digits.")
            return whole
        with localcontext(prec=MAX_DIGITS):
            exact = operation(first, second)
        result = to_float(exact)
        # An amount that came as text goes on as text, if a JSON number would lose its digits.
        if (isinstance(left, str) or isinstance(right, str)) and Decimal(repr(result)) != exact:
            return f"{exact:f}"
        return result

    return calculate


add, subtract, multiply = _exact(operator.add), _exact(operator.sub), _exact(operator.mul)


def divide(left: Json, right: Json) -> Json:
    first, second = number(left), number(right)
    if not second:
        raise Invalid("Cannot divide by zero.")
    quotient = Fraction(first) / Fraction(second)
    whole = type(first) is int and type(second) is int and quotient.denominator == 1
    return quotient.numerator if whole else to_float(quotient)
