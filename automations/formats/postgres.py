"""One statement on someone else's PostgreSQL. The driver holds a whole result in memory, which `isolation` bounds."""

import os
from typing import Any

import psycopg
from psycopg.types.json import Jsonb
from pydantic_core import to_json

from automations import values
from automations.errors import PermanentError, TemporaryError
from automations.limits import Limits
from automations.values import Json

# Connection, rollback, resources, lock and shutdown or time-out.
_PASSING = ("08", "40", "53", "55", "57")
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
    try:
        with psycopg.connect(
            **target, **_NOTHING_OF_OURS, connect_timeout=max(int(seconds), 2), client_encoding="utf8"
        ) as connection:
            connection.read_only = read_only
            connection.execute("SELECT set_config('statement_timeout', %s, true)", [str(int(seconds * 1000))])
            bound = [Jsonb(each) if isinstance(each, dict) else each for each in parameters]
            # Prepared, which allows one statement and no more.
            cursor = psycopg.RawCursor(connection).execute(sql.encode(), bound, prepare=True)
            return _result(cursor, limits)  # before the commit, so that a result that is refused changes nothing
    except psycopg.Error as error:
        message = " ".join((error.diag.message_primary or str(error)).split())
        is_refusal = "authentication failed" in message or "does not exist" in message
        passes = (
            error.sqlstate.startswith(_PASSING)
            if error.sqlstate
            else isinstance(error, psycopg.OperationalError) and not is_refusal
        )
        raise (TemporaryError if passes else PermanentError)(f"PostgreSQL: {message}") from None


def _result(cursor: Any, limits: Limits) -> Json:
    names = [column.name for column in cursor.description or ()]
    if len(set(names)) < len(names):
        raise PermanentError("Two columns have the same name. Tell them apart with AS.")
    rows = [dict(zip(names, row, strict=True)) for row in (cursor if names else ())]
    text = to_json(rows, bytes_mode="base64", inf_nan_mode="strings", fallback=str).decode()
    result = {"rows": values.decode(text), "count": max(cursor.rowcount, 0)}
    return values.admit(result, limits, "max_output_bytes", "the result")[1]
