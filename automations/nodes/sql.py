"""SQL on a PostgreSQL server outside the project."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

import automations
from automations import Context, OutcomeUnknown, PermanentError, TemporaryError
from automations.conf import config
from automations.formats.isolation import NoResult, isolated
from automations.graph.fields import Number, Picker, SecretName, Verbatim
from automations.net.guard import allowed_addresses, check_destination
from automations.net.urls import Url
from automations.nodes.sql_tls import tls_options

# The others name files on the worker, or further hosts.
_ALLOWED = {
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "sslmode",
    "sslrootcert",
    "channel_binding",
    "application_name",
}


def _no_reference(sql: str) -> str:
    if re.search(r"\{\{\s*[$a-z]", sql):
        raise ValueError("a query takes no references. Write $1, $2 and so on, and put them in parameters")
    return sql


class Statement(BaseModel):
    secret: SecretName = Field(description="It holds a URL: postgresql://user:password@host/database.")
    query: Annotated[str, Field(min_length=1), AfterValidator(_no_reference), Verbatim(), Picker("template")]
    parameters: list[Any] = Field(default=[], description="For $1, $2 and so on.")
    read_only: bool = Field(default=True, description="Switch it off to change data.")
    timeout_seconds: Number = Field(default=30, gt=0, le=600)


class Result(BaseModel):
    rows: list[dict[str, Any]]
    count: int


@automations.node("sql.query", passes="rows", extra="sql")
def query(ctx: Context, settings: Statement) -> Result:
    """Run one statement on another PostgreSQL database."""
    arguments = (settings.query, settings.parameters, settings.read_only, settings.timeout_seconds, config().limits)
    target = _target(ctx, settings.secret)
    seconds = settings.timeout_seconds + 5  # so that the server's own, clearer refusal comes first
    may_be_plain = target["host"] in config().allow_hosts and not target.keys() & {"sslmode", "sslrootcert"}
    try:
        with tls_options(ctx, target) as tls:
            options = target | _addresses(target) | tls
            ctx.changes = not settings.read_only
            result = isolated(config().limits, "postgres.query", options, may_be_plain, *arguments, seconds=seconds)
        return Result(**result)
    except NoResult as error:
        if settings.read_only:
            raise
        raise OutcomeUnknown(str(error)) from None


def _target(ctx: Context, secret: str) -> dict[str, Any]:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        target: dict[str, Any] = conninfo_to_dict(ctx.secret(secret))
    except ProgrammingError:  # whose message quotes a part of it
        raise PermanentError(f'The secret "{secret}" is no PostgreSQL URL.') from None
    ctx.conceal(target.get("password", ""))
    host, port = target.get("host", ""), target.get("port", "5432")
    if target.keys() - _ALLOWED or not (re.fullmatch(r"[\w.:-]+", host) and port.isdecimal() and "user" in target):
        allowed = ", ".join(sorted(_ALLOWED))
        raise PermanentError(f"The URL needs a user and one host, and may set only {allowed}.")
    if (stored := ctx.scope.secrets.used[secret]).hosts:
        check_destination(stored, Url("https", host=f"[{host}]" if ":" in host else host.lower(), port=int(port)), {})
    return target


def _addresses(target: dict[str, Any]) -> dict[str, str]:
    host = target["host"]
    try:
        addresses = allowed_addresses(host, int(target.get("port", 5432)))
    except OSError as error:
        raise TemporaryError(f"Cannot reach {host}: {error.strerror}.") from None
    # Each in turn, as a server may listen on only one of its name's addresses.
    return {"host": ",".join([host] * len(addresses)), "hostaddr": ",".join(addresses)}
