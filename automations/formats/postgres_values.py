"""JSON values to PostgreSQL's and back, where the driver's own way would change them or fail."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types import TypeInfo
from psycopg.types import json as json_types
from psycopg.types.multirange import MultirangeInfo
from psycopg.types.range import RangeInfo
from psycopg.types.string import TextLoader

from automations.formats.postgres_types import Connection, Kind, describe, expected, user_kinds
from automations.values import Json, to_text

_TYPES = psycopg.postgres.types
_AS_JSON = {_TYPES["json"].oid: json_types.Json, _TYPES["jsonb"].oid: json_types.Jsonb}
_TEXTS = {_TYPES[name].oid for name in ("text", "varchar", "bpchar")}


def bind(connection: Connection, sql: bytes, parameters: list[Json]) -> list[object]:
    """A list may be meant as an array or as JSON, and only the statement tells which."""
    bound = list(map(_by_value, parameters))
    unsure = [index for index, value in enumerate(parameters) if not isinstance(value, str | None)]
    for index, kind in expected(connection, sql, bound, unsure).items():
        bound[index] = _by_kind(parameters[index], kind) or bound[index]
    return bound


def _by_kind(value: Json, kind: Kind) -> object | None:
    as_json = _AS_JSON.get(kind.base)
    if as_json and not kind.is_array:
        return as_json(value)
    if as_json and isinstance(value, list):
        # As for a single parameter, text is JSON already.
        return [as_json(each, str if isinstance(each, str) else None) if each is not None else None for each in value]
    if kind.base in _TEXTS and not kind.is_array and isinstance(value, list):
        return json_types.Jsonb(value)  # as an array, `name IN ($1)` would compare with "{a,b}" and find nothing
    return None


def _by_value(value: Json) -> object:
    if not isinstance(value, list):
        return json_types.Jsonb(value) if isinstance(value, dict) else _exact(value) if type(value) is float else value
    types = {type(each) for each in _elements(value)}
    if dict in types:
        return json_types.Jsonb(value)
    if float in types and types <= {int, float}:
        return _converted(value, _exact)
    return _converted(value, to_text) if len(types) > 1 else value  # an array holds one type


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))  # the server would round a float to 15 digits


def _elements(value: Json) -> Iterator[Json]:
    if isinstance(value, list):
        for each in value:
            yield from _elements(each)
    elif value is not None:
        yield value


def _converted(value: Json, convert: Callable[[Any], object]) -> object:
    if isinstance(value, list):
        return [_converted(each, convert) for each in value]
    return None if value is None else convert(value)


def prepare_to_read(connection: Connection, sql: bytes, bound: list[object]) -> None:
    """Set the connection up for this statement's columns. Refuses more than one statement."""
    described, adapters = describe(connection, sql, bound), connection.adapters
    for oid, kind in user_kinds(connection, [described.ftype(index) for index in range(described.nfields)]).items():
        if kind.is_array:  # or it would come as the text "{a,b}"
            TypeInfo(f"array {oid}", kind.base, oid, delimiter=kind.delimiter).register(connection)
    # Python would write 1E-8, make 30 days of a month, and end an open range with "None".
    ranges = [each.name for each in _TYPES if isinstance(each, RangeInfo | MultirangeInfo)]
    for oid in (_TYPES[name].oid for name in ("numeric", "interval", *ranges)):
        adapters.register_loader(oid, TextLoader)
    for name in ("date", "time", "timetz", "timestamp", "timestamptz"):
        adapters.register_loader(_TYPES[name].oid, _TimeLoader)
    json_types.set_json_loads(partial(json.loads, parse_float=_number), connection)


def _number(text: str) -> float | str:
    """Text if a float would change it, as a `numeric` column gives."""
    number = float(text)
    return number if _exact(number) == Decimal(text) else text


class _TimeLoader(Loader):
    """A time that Python cannot hold stays PostgreSQL's text: infinity, BC, a year past 9999, and 24:00."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> object:
        with suppress(psycopg.DataError, OverflowError):
            value = self._usual.load(data)
            offset = value.utcoffset() if isinstance(value, datetime | time) else None
            if not (offset and offset.seconds % 60):
                return value
            if isinstance(value, datetime):  # old zones were off by seconds too, which ISO 8601 cannot write
                return value.astimezone(UTC)
        return bytes(data).decode()
