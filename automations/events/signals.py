"""`automations.event_from_signal`: a Django signal as an event."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Model
from django.dispatch import Signal
from django.utils.functional import Promise
from pydantic import BaseModel

from automations.access.backends import AnyOrganization
from automations.events import bus
from automations.events.types import Audience, event

logger = logging.getLogger(__name__)

MOST_DEPTH = 8
_SCALARS = (str, int, float, Decimal, UUID, date, time, timedelta, type(None))
_SENSITIVE = re.compile(
    r"passw|passphrase|passcode|secret|token|credential|signature|cookie|session|authori[sz]ation|authentication"
    r"|jwt|bearer|csrf|(api|access|auth|private|signing)key"
    r"|(?<![a-z])(o?auth|keys?|pass|pwd?|[th]?otp|pin|cv[cv]|request|environ|scope|headers)(?![a-z])",
    re.IGNORECASE,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LEFT_OUT: Any = object()


class SignalArguments(BaseModel, extra="allow"):
    """A signal does not declare its arguments."""


def event_from_signal(
    signal: Signal,
    name: str,
    *,
    permission: str | None,
    sender: object = None,
    when: Callable[..., object] | None = None,
    payload: Callable[..., Mapping[str, object] | BaseModel] | None = None,
    organization: Callable[..., AnyOrganization | None] | None = None,
    fields: type[BaseModel] = SignalArguments,
    audience: Audience = "organization",
) -> None:
    """Register an event type, and emit it whenever the signal is sent. A failure is logged, and never raised.

    The payload is the signal's plain arguments and model instances, without requests and credentials, unless
    `payload` makes another. That, `when` and `organization` are called as a receiver is.
    """
    if not isinstance(signal, Signal):
        raise TypeError(f"event_from_signal takes a django.dispatch.Signal and then a name, not {signal!r}.")
    event(name, fields, permission=permission, audience=audience)

    def send(arguments: dict[str, Any]) -> None:
        if when is None or when(**arguments):
            given = dict(payload(**arguments) if payload else arguments)
            if not (payload or isinstance(arguments["sender"], Model)):
                del given["sender"]
            rows: list[Model] = []
            data = _by_id(given, rows) if payload else _plain(given, rows)
            shown = {key: row for key, row in given.items() if key in data and isinstance(row, Model) and row in rows}
            bus.emit_about(name, data, dict.fromkeys(rows), organization and organization(**arguments), shown=shown)

    def receive(**arguments: Any) -> None:
        if arguments.get("raw") is True:  # a fixture is being loaded
            return
        try:
            # A savepoint, or on PostgreSQL a failed query would spoil the sender's transaction.
            with transaction.atomic() if connection.in_atomic_block else nullcontext():
                send(arguments)
        except Exception:
            logger.exception("Cannot emit %s for its signal.", name)

    signal.connect(receive, sender=sender, weak=False)


def _by_id(value: object, rows: list[Model]) -> Any:
    """Which of an instance's fields a flow gets depends on its owner, so the trigger adds them. Fills `rows`."""
    if isinstance(value, dict):
        return {key: _by_id(each, rows) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_by_id(each, rows) for each in value]
    if not isinstance(value, Model):
        return value
    if value.pk is not None:
        rows.append(value)
    return {"id": value.pk}


def _is_sensitive(name: str) -> bool:
    return any(_SENSITIVE.search(each) for each in (name, _CAMEL_HUMP.sub("_", name)))


def _plain(value: object, rows: list[Model], depth: int = 0) -> Any:
    """Only what is known to be plain data. Any other object could hold a request, or run a query when it is read."""
    if isinstance(value, Model):
        return _by_id(value, rows)
    if isinstance(value, Enum):
        return _plain(value.value, rows, depth)
    if isinstance(value, Promise) or (isinstance(value, float) and not isfinite(value)):
        return str(value)
    if isinstance(value, _SCALARS):
        return value
    if depth < MOST_DEPTH and isinstance(value, list | tuple | set | frozenset):
        return [each for item in value if (each := _plain(item, rows, depth + 1)) is not _LEFT_OUT]
    if depth < MOST_DEPTH and type(value) is dict:  # not a subclass, such as a request's POST
        kept = {str(key): item for key, item in value.items() if not _is_sensitive(str(key))}
        return {key: each for key, item in kept.items() if (each := _plain(item, rows, depth + 1)) is not _LEFT_OUT}
    return _LEFT_OUT
