"""The chore that fires schedules and record dates. Its row lock makes each fire once, whoever races."""

from collections import defaultdict
from datetime import datetime, timedelta
from time import monotonic

from django.db.models import Q

from automations import values
from automations.models import Listener
from automations.runs import clock
from automations.runs.plans import entrance
from automations.runs.sql.database import bounded_transaction
from automations.triggers.listeners import Listening, listening
from automations.triggers.record_dates import RecordDateSettings, fire_due_rows
from automations.triggers.schedules import ScheduleSettings

DATE_POLL = timedelta(minutes=1)
# How late a row may be committed, or a date be moved into the past, and still be noticed.
DATE_SLACK = timedelta(days=1)
AFTER_A_FAILURE = timedelta(minutes=10)
TURN_SECONDS = 2
# Of one transaction. Each timer takes a savepoint, of which PostgreSQL keeps 64 in memory, and SQLite has one writer.
BATCH, BATCH_SECONDS = 50, 0.1


def first_due(settings: ScheduleSettings | RecordDateSettings, now: datetime) -> datetime | None:
    return next(settings.times(now), None) if isinstance(settings, ScheduleSettings) else now


def fire_timers() -> int:
    now, count, ends = clock.now(), 0, monotonic() + TURN_SECONDS
    due = Listener.objects.filter(next_at__lte=now).order_by("next_at")
    while monotonic() < ends:
        with bounded_transaction():
            if not (timers := list(due.select_for_update(skip_locked=True, no_key=True)[:BATCH])):
                break
            count += _fire_some(timers, now)
    return count


def _fire_some(timers: list[Listener], now: datetime) -> int:
    ends, fired = monotonic() + BATCH_SECONDS, defaultdict(list)
    listeners = {each.target.flow_id: each for each in listening(Q(pk__in=[timer.pk for timer in timers]))}
    for timer in timers:
        _fire(timer, listeners[timer.flow_id], now)
        fired[timer.next_at, timer.since].append(timer.pk)
        if monotonic() > ends:
            break
    for (next_at, since), ids in fired.items():  # those that were due together mostly are so again
        Listener.objects.filter(pk__in=ids).update(next_at=next_at, since=since)
    return sum(map(len, fired.values()))


def _fire(timer: Listener, listener: Listening, now: datetime) -> None:
    due_at = timer.next_at
    timer.next_at = now + AFTER_A_FAILURE  # stands if the trigger fails, which sets it aside for a while

    def start(listener: Listening) -> None:
        entrance(listener.target.version_id).require_trigger()
        if isinstance(listener.settings, ScheduleSettings):
            listener.fire("schedule", values.copy({"scheduled_for": due_at, "fired_at": now}))
            timer.next_at = first_due(listener.settings, now)  # from now, so missed instants make one run
            timer.since = None  # which only dates need, and which would keep it from sharing an update
            return
        since = timer.since or now
        if fire_due_rows(listener, since, now):
            # None for a reminder, which is wrong once its date has passed.
            slack = DATE_SLACK if listener.settings.offset >= timedelta() else timedelta()
            timer.next_at, timer.since = now + DATE_POLL, max(since, now - slack)
        else:
            timer.next_at = clock.now()

    listener.safely("timer", start, catches_up=True)
