"""One statement on someone else's PostgreSQL. The driver holds a whole result in memory, which `isolation` bounds."""

import os
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.types.json import Jsonb
from psycopg.types.string import TextLoader
from pydantic_core import to_json

from automations import values
from automations.errors import OutcomeUnknown, PermanentError, TemporaryError
from automations.limits import Limits
from automations.values import Json

# Connection, rollback, resources, lock and shutdown or time-out.
_PASSING = ("08", "40", "53", "55", "57")
# Connection, "completion unknown", shutdown, and the server's own faults. Any other answer to COMMIT is a rollback.
_CUT_OFF = ("08", "40003", "57P", "58", "XX")
# A failure to connect has no code, so its words tell whether it would repeat.
_REFUSALS = ("authentication", "does not exist", "pg_hba.conf", "no password", "support SSL", "certificate", "invalid ")
# Not the worker's own passwords and certificates.
_NOTHING_OF_OURS: dict[str, Any] = {
    "passfile": os.devnull,
    "sslcert": f"{os.devnull}/none",
    "sslkey": f"{os.devnull}/none",
    "gssencmode": "disable",
}


def query(
    target: dict[str, Any], sql: str, parameters: list[Json], read_only: bool, seconds: float, limits: Limits
) -> Json:
    options: dict[str, Any] = {**_NOTHING_OF_OURS, "connect_timeout": max(int(seconds), 2), "client_encoding": "utf8"}
    is_committing = False  # a write that fails any sooner is rolled back
    try:
        with psycopg.connect(**target, **options) as connection:
            connection.read_only = read_only
            connection.execute(
                "SELECT set_config('statement_timeout', %s, true), set_config('intervalstyle', 'iso_8601', true)",
                [str(int(seconds * 1000))],
            )
            for kind in ("numeric", "interval"):  # Python would write 1E-8, and make 30 days of a month
                connection.adapters.register_loader(kind, TextLoader)
            # Prepared, which allows one statement and no more.
            cursor = psycopg.RawCursor(connection).execute(sql.encode(), list(map(_bound, parameters)), prepare=True)
            result = _result(cursor, limits)  # before the commit, so that a result that is refused changes nothing
            is_committing = not read_only
            return result
    except psycopg.Error as error:
        message = " ".join((error.diag.message_primary or str(error)).split())
        if is_committing and (not error.sqlstate or error.sqlstate.startswith(_CUT_OFF)):
            raise OutcomeUnknown(f"PostgreSQL did not confirm the commit: {message}") from None
        failure = TemporaryError if _passes(error, message) else PermanentError
        raise failure(f"PostgreSQL: {message}") from None


def _passes(error: psycopg.Error, message: str) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_PASSING)
    return isinstance(error, psycopg.OperationalError) and not any(words in message for words in _REFUSALS)


def _bound(value: Json) -> object:
    if isinstance(value, list) and not any(isinstance(each, dict) for each in value):
        has_fraction = any(type(each) is float for each in value)  # an array holds one type
        return [Decimal(each) if has_fraction and type(each) is int else _bound(each) for each in value]
    if isinstance(value, dict | list):
        return Jsonb(value)
    return Decimal(repr(value)) if isinstance(value, float) else value  # the server would round it to 15 digits


def _result(cursor: Any, limits: Limits) -> Json:
    names = [column.name for column in cursor.description or ()]
    if len(set(names)) < len(names):
        raise PermanentError("Two columns have the same name. Tell them apart with AS.")
    rows = [dict(zip(names, row, strict=True)) for row in (cursor if names else ())]
    text = to_json(rows, bytes_mode="base64", inf_nan_mode="strings", fallback=str).decode()
    result = {"rows": values.decode(text), "count": max(cursor.rowcount, 0)}
    return values.admit(result, limits, "max_output_bytes", "the result")[1]
