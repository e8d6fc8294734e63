"""The functions that a reference can call. One whose first parameter is `scope` is given it."""

from collections.abc import Callable

from automations import values
from automations.errors import Invalid
from automations.references import arithmetic
from automations.references.compare import BINARY, as_number
from automations.references.scope import MISSING, KeyOfEmptyList, Scope, ask
from automations.values import Json, describe, to_text

_WORDS = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off", ""], False)


def _length(value: Json) -> int:
    if not isinstance(value, str | list | dict):
        raise Invalid(f"Expected text, a list or an object, got {describe(value)}.")
    return len(value)


def _to_bool(value: Json) -> bool:
    if not isinstance(value, str):
        return bool(value)
    word = value.strip().lower()
    if word not in _WORDS and as_number(word) is None:
        raise Invalid(f"Cannot read {describe(value)} as true or false.")
    return _WORDS.get(word, bool(as_number(word)))


def _check_length(scope: Scope, length: int) -> None:
    scope.limits.check("max_output_bytes", length, "The size of the text")


def _json(scope: Scope, value: Json) -> str:
    # Each call can double the quotes and backslashes of the one before.
    text = values.encode(value)
    scope.limits.check("max_run_bytes", len(text), "The size of the text")
    return text


def _replace(scope: Scope, old: Json, new: Json, value: Json) -> str:
    old, new, text = to_text(old), to_text(new), to_text(value)
    _check_length(scope, len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _split(scope: Scope, separator: Json, value: Json) -> list[str]:
    separator, text = to_text(separator), to_text(value)
    # Each piece gains two quotes and a comma, so splitting a list's text again and again would multiply it.
    cuts = text.count(separator)
    scope.limits.check("max_output_bytes", len(text) + cuts * (3 - len(separator)), "The size of the list")
    return text.split(separator) if separator and text else list(text)


def _join(scope: Scope, separator: Json, items: Json) -> str:
    if not isinstance(items, list):
        raise Invalid(f"Expected a list, got {describe(items)}.")
    glue, texts = to_text(separator), [to_text(item) for item in items]
    _check_length(scope, sum(map(len, texts)) + len(glue) * (len(texts) - 1))
    return glue.join(texts)


def _index(scope: Scope, collection: Json, key: Json) -> Json:
    found = ask(collection, to_text(key))
    if found is MISSING:
        scope.log(f"index found nothing under {describe(key)}, so it reads as null.")
        return None
    return found


def _has_key(value: Json, key: Json) -> bool:
    return bool(value) and isinstance(value, dict | list) and ask(value, to_text(key)) is not MISSING


def _default(fallback: Callable[[], Json], given: Callable[[], Json]) -> Json:
    try:
        value = given()
    except KeyOfEmptyList:
        value = None
    return fallback() if value is None or value == "" else value


# These are given a function for each argument, and call only those that they need.
LAZY: dict[str, Callable[..., Json]] = {
    "default": _default,
    "and": lambda first, second, *more: all(each() for each in (first, second, *more)),
    "or": lambda first, second, *more: any(each() for each in (first, second, *more)),
}
FUNCTIONS: dict[str, Callable[..., Json]] = {
    **LAZY,
    "upper": lambda text: to_text(text).upper(),
    "lower": lambda text: to_text(text).lower(),
    "trim": lambda text: to_text(text).strip(),
    "len": _length,
    "json": _json,
    "jsonParse": lambda scope, text: values.parse(to_text(text), scope.limits, "the text"),
    "toString": to_text,
    "toInt": lambda value: int(arithmetic.number(value)),
    "toFloat": lambda value: arithmetic.to_float(arithmetic.number(value)),
    "toBool": _to_bool,
    "now": lambda scope: values.copy(scope.began or scope.now()),
    "replace": _replace,
    "split": _split,
    "join": _join,
    "index": _index,
    "hasKey": _has_key,
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "div": arithmetic.divide,
    "eq": BINARY["eq"],
    "ne": BINARY["neq"],
    "lt": BINARY["lt"],
    "le": BINARY["lte"],
    "gt": BINARY["gt"],
    "ge": BINARY["gte"],
    "not": lambda value: not value,
    "raw": lambda value: value,
}
