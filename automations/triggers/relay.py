"""Turning the outbox's entries into runs, exactly once and in the order of the writes."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from time import monotonic
from typing import Any

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Q, QuerySet

from automations import values
from automations.events.cause import Cause, caused_by
from automations.models import Listener
from automations.records.model_source import ModelSource
from automations.records.outbox import installing, marking
from automations.records.outbox import listening as copies
from automations.records.outbox.entries import Entry, Outbox, Overtaken, waiting_topics
from automations.records.outbox.history import Heard, changes_in, next_batch
from automations.records.outbox.past import Past
from automations.records.outbox.watches import Watches, model_sources, topic_of
from automations.runs.enqueue import batch
from automations.runs.process import process
from automations.runs.sql.database import transaction_seconds, write_turn
from automations.triggers.listeners import Listening, listening
from automations.triggers.records import fire_change, wanted_by
from automations.values import Json

logger = logging.getLogger(__name__)

BATCH = 1_000
CHORE_SECONDS = 0.5
IN_STEP_SECONDS = 10
COMPLAIN_SECONDS = 60


@dataclass
class _Share:
    """What one listener gets of a batch."""

    listener: Listening
    heard: list[tuple[Heard, bool]] = field(default_factory=list)  # with whether the owner saw the row before
    error: Exception | None = None


def relay_backlog() -> int:
    """The chore. It also hears what other programs wrote, which wakes no worker."""
    # Not in a project's test, which may have no right to a second database.
    if not connection.in_atomic_block and process.is_time_for("listeners' copies", IN_STEP_SECONDS):
        for alias in set(copies.databases().values()):
            with _alone(alias), write_turn():
                copies.bring_in_step(alias)
    count, ends = 0, monotonic() + CHORE_SECONDS
    while monotonic() < ends and (handled := relay()):
        count += handled
    return count


def relay() -> int:
    """One batch for each model that has writes waiting. Returns how many entries that were."""
    count, sources = 0, {topic_of(source): source for source in model_sources()}
    for alias, topics in copies.listened_to().items():
        with _alone(alias):
            for topic in waiting_topics(alias, topics):
                with _alone(sources[topic].name), suppress(Overtaken), caused_by(Cause()):
                    count += _relay(sources[topic], Outbox(alias, topic), BATCH)
    return count


@contextmanager
def _alone(what: str) -> Iterator[None]:
    """One model or database that fails holds up no other, and its entries wait."""
    try:
        yield
    except Exception:
        if process.is_time_for(f"complaining of {what}", COMPLAIN_SECONDS):
            logger.exception("The writes to %s cannot be turned into runs yet. They are kept.", what)


def _relay(source: ModelSource, outbox: Outbox, most: int) -> int:
    outbox.settle()
    watches, entries = installing.widen(source), list[Entry]()
    installing.require(source, present=watches)
    try:
        with _transaction(outbox, frozen=True):
            if not outbox.db.try_lock(outbox.topic):
                return 0
            entries = next_batch(outbox, most, several_tables=sum(bool(each.record) for each in watches.values()) > 1)
            past = Past(outbox, watches)
            shares = _shares(source, watches, past, changes_in(entries, outbox, past, source) if entries else [])
    except Exception as error:
        if not entries or _is_passing(error):
            raise
        source.snapshot(source.model._base_manager.using(outbox.alias).filter(pk__isnull=True))  # or no row is at fault
        if most > 1:
            return _relay(source, outbox, max(most // 8, 1))
        shares = [_Share(each, error=error) for each in listening(Q(topic=outbox.topic, pk__lte=entries[0].listener))]
    lacking = [share.error.checks for share in shares if isinstance(share.error, installing.Unwatched)]
    if lacking and installing.widen(source, [rows for each in lacking for rows in each]) != watches:
        return _relay(source, outbox, most)
    with _transaction(outbox), outbox.taking(entries):
        outbox.db.try_lock(outbox.topic)  # only to keep other workers from reading the same batch
        for share in shares:
            share.listener.safely(outbox.topic, partial(_start, source, share))
        if not all(watch.record for watch in watches.values()):
            outbox.drop_spent_access_entries()
    outbox.settle()
    return len(entries)


@contextmanager
def _transaction(outbox: Outbox, *, frozen: bool = False) -> Iterator[None]:
    is_nested = outbox.db.connection.in_atomic_block  # in a test
    with write_turn(), transaction.atomic(outbox.alias):
        if not is_nested:
            if frozen:
                outbox.db.freeze()
            outbox.db.limit_waiting(idle_seconds=transaction_seconds())
        yield


def _shares(source: ModelSource, watches: Watches, past: Past, changes: list[Heard]) -> list[_Share]:
    changes = [each for each in changes if each.entry.mark != marking.QUIET]
    homes = {each.change.organization_id for each in changes}
    shares = [_Share(each) for each in listening(Q(topic=topic_of(source), organization__in=homes))]
    ids = dict(Listener.objects.filter(topic=topic_of(source)).values_list("flow", "id"))
    for share in shares:
        listener = share.listener
        try:
            since = (each for each in changes if ids[listener.target.flow_id] <= each.entry.listener)
            wanted = [each for each in since if wanted_by(listener, each.change)]
            share.heard = _seen(source, watches, past, listener, wanted) if wanted else []
        except Exception as error:
            if _is_passing(error):
                raise
            share.error = error
    return [share for share in shares if share.heard or share.error]


def _seen(
    source: ModelSource, watches: Watches, past: Past, listener: Listening, wanted: list[Heard]
) -> list[tuple[Heard, bool]]:
    source.require(reach := listener.reach(), "view")
    if not (source.visible or source.model._default_manager.all().query.has_filters()):
        return [(each, True) for each in wanted]
    with transaction.atomic(past.outbox.alias):  # a savepoint, since a project's `visible` may break a query
        rows = source._within(reach)
        installing.require(source, [rows], watches)
        moments = [each.before for each in wanted if each.change.operation != "created"]
        moments += [each.after for each in wanted if each.change.operation != "deleted"]
        visible = past.read(moments, rows, _ids)
    judged_at = ((each, each.before if each.change.operation == "deleted" else each.after) for each in wanted)
    return [(each, each.before in visible) for each, moment in judged_at if moment in visible]


def _ids(rows: QuerySet[Any]) -> dict[Json, None]:
    return dict.fromkeys(values.copy(list(rows.values_list("pk", flat=True))))


@batch()
def _start(source: ModelSource, share: _Share, listener: Listening) -> None:
    if share.error:
        raise share.error
    read_mark = lru_cache(marking.read)
    for heard, was_visible in share.heard:
        actor_id, behind = read_mark(heard.entry.mark)
        with caused_by(behind):
            fire_change(listener, source, heard.change, actor_id, with_previous=was_visible)


def _is_passing(error: Exception) -> bool:
    """Whether it says nothing about the rows or the flow: a lost connection, a deadlock, a full disk."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    if isinstance(cause := error.__cause__, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    return type(cause).__name__ != "QueryCanceled"
