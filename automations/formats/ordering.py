"""The order of values, for sorting and for min and max, in nodes and in templates."""

import re
import unicodedata
from collections import Counter
from typing import Any, NoReturn

from automations.errors import Invalid
from automations.references.compare import as_number, as_time, empty
from automations.values import Json, describe

_NUMBER, _TIME, _TEXT, _TRUTH = range(4)
_Key = tuple[int, Any]
_SIGNS = r"[\s$€£¥₹%()+\u2212-]{0,4}"
_CURRENCY = r"(EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|R\$|kr\.?|zł|Kč)?"
# Numbers and dates in a local spelling, but no phone numbers or IP addresses. Their order as text is not their order.
_LOCAL_NUMBER = re.compile(
    rf"(?!\+?\d+( \d+)+$|\d+(\.\d+){{3}}$){_CURRENCY}{_SIGNS}"
    rf"(\d{{1,3}}([,.'\u2019\s]\d{{2,3}}){{0,5}}[,.'\u2019\s]\d{{3}}|\d{{1,30}})([.,]\d{{1,30}})?{_SIGNS}{_CURRENCY}"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_LOCAL_DATE = re.compile(
    rf"([a-z]{{3,9}}, )?(\d\d?[./-]\d\d?[./-]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d?\.?[ -]{_MONTH}[ -]\d\d(\d\d)?"
    rf"|{_MONTH} \d\d?, \d{{4}})(,? \d\d?:.{{2,16}})?",
    re.IGNORECASE,
)
_EARLY_HOUR = re.compile(r"\d:\d\d(:\d\d)?")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart into a letter and an accent.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "þ": "th"}
)


def sorted_indexes(found: list[Json], descending: bool = False) -> list[int]:
    """Empty values come last in both directions, and before them any text among mostly numbers or times."""
    keys = {index: _key(value) for index, value in enumerate(found) if not empty(value)}
    kinds = Counter(kind for kind, _ in keys.values())
    has_placeholders = len(kinds) == 2 and 0 < 2 * kinds[_TEXT] < len(keys)
    if len(kinds) > 1 and not has_placeholders and not all(isinstance(found[index], str) for index in keys):
        _refuse_mixture(found, keys)
    _refuse_local(found, keys)
    order = sorted(keys, key=keys.__getitem__, reverse=descending)
    if len(kinds) > 1 and 2 * kinds[_TEXT] <= len(keys):
        order.sort(key=lambda index: keys[index][0] == _TEXT)
    return order + [index for index in range(len(found)) if index not in keys]


def extreme(found: list[Json], greatest: bool) -> Json:
    """The least or greatest of those that are not empty. One odd value fails it, as it fails a sum."""
    keys = {index: _key(value) for index, value in enumerate(found) if not empty(value)}
    if len({kind for kind, _ in keys.values()}) > 1:
        _refuse_mixture(found, keys)
    _refuse_local(found, keys)
    return found[(max if greatest else min)(keys, key=keys.__getitem__)] if keys else None


def comparable(left: Json, right: Json) -> tuple[_Key, _Key]:
    """Two values that are not empty, in a form that `<` orders."""
    keys = {0: _key(left), 1: _key(right)}
    if keys[0][0] != keys[1][0]:
        if all(as_time(each) or (isinstance(each, str) and _YEAR_OR_MONTH.fullmatch(each)) for each in (left, right)):
            return (_TEXT, left), (_TEXT, right)  # as in day >= "2030-01"
        _refuse_mixture([left, right], keys)
    if keys[0][0] == _TEXT:
        _refuse_local([left, right], keys)
    return keys[0], keys[1]


def is_local_number(text: str) -> bool:
    return bool(_LOCAL_NUMBER.fullmatch(text))


def _key(value: Json) -> _Key:
    if (number := as_number(value)) is not None:
        return _NUMBER, number
    if time := as_time(value):
        return _TIME, time
    if isinstance(value, str):
        return _TEXT, _alphabetical(f"0{value}" if _EARLY_HOUR.fullmatch(value) else value)
    if isinstance(value, bool):
        return _TRUTH, value
    raise Invalid(f"To be ordered, the values must all be numbers, all times or all text. One is {describe(value)}.")


def _alphabetical(text: str) -> tuple[str, str, str]:
    """By letter, then by accent, then by case. It uses no locale, so every worker gives the same order."""
    if text.isascii():
        lower = text.lower()
        return lower, lower, text
    lower = unicodedata.normalize("NFKD", text.casefold()).replace("и\u0306", "й")  # a letter in its own right
    return _ACCENTS.sub("", lower).translate(_PLAIN), lower, text


def _refuse_mixture(found: list[Json], keys: dict[int, _Key]) -> NoReturn:
    examples = {kind: found[index] for index, (kind, _) in reversed(keys.items())}
    one, other, *_ = (describe(examples[kind]) for kind in sorted(examples))
    raise Invalid(f"To be ordered, the values must all be numbers, all times or all text. Got {one} and {other}.")


def _refuse_local(found: list[Json], keys: dict[int, _Key]) -> None:
    texts = [found[index] for index, (kind, _) in keys.items() if kind == _TEXT]
    for pattern, remedy in ((_LOCAL_NUMBER, "a number as 1200.50"), (_LOCAL_DATE, "a date as 2030-01-31")):
        local = list(filter(pattern.fullmatch, texts))
        if local and 2 * (len(texts) - len(local)) < len(keys):
            raise Invalid(f"Cannot order {describe(local[0])}. Write {remedy} first.")
