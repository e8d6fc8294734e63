"""What rewritten scripts call."""

import copy
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_flow_outside_: Callable[..., Any]  # answered by the worker
_flow_answers_: dict[str, list[Any]]  # from the worker, for the calls that earlier attempts could not make
_flow_unanswered_: dict[str, Any]  # for the worker, which then starts the script again
decode = json.loads
iterator = iter
class_of = type
part = slice


def dot(value: Any, name: str) -> Any:
    return value[name] if isinstance(value, dict) else getattr(value, name)


def any_case(headers: Any, name: str) -> Any:
    if isinstance(headers, dict) and name not in headers:
        for key in headers:
            if key.lower() == name.lower():
                return {name: headers[key]}
    return headers


def result(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise TypeError(f"The result must be JSON: {error}") from None


def outside(name: str, *arguments: Any, **options: Any) -> Any:
    """Calls one of `formats.stdlib.FUNCTIONS`."""
    try:
        value, failure = _flow_outside_(name, arguments, options)  # noqa: F821
    except NotImplementedError:  # the sandbox cannot wait for the worker in a function that a built-in is calling
        key = repr((name, arguments, options))
        if not _flow_answers_.get(key):  # noqa: F821
            _flow_unanswered_[key] = copy.deepcopy((name, arguments, options))  # noqa: F821
            raise
        value, failure = _flow_answers_[key].pop(0)  # noqa: F821
    if failure:
        raise _error(*failure)
    return value


def _error(names: list[str], message: str) -> Exception:
    known = (json.JSONDecodeError, KeyError, IndexError, LookupError, ValueError, TypeError, SyntaxError, OverflowError)
    kinds: dict[str, Any] = {kind.__name__.split(".")[-1]: kind for kind in known}
    kinds.update(error=re.error, PatternError=re.error)
    kinds.update(UnicodeEncodeError=UnicodeEncodeError, UnicodeDecodeError=UnicodeDecodeError)
    found: list[Exception] = [kinds[name](message) for name in names if name in kinds]
    return found[0] if found else RuntimeError(message)


def usual_text(text: str, only_ascii: bool, minds_newline: bool) -> str:
    if (only_ascii and not text.isascii()) or (minds_newline and text.endswith("\n")):
        raise ValueError("This text needs the full script")
    return text


def remote(name: str) -> Callable[..., Any]:
    return lambda *arguments, **options: outside(name, *arguments, **options)


class Namespace:
    def __init__(self, members: dict[str, Any]) -> None:
        for name in members:
            setattr(self, name, members[name])


def extended(module: Any, names: list[str], members: dict[str, Any]) -> Namespace:
    return Namespace({name: getattr(module, name) for name in names if hasattr(module, name)} | members)


def delete(collection: Any, key: Any) -> None:
    if isinstance(collection, list) and isinstance(key, slice):
        gone = set(range(*key.indices(len(collection))))
        collection[:] = [each for index, each in enumerate(collection) if index not in gone]
    elif type(collection).__name__.endswith("Counter"):
        collection.pop(key, None)
    elif isinstance(collection, (dict, list)):
        collection.pop(key)
    else:
        raise TypeError(f"del works on a dict or a list, not on '{type(collection).__name__}'")


def while_open(gate: list[int], values: Iterable[Any]) -> Iterator[Any]:
    """Takes no further value once `gate` has been emptied."""
    is_open = itertools.takewhile(bool, itertools.repeat(gate))
    if isinstance(values, (list, tuple, dict, set, str, range)):  # quicker, but would lose a value of an iterator
        return itertools.compress(values, is_open)
    return map(lambda _, value: value, is_open, values)


def lazy_enumerate(iterable: Iterable[Any], start: int = 0) -> Iterator[Any]:
    return map(lambda value, index: (index, value), iterable, itertools.count(start))


def lazy_zip(*iterables: Iterable[Any]) -> Iterator[Any]:
    return map(lambda *values: values, *iterables)


def lazily(values: Iterable[Any], results: Callable[[Any], list[Any]]) -> Iterator[Any]:
    """`results` gives a list of one value or none. In `chain`, it could not call CPython."""
    return map(lambda found: found[0], filter(None, map(results, values)))  # noqa: C417


def flattened(values: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(values)


def all_of(values: Iterable[Any]) -> list[Any]:
    return [each for each in values]  # noqa: C416


def keyed(function: Callable[..., Any], values: Iterable[Any], key: Any, **options: Any) -> Any:
    """Calls `function`, such as `sorted`, with keys that were computed beforehand."""
    values = all_of(values)
    keys = iter([each if key is None else key(each) for each in values])
    return function(values, key=lambda _: next(keys), **options)


def sortable(value: Any) -> Any:
    def sort(**options: Any) -> None:
        value[:] = keyed(sorted, value, **options)

    return Namespace({"sort": sort}) if isinstance(value, list) else value


def message_of(*given: Any) -> str:
    return str(given[0] if len(given) == 1 else given or "")


def located(error: Any) -> Any:
    """The sandbox's JSONDecodeError has its position only in its message."""
    if not isinstance(error, json.JSONDecodeError):
        return error
    message, _, place = str(error).rpartition(": line ")
    line, _, column, _, position = place.rstrip(")").split()
    return Namespace({"msg": message, "lineno": int(line), "colno": int(column), "pos": int(position)})


class Property:
    def __init__(self, getter: Callable[[Any], Any]) -> None:
        self.getter = getter


def computed(value: Any, name: str) -> Any:
    found = dot(value, name)
    return found.getter(value) if isinstance(found, Property) and not isinstance(value, type) else found


class StaticMethod:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


class ClassMethod:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def with_class(value: Any, name: str) -> Any:
    """What to call `name` on, as it may be a class method."""
    if not isinstance(found := getattr(value, name, None), ClassMethod):
        return value
    return Namespace({name: functools.partial(found.function, value if isinstance(value, type) else type(value))})


def has_attribute(value: Any, name: str) -> bool:
    """The sandbox's own `hasattr` sees no method of a built-in type."""
    return hasattr(value, name) or _type_has(value, name)


def _type_has(value: Any, name: str) -> bool:
    key = "dict" if isinstance(value, dict) else type(value).__name__.split(".")[-1], name
    if key not in _type_attributes:
        _type_attributes[key] = outside("has_attribute", *key)
    return _type_attributes[key]


_type_attributes: dict[tuple[str, str], bool] = {}


def get_attribute(value: Any, name: str, *default: Any) -> Any:
    if not hasattr(value, name) and _type_has(value, name):
        return eval(f"lambda self: lambda *given, **named: self.{name}(*given, **named)")(value)
    found = getattr(value, name, *default)
    return found.getter(value) if isinstance(found, Property) else found


def is_callable(value: Any) -> bool:
    kinds = ("function", "builtin_function_or_method", "method", "type", "partial")
    return type(value).__name__.split(".")[-1] in kinds or hasattr(value, "__call__")  # noqa: B004


def as_ascii(value: Any) -> str:
    return f"{value!a}"


def duration(kind: Any, *arguments: Any, **options: Any) -> Any:
    """A timedelta, which in the sandbox takes only whole numbers."""
    units = {"days": 86_400_000_000, "seconds": 10**6, "microseconds": 1, "milliseconds": 1_000}
    units |= {"minutes": 60_000_000, "hours": 3_600_000_000, "weeks": 604_800_000_000}
    amounts = dict(zip(units, arguments, strict=False)) | options
    if not all(unit in units and isinstance(amounts[unit], (int, float)) for unit in amounts):
        return kind(*arguments, **options)
    whole = sum(int(amounts[unit]) * units[unit] for unit in amounts)
    whole += round(sum((amounts[unit] - int(amounts[unit])) * units[unit] for unit in amounts))
    return kind(seconds=whole // 10**6, microseconds=whole % 10**6)
