# ruff: noqa: E731
from collections.abc import Callable
from typing import Any

from automations.nodes.code.library.runtime import computed


def itemgetter(key: Any, *more: Any) -> Callable[[Any], Any]:
    return lambda value: tuple([value[each] for each in (key, *more)]) if more else value[key]


def attrgetter(path: str, *more: str) -> Callable[[Any], Any]:
    return lambda value: tuple([_follow(value, each) for each in (path, *more)]) if more else _follow(value, path)


def _follow(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = computed(value, name)
    return value


_Binary = Callable[[Any, Any], Any]
add: _Binary = lambda a, b: a + b
sub: _Binary = lambda a, b: a - b
mul: _Binary = lambda a, b: a * b
truediv: _Binary = lambda a, b: a / b
floordiv: _Binary = lambda a, b: a // b
mod: _Binary = lambda a, b: a % b
eq: _Binary = lambda a, b: a == b
ne: _Binary = lambda a, b: a != b
lt: _Binary = lambda a, b: a < b
le: _Binary = lambda a, b: a <= b
gt: _Binary = lambda a, b: a > b
ge: _Binary = lambda a, b: a >= b
and_: _Binary = lambda a, b: a & b
or_: _Binary = lambda a, b: a | b
