"""Methods of built-in types that the sandbox lacks or gets wrong. `x.name(…)` is rewritten to `name(x).name(…)`."""

import collections
import datetime
import functools
from collections.abc import Callable, Iterable
from typing import Any

from automations.nodes.code.library.runtime import Namespace, outside

_Method = Callable[..., Any]


def _method(name: str, kinds: Any = (), classes: tuple[Any, ...] = ()) -> Callable[[_Method], _Method]:
    """For instances of `kinds`, and for `classes` themselves. Any other value keeps its own method."""

    def decorate(function: _Method) -> _Method:
        return lambda value: (
            Namespace({name: functools.partial(function, value)})
            if isinstance(value, kinds) or value in classes
            else value
        )

    return decorate


@_method("encode", str)
def encode(text: str, *arguments: Any, **options: Any) -> Any:
    try:
        return text.encode(*arguments, **options)
    except LookupError:
        return outside("encode", text, *arguments, **options)


@_method("decode", bytes)
def decode(data: bytes, *arguments: Any, **options: Any) -> Any:
    try:
        return data.decode(*arguments, **options)
    except LookupError:
        return outside("decode", data, *arguments, **options)


@_method("maketrans", str, (str,))
def maketrans(_: Any, old: Any, new: str | None = None, dropped: str = "") -> dict[int, Any]:
    if new is None:
        return {ord(key) if isinstance(key, str) else key: old[key] for key in old}
    return {ord(one): ord(other) for one, other in zip(old, new, strict=True)} | dict.fromkeys(map(ord, dropped))


@_method("translate", str)
def translate(text: str, table: dict[int, Any]) -> str:
    found = [table.get(ord(each), each) for each in text]
    return "".join([chr(each) if isinstance(each, int) else each or "" for each in found])


@_method("format_map", str)
def format_map(text: str, values: Any) -> str:
    known: dict[str, Any] = {}
    while True:
        try:
            return text.format(**known)
        except KeyError as error:
            if error.args[0] in known:
                raise
            known[error.args[0]] = values[error.args[0]]


@_method("to_bytes", int)
def to_bytes(number: int, length: int = 1, byteorder: str = "big", *, signed: bool = False) -> bytes:
    least = -(256**length // 2) if signed else 0
    if not least <= number < least + 256**length:
        raise OverflowError("int too big to convert")
    return bytes([(number >> 8 * place) & 255 for place in range(length)][:: -1 if byteorder == "big" else 1])


@_method("from_bytes", classes=(int,))
def from_bytes(_: Any, data: bytes, byteorder: str = "big", *, signed: bool = False) -> int:
    number = int(bytes(data)[:: 1 if byteorder == "big" else -1].hex() or "0", 16)
    return number - (1 << 8 * len(data)) if signed and number.bit_length() == 8 * len(data) > 0 else number


@_method("union", (set, frozenset))
def union(first: set[Any], *others: Iterable[Any]) -> Any:
    return first.union([each for other in others for each in other])


@_method("intersection", (set, frozenset))
def intersection(first: set[Any], *others: Iterable[Any]) -> Any:
    return functools.reduce(lambda left, right: left.intersection(right), others, first.copy())


@_method("difference", (set, frozenset))
def difference(first: set[Any], *others: Iterable[Any]) -> Any:
    return first.difference([each for other in others for each in other])


@_method("difference_update", set)
def difference_update(first: set[Any], *others: Iterable[Any]) -> None:
    first -= {each for other in others for each in other}


@_method("intersection_update", set)
def intersection_update(first: set[Any], *others: Iterable[Any]) -> None:
    for other in others:
        first &= set(other)


@_method("symmetric_difference_update", set)
def symmetric_difference_update(first: set[Any], other: Iterable[Any]) -> None:
    first ^= set(other)


@_method("fromisoformat", classes=(datetime.datetime, datetime.date, datetime.time))
def fromisoformat(kind: Any, text: str) -> Any:
    try:
        return kind.fromisoformat(text)
    except ValueError:  # the sandbox reads only the usual forms
        if not text[: 2 if kind is datetime.time else 4].isdigit():
            raise
    return outside(kind.__name__.split(".")[-1], text)


@_method("strptime", classes=(datetime.datetime,))
def strptime(kind: Any, text: str, pattern: str) -> Any:
    found = kind.strptime(text, pattern)
    if found.year < 1000 and f"{found.year:04}" not in text:  # the sandbox reads 27 as a year for %Y
        raise ValueError(f"time data {text!r} does not match format {pattern!r}")
    return found


@_method("utcnow", classes=(datetime.datetime,))
def utcnow(kind: Any) -> Any:
    return kind.now()  # the sandbox's local time is UTC


@_method("today", classes=(datetime.datetime,))
def today(kind: Any) -> Any:
    return kind.now()


@_method("utcfromtimestamp", classes=(datetime.datetime,))
def utcfromtimestamp(kind: Any, seconds: float) -> Any:
    return kind.fromtimestamp(seconds)


_IsoDate = collections.namedtuple("IsoCalendarDate", "year week weekday")  # type: ignore[name-match]
_Time = collections.namedtuple(  # type: ignore[name-match]
    "struct_time", "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst"
)


@_method("isocalendar", datetime.date)
def isocalendar(day: datetime.date) -> Any:
    return _IsoDate(*map(int, day.strftime("%G %V %u").split()))


@_method("timetuple", datetime.date)
def timetuple(day: datetime.date) -> Any:
    parts = [int(each) for each in day.strftime("%Y %m %d %H %M %S %j").split()]
    return _Time._make([*parts[:6], day.weekday(), parts[6], -1])
