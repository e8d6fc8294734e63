"""One statement on someone else's PostgreSQL. The driver holds a whole result in memory, which `isolation` bounds."""

import math
import os
from typing import Any

import psycopg
from pydantic_core import to_json

from automations import values
from automations.errors import OutcomeUnknown, PermanentError, TemporaryError
from automations.formats.postgres_types import Connection
from automations.formats.postgres_values import bind, prepare_to_read
from automations.limits import Limits
from automations.values import Json

# Connection, rollback, resources, lock and shutdown or time-out.
_PASSING = ("08", "40", "53", "55", "57")
# Connection, "completion unknown", shutdown, and the server's own faults. Any other answer to COMMIT is a rollback.
_CUT_OFF = ("08", "40003", "57P", "58", "XX")
# A failure to connect has no code, so its words tell whether it would repeat.
_NO_TLS = "does not support SSL"
_REFUSALS = ("authentication", "does not exist", "no such ", "pg_hba.conf", "no password", "certificate", "invalid ")
_REMEDIES = {
    _NO_TLS: "Switch TLS on there. To send the password and the data in the clear, add sslmode=disable to the URL.",
    "root certificate file": "The worker has no root certificates. Install ca-certificates, or set SSL_CERT_FILE.",
    "does not match host name": "Use the certificate's name in the URL, or with a CA of its own, sslmode=verify-ca.",
    "certificate verify failed": (
        "The server's certificate has expired, or its CA is not trusted. If the provider has a CA of its own, store"
        " that certificate as a secret, and add sslrootcert=secret:NAME to the URL."
    ),
}
# For this transaction alone, as a pooler hands the connection on. The last three fix how values are written.
_SETTINGS = """
SELECT set_config('statement_timeout', %s, true), set_config('intervalstyle', 'iso_8601', true),
    set_config('datestyle', 'ISO', true), set_config('extra_float_digits', '3', true)
"""
# Not the worker's own passwords and certificates.
_NOTHING_OF_OURS: dict[str, Any] = {
    "passfile": os.devnull,
    "sslcert": f"{os.devnull}/none",
    "sslkey": f"{os.devnull}/none",
    "sslrootcert": f"{os.devnull}/none",
    "gssencmode": "disable",
}


def query(
    target: dict[str, Any],
    may_be_plain: bool,
    sql: str,
    parameters: list[Json],
    read_only: bool,
    seconds: float,
    limits: Limits,
) -> Json:
    is_committing = False  # a write that fails any sooner is rolled back
    try:
        with _connect(target, may_be_plain, seconds) as connection:
            connection.read_only = read_only
            connection.execute(_SETTINGS, [str(math.ceil(seconds * 1000))])
            bound = bind(connection, statement := sql.encode(), parameters)
            prepare_to_read(connection, statement, bound)
            cursor = psycopg.RawCursor(connection).execute(statement, bound)
            result = _result(cursor, limits)  # before the commit, so that a result that is refused changes nothing
            is_committing = not read_only
            return result
    except psycopg.Error as error:
        message = " ".join((error.diag.message_primary or str(error)).split())
        if is_committing and (not error.sqlstate or error.sqlstate.startswith(_CUT_OFF)):
            raise OutcomeUnknown(f"PostgreSQL did not confirm the commit: {message}") from None
        if not error.sqlstate and (advice := _tls_advice(error)):
            raise PermanentError(f"PostgreSQL: {advice}") from None
        failure = TemporaryError if _passes(error, message) else PermanentError
        raise failure(f"PostgreSQL: {message}") from None


def _connect(target: dict[str, Any], may_be_plain: bool, seconds: float) -> Connection:
    """With `may_be_plain`, a server that has no TLS is used without. One whose certificate fails never is."""
    options = {**_NOTHING_OF_OURS, "connect_timeout": max(int(seconds), 2), "client_encoding": "utf8", **target}
    try:
        return psycopg.connect(prepare_threshold=None, **options)
    except psycopg.OperationalError as error:
        if not may_be_plain or _NO_TLS not in str(error) or "certificate" in str(error):
            raise
    return _connect(target | {"sslmode": "disable"}, False, seconds)


def _tls_advice(error: psycopg.Error) -> str | None:
    """The line that names the cause, and our remedy. The driver's own remedies name files on the worker."""
    lines = str(error).splitlines()
    return next((f"{line}. {remedy}" for line in lines for words, remedy in _REMEDIES.items() if words in line), None)


def _passes(error: psycopg.Error, message: str) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_PASSING)
    return isinstance(error, psycopg.OperationalError) and not any(words in message for words in _REFUSALS)


def _result(cursor: Any, limits: Limits) -> Json:
    names = [column.name for column in cursor.description or ()]
    if len(set(names)) < len(names):
        raise PermanentError("Two columns have the same name. Tell them apart with AS.")
    rows = [dict(zip(names, row, strict=True)) for row in (cursor if names else ())]
    text = to_json(rows, bytes_mode="base64", inf_nan_mode="strings", fallback=str).decode()
    result = {"rows": values.decode(text), "count": max(cursor.rowcount, 0)}
    return values.admit(result, limits, "max_output_bytes", "the result")[1]
