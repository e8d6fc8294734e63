"""Asking PostgreSQL for a statement's types, without running it.

Only the unnamed statement is used. A named one would stay on a pooler's connection, and clash with the next client's.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

Connection: TypeAlias = psycopg.Connection[Any]

_UNKNOWN = 0
_FIRST_USER_TYPE = 16_384
# Follows each type through its domains and its array, and takes the end of that path.
_RESOLVE = """
WITH RECURSIVE path (start, oid, is_array, depth) AS (
    SELECT oid, oid, false, 0 FROM pg_catalog.pg_type WHERE oid = ANY(%s::oid[])
    UNION ALL
    SELECT start, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd', depth + 1
    FROM path JOIN pg_catalog.pg_type USING (oid) WHERE typtype = 'd' OR typcategory = 'A' AND NOT is_array
)
SELECT DISTINCT ON (start) start, oid, is_array, typdelim
FROM path JOIN pg_catalog.pg_type USING (oid) ORDER BY start, depth DESC
"""


class Kind(NamedTuple):
    base: int  # the type under any domain. For an array, that of its elements
    is_array: bool = False
    delimiter: str = ","


def describe(connection: Connection, sql: bytes, bound: Sequence[object], untyped: Collection[int] = ()) -> PGresult:
    """Refuses more than one statement. The server infers the types of the parameters at the indexes in `untyped`."""
    adapter = Transformer(connection)
    types = [
        _UNKNOWN if index in untyped else adapter.get_dumper(value, PyFormat.AUTO).oid
        for index, value in enumerate(bound)
    ]
    _checked(connection.pgconn.prepare(b"", sql, types))
    return _checked(connection.pgconn.describe_prepared(b""))


def _checked(result: PGresult) -> PGresult:
    if result.status == ExecStatus.COMMAND_OK:
        return result
    error = psycopg.errors.error_from_result(result)
    raise error if error.sqlstate else psycopg.OperationalError(str(error))  # without a code, the connection broke


def expected(connection: Connection, sql: bytes, bound: Sequence[object], indexes: Sequence[int]) -> dict[int, Kind]:
    """What the statement takes at these indexes. Those that it leaves open, as `unnest($1)` does, are left out."""
    if not indexes:
        return {}
    try:
        with connection.transaction():
            described = describe(connection, sql, bound, set(indexes))
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError):
        if len(indexes) == 1:
            return {}
        half = len(indexes) // 2
        return expected(connection, sql, bound, indexes[:half]) | expected(connection, sql, bound, indexes[half:])
    types = {index: described.param_type(index) for index in indexes}
    kinds = user_kinds(connection, types.values())
    return {index: kinds.get(oid) or _built_in(oid) for index, oid in types.items()}


def _built_in(oid: int) -> Kind:
    known = psycopg.postgres.types.get(oid)
    return Kind(known.oid, is_array=known.oid != oid) if known else Kind(oid)


def user_kinds(connection: Connection, types: Collection[int]) -> dict[int, Kind]:
    """Of those types that the driver cannot know, such as enums and domains."""
    if not (own := [oid for oid in types if oid >= _FIRST_USER_TYPE]):
        return {}
    return {oid: Kind(*kind) for oid, *kind in connection.execute(_RESOLVE, [own])}
