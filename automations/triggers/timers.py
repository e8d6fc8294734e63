"""The chore that fires schedules and record dates. Its row lock makes each fire once, whoever races."""

from datetime import datetime, timedelta
from time import monotonic

from django.db.models import Q

from automations import values
from automations.models import Listener
from automations.runs import chores, clock
from automations.runs.database import bounded_transaction
from automations.triggers.listeners import Listening, listening
from automations.triggers.record_dates import RecordDateSettings, fire_due_rows
from automations.triggers.schedules import ScheduleSettings

DATE_POLL = timedelta(minutes=1)
# How late a row may be committed, or a date be moved into the past, and still be noticed.
DATE_SLACK = timedelta(days=1)
AFTER_A_FAILURE = timedelta(minutes=10)
TURN_SECONDS = 2


def first_due(settings: ScheduleSettings | RecordDateSettings, now: datetime) -> datetime | None:
    return next(settings.times(now), None) if isinstance(settings, ScheduleSettings) else now


def fire_timers() -> int:
    now, count, ends = clock.now(), 0, monotonic() + TURN_SECONDS
    due = Listener.objects.filter(next_at__lte=now).order_by("next_at")
    while monotonic() < ends:
        with bounded_transaction():
            timer = due.select_for_update(skip_locked=True, no_key=True).first()
            if timer is None:
                break
            _fire(timer, now)
        count += 1
    return count


def _fire(timer: Listener, now: datetime) -> None:
    due_at = timer.next_at
    timer.next_at = now + AFTER_A_FAILURE  # stands if the trigger fails, which sets it aside for a while

    def start(listener: Listening) -> None:
        if isinstance(listener.settings, ScheduleSettings):
            listener.fire("schedule", values.copy({"scheduled_for": due_at, "fired_at": now}))
            timer.next_at = first_due(listener.settings, now)  # from now, so missed instants make one run
            return
        since = timer.since or now
        if fire_due_rows(listener, since, now):
            # None for a reminder, which is wrong once its date has passed.
            slack = DATE_SLACK if listener.settings.offset >= timedelta() else timedelta()
            timer.next_at, timer.since = now + DATE_POLL, max(since, now - slack)
        else:
            timer.next_at = clock.now()

    listening(Q(pk=timer.pk))[0].safely("timer", start)
    timer.save(update_fields=["next_at", "since"])


chores.CHORES.append(fire_timers)
