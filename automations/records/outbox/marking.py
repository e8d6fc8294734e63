"""Tells the triggers who is behind a statement, and wakes a worker if they heard it."""

import json
import re
import sqlite3
import threading
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from secrets import token_hex
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

from django.contrib.auth import get_user_model
from django.db import connections

from automations.events import cause
from automations.events.cause import Cause
from automations.hooks import hooks
from automations.records.outbox.databases import DIALECTS
from automations.records.outbox.postgresql import MARK, NOTICE
from automations.records.outbox.sqlite import MARK_FUNCTION, MARKING_TRIGGER
from automations.records.outbox.watches import model_sources, obstacle, own_watches
from automations.records.sources import SOURCES

WRITE_LENGTH = 12
QUIET = "quiet"  # the mark of a write that starts no run
_WRITE = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+(INSERT|REPLACE|MERGE|WITH|UPDATE|DELETE)\b", re.I | re.S)


def mark_writes(connection: Any, **_: Any) -> None:
    """For each new connection."""
    if connection.vendor in DIALECTS:
        marker = _marker_of(connection)
        if connection.vendor == "sqlite":
            connection.connection.create_function(MARK_FUNCTION, 0, marker.give_mark)
            _add_marking_trigger(connection)  # now, since rolling its creation back would abort open cursors
        elif hasattr(connection.connection, "add_notice_handler"):  # psycopg 3
            with suppress(ValueError):  # a pool hands the same connection out again
                connection.connection.remove_notice_handler(_take_notice)
            connection.connection.add_notice_handler(_take_notice)


def set_quiet(alias: str, *, quiet: bool) -> None:
    _marker_of(connections[alias]).quiet = quiet


def write_of(mark: str) -> str:
    """What the entries of one write have in common."""
    return mark.partition(":")[0]


def read(mark: str) -> tuple[Any, Cause, str | None]:
    """The actor's id, the run that made the write, and its traceparent."""
    if not (encoded := mark.partition(":")[2]):
        return None, Cause(), None
    actor_id, run_id, root_id, depth, trace = json.loads(urlsafe_b64decode(encoded))
    behind = Cause(run_id=run_id and UUID(run_id), root_id=root_id and UUID(root_id), depth=depth)
    return actor_id and get_user_model()._meta.pk.to_python(actor_id), behind, trace


class _Marker:
    """A connection's execute wrapper."""

    def __init__(self) -> None:
        self.quiet = False
        self._mark: str | None = None
        self._writes = WeakKeyDictionary[object, tuple[object, str]]()

    def __call__(self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: dict[str, Any]) -> Any:
        connection = context["connection"]
        if not (isinstance(sql, str) and (mark := self._mark_for(sql, connection))):
            return execute(sql, params, many, context)
        if connection.vendor == "sqlite":
            _add_marking_trigger(connection)  # in case the outbox is newer than the connection
        else:
            sql = f"{sql}\n{MARK}{mark}*/"
        self._mark, _heard.now = mark, False
        try:
            result = execute(sql, params, many, context)
        finally:
            self._mark = None
        notices = getattr(connection.connection, "notices", None)  # psycopg2
        while notices and NOTICE in notices[-1]:
            _heard.now = bool(notices.pop())
        if _heard.now and (connection.in_atomic_block or connection.get_autocommit()):
            connection.on_commit(hooks.write_heard)
        return result

    def give_mark(self) -> str | None:
        _heard.now = True
        return self._mark

    def _mark_for(self, sql: str, connection: Any) -> str | None:
        if self.quiet:
            return QUIET if connection.vendor == "postgresql" else None  # SQLite is migrated without triggers
        if not (verb := _WRITE.match(sql)):
            return None
        # Django wraps the statements of one save(), delete() or set() in blocks without a savepoint.
        blocks = list(takewhile(lambda block: not block.savepoint, reversed(connection.atomic_blocks)))
        is_exposed = _exposed_tables(len(SOURCES)).search(sql)
        # A cascade also changes tables that access checks read, and they must see those as they were before it.
        if not (is_exposed or (blocks and verb[1] in ("UPDATE", "DELETE"))):
            return None
        write = token_hex(WRITE_LENGTH // 2)
        if blocks:
            # A decorator enters one block again and again. Each transaction has a list of callbacks of its own.
            known = self._writes.get(blocks[-1])
            if not known or (known[0] is not connection.run_on_commit and blocks[-1] is connection.atomic_blocks[0]):
                known = self._writes[blocks[-1]] = connection.run_on_commit, write
            write = known[1]
        return write + _encoded_cause() if is_exposed else write


_heard = threading.local()


def _add_marking_trigger(connection: Any) -> None:
    with suppress(sqlite3.Error):  # there is no outbox
        connection.connection.execute(MARKING_TRIGGER)


def _take_notice(notice: Any) -> None:
    if notice.message_primary == NOTICE:
        _heard.now = True


def _marker_of(connection: Any) -> _Marker:
    if not (marker := next((each for each in connection.execute_wrappers if isinstance(each, _Marker)), None)):
        # First, since `execute_wrapper` takes the last one off when its block ends.
        connection.execute_wrappers.insert(0, marker := _Marker())
    return marker


def _encoded_cause() -> str:
    behind = cause.current.get()
    with cause.caused_by(Cause()):  # finding a request's user may itself write
        actor = cause.signed_in(behind.actor())
    if not ((trace := hooks.traceparent()) or actor or behind.run_id):
        return ""
    parts = [actor and str(actor.pk), behind.run_id, behind.root_id, behind.depth, trace]
    return ":" + urlsafe_b64encode(json.dumps(parts, default=str).encode()).decode()


@lru_cache(maxsize=1)
def _exposed_tables(how_many_sources: int) -> re.Pattern[str]:
    sources = (source for source in model_sources() if not obstacle(source))
    tables = {table.strip('"') for source in sources for table in own_watches(source)}
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, tables)) or '(?!)'})\b")
