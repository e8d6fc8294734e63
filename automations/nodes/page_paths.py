"""Paths into a page of an API. One that cannot be followed must never be taken for the end of the pages."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from automations import PermanentError, values
from automations.references.scope import MISSING
from automations.values import Json

_STEP = re.compile(r"""\[\s*(?:"([^"]*)"|'([^']*)'|(-?[0-9]+))\s*\]|\.?([^.\[]+)""")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MOST_LOOKED_AT = 1_000
# What APIs call the way to their next page, without case or punctuation.
_NEXT_NAMES = re.compile(
    r"next(page|records)?(link|ur[il]|href|cursor|token|offset|after)?|odatanextlink|hasmore|hasnextpage"
)


def steps(path: str) -> list[str]:
    found = list(_STEP.finditer(path))
    if "{{" in path or "".join(each[0] for each in found) != path:
        raise ValueError(f'"{path}" is not a path. Write it like data.links.next, links[0].href or ["a.b"].')
    return [each[each.lastindex or 0] for each in found]


def find(body: Json, path: str) -> Json:
    """The value, or MISSING if a key or an element on the way is absent."""
    value, left = body, steps(path)
    while left and value is not None and value is not MISSING:
        if isinstance(value, dict):
            # A key may hold dots itself, as @odata.nextLink does.
            taken = next((count for count in range(1, len(left) + 1) if ".".join(left[:count]) in value), 1)
            value, left = value.get(".".join(left[:taken]), MISSING), left[taken:]
        elif isinstance(value, list) and _INDEX.fullmatch(left[0]):
            index, left = int(left[0]), left[1:]
            value = value[index] if -len(value) <= index < len(value) else MISSING
        elif value in ([], "", False):  # how PHP and others write an object that is empty
            return None
        else:
            raise PermanentError(f'"{path}" asks "{left[0]}" of {values.describe(value)}.')
    return value


def has(body: dict[str, Json], name: str) -> bool:
    key, _, rest = name.partition(".")
    return name in body or (isinstance(inner := body.get(key), dict) and has(inner, rest))


def with_value(body: Json, name: str, value: Json) -> dict[str, Json]:
    """A copy of a request's body. Dots in `name` lead inward."""
    if not isinstance(body := {} if body is None else body, dict):
        raise PermanentError(f'"{name}" cannot be set in {values.describe(body)}. Check parameter.')
    key, dot, rest = name.partition(".")
    return body | ({key: with_value(body.get(key), rest, value)} if dot and name not in body else {name: value})


def likely_next(body: Json, path: str = "") -> str | None:
    """The path that was probably meant, if the page names a next one in some other place than `path`."""
    wanted = _plain(steps(path)[-1]) if path else ""
    for place, value in islice(_leaves(body, ()), _MOST_LOOKED_AT):
        name = _plain(place[-1])
        is_usual = _NEXT_NAMES.fullmatch(name) or _NEXT_NAMES.fullmatch(_plain("".join(place[-2:])))  # next.href
        if value and (is_usual or (wanted and get_close_matches(wanted, [name], cutoff=0.85))):
            return ".".join(place)
    return None


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def _leaves(value: Json, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*place, key))
    elif place and not isinstance(value, list):
        yield place, value
