"""Turning the outbox's entries into runs, exactly once and in the order of the writes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from time import monotonic

from django.db import connection
from django.db.models import Q

from automations.events.cause import Cause, caused_by
from automations.records.model_source import ModelSource
from automations.records.outbox import installing, marking
from automations.records.outbox import listening as copies
from automations.records.outbox.entries import Entry, Outbox, Overtaken, waiting_topics
from automations.records.outbox.history import Heard, changes_in, next_batch
from automations.records.outbox.judging import seen_by
from automations.records.outbox.past import Crowded, Past
from automations.records.outbox.watches import Watches, model_sources, topic_of
from automations.runs.enqueue import batch
from automations.runs.monitoring import tracing
from automations.runs.process import process
from automations.runs.sql.database import bounded_transaction, is_passing, write_turn
from automations.transactions import bounded
from automations.triggers.listeners import Listening, listening
from automations.triggers.records import fire_change, wanted_by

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
                    count += _relay_if_free(sources[topic], Outbox(alias, topic))
    return count


@contextmanager
def _alone(what: str) -> Iterator[None]:
    """One model or database that fails holds up no other, and its entries wait."""
    try:
        yield
    except Exception:
        if process.is_time_for(f"complaining of {what}", COMPLAIN_SECONDS):
            logger.exception("The writes to %s cannot be turned into runs yet. They are kept.", what)


def _relay_if_free(source: ModelSource, outbox: Outbox) -> int:
    if not (turn := process.relaying[outbox.topic]).acquire(blocking=False):
        return 0
    try:
        outbox.settle()
        watches = installing.widen(source)
        installing.require(source, present=watches)
        return _relay(source, outbox, watches, BATCH)
    finally:
        turn.release()


def _relay(source: ModelSource, outbox: Outbox, watches: Watches, most: int) -> int:
    entries = list[Entry]()
    try:
        with bounded(outbox.alias, one_snapshot=True):
            if not outbox.db.try_lock(outbox.topic):
                return 0
            outbox.db.set_locally("jit", "off")  # the stand-ins look costly, and compiling takes longer than they do
            entries = next_batch(outbox, most, several_tables=sum(bool(each.record) for each in watches.values()) > 1)
            past = Past(outbox, watches)
            shares = _shares(source, past, changes_in(entries, outbox, past, source) if entries else [])
    except installing.Unwatched as error:
        if (wider := installing.widen(source, error.checks)) == watches:
            raise
        return _relay(source, outbox, wider, most)
    except Exception as error:
        if not entries or is_passing(error):
            raise
        source.snapshot(source.model._base_manager.using(outbox.alias).filter(pk__isnull=True))  # or no row is at fault
        if most > 1:  # until the batch is no longer crowded, or is only the row that cannot be read
            return _relay(source, outbox, watches, max(min(most, len(entries)) // 4, 1))
        shares = [_Share(each, error=error) for each in listening(Q(topic=outbox.topic, pk__lte=entries[0].listener))]
    with bounded_transaction(outbox.alias), outbox.taking(entries):
        outbox.db.try_lock(outbox.topic)  # only to keep other workers from reading the same batch
        for share in shares:
            share.listener.safely(outbox.topic, partial(_start, source, share), retried=True)
        if not all(watch.record for watch in watches.values()):
            outbox.drop_spent_access_entries()
    outbox.settle()
    return len(entries)


def _shares(source: ModelSource, past: Past, changes: list[Heard]) -> list[_Share]:
    changes = [each for each in changes if each.entry.mark != marking.QUIET]
    homes = {each.change.organization_id for each in changes}
    shares = [_Share(each) for each in listening(Q(topic=topic_of(source), organization__in=homes))]
    for share in shares:
        listener = share.listener
        try:
            since = (each for each in changes if listener.id <= each.entry.listener)
            if wanted := [each for each in since if wanted_by(listener, each.change)]:
                share.heard = seen_by(listener.reach(), wanted, past, source)
        except Exception as error:
            if is_passing(error) or isinstance(error, Crowded | installing.Unwatched):
                raise
            share.error = error
    return [share for share in shares if share.heard or share.error]


@batch()
def _start(source: ModelSource, share: _Share, listener: Listening) -> None:
    if share.error:
        raise share.error
    read_mark = cache(marking.read)
    for heard, was_visible in share.heard:
        actor_id, behind, trace = read_mark(heard.entry.mark)
        with caused_by(behind), tracing.span("write", trace) if trace else nullcontext():
            fire_change(listener, source, heard.change, actor_id, with_previous=was_visible)
