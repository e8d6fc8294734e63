"""Hands committed signals to the runs that wait for them.

A sender only inserts its signal, so its transaction holds nothing that a run needs. A sender and a run that begins to
wait cannot see each other until they commit. So each leaves a mark in its transaction, and looks for the other after
its commit: whichever commits last finds both. The tick looks for those who died in between.
"""

from time import monotonic
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from automations.conf import config
from automations.models import NewWait, Receipt, Run, Signal
from automations.models.runs import RunQuerySet
from automations.runs import clock, transitions
from automations.runs.sql.database import bounded_transaction, lock_ids, write_turn

BATCH = 500
TURN_SECONDS = 2


def match() -> int:
    """The chore. Returns how many runs it woke."""
    return match_signals() + match_waits()


def match_signals(after: int = 0) -> int:
    """Those that are still marked, from the id `after` on. One stays marked while a run that is owed it is locked."""
    count, ends = 0, monotonic() + TURN_SECONDS
    marked = Signal.objects.unmatched().order_by("pk")
    while monotonic() < ends and (keys := dict(marked.filter(pk__gt=after).values_list("pk", "key")[:BATCH])):
        woken, unserved = _serve(Run.objects.filter(signal_key__in=set(keys.values())), ends)
        done = marked.filter(pk__in=keys).exclude(key__in=unserved.values("signal_key"))
        with bounded_transaction():
            held = list(done.select_for_update(skip_locked=True).values_list("pk", flat=True))
            Signal.objects.filter(pk__in=held).update(matched_at=clock.now())
        count, after = count + woken, max(keys)
    return count


def match_waits(*only: Q) -> int:
    if not (waits := dict(NewWait.objects.filter(*only).values_list("pk", "run")[:BATCH])):
        return 0
    woken, unserved = _serve(Run.objects.filter(pk__in=set(waits.values())), monotonic() + TURN_SECONDS)
    with write_turn():
        NewWait.objects.filter(pk__in=waits).exclude(run__in=unserved.values("pk")).delete()
    return woken


def with_next_signal(runs: RunQuerySet) -> RunQuerySet:
    """Those that wait for a signal, each with the id of the first that it is owed, or None, as `next_signal`."""
    key, came, run = OuterRef("signal_key"), OuterRef("created_at"), OuterRef(OuterRef("pk"))
    in_time = Q(IsNull(OuterRef("due_at"), True)) | Q(sent_at__lt=OuterRef("due_at"))
    firsts = (
        Subquery(signals.filter(in_time).values("pk")[:1])
        for signals in (older_unmatched(key, came, run), kept(key, came, run))
    )
    return runs.filter(signal_key__gt="").annotate(next_signal=Coalesce(*firsts))


def kept(key: Any, came: Any, run: Any) -> QuerySet[Signal]:
    """Those sent since the run came to be, which it has not had. Each argument may be an expression."""
    is_kept = Q(matched_at=None) | Q(matched_at__gt=clock.after(-config().signal_hours * 3600))
    return _not_had(key, run).filter(is_kept, sent_at__gte=came)


def older_unmatched(key: Any, came: Any, run: Any) -> QuerySet[Signal]:
    """Those sent before the run came to be. They count for it only if it was waiting when they were committed."""
    return _not_had(key, run).filter(matched_at=None, sent_at__lt=came)


def _not_had(key: Any, run: Any) -> QuerySet[Signal]:
    had = Receipt.objects.filter(signal=OuterRef("pk"), run=run)
    return Signal.objects.filter(~Exists(had), key=key).order_by("sent_at", "id")


def _serve(runs: RunQuerySet, ends: float) -> tuple[int, RunQuerySet]:
    """Returns how many were woken, and those that are still owed a signal."""
    owed = with_next_signal(runs).filter(Q(next_signal__isnull=False))
    count = 0
    while owed.exists():
        woken = _hand_over(owed)
        count += woken
        if not woken or monotonic() > ends:
            return count, owed
    return count, runs.none()


def _hand_over(owed: RunQuerySet) -> int:
    with bounded_transaction():
        locked = lock_ids(owed.order_by("created_at"), BATCH)
        # Read again under the lock: a run may have had its signal and begun another wait since the query began.
        rows: QuerySet[Any] = owed.filter(pk__in=locked)
        if not (handed := dict(rows.values_list("pk", "next_signal"))):
            return 0
        Receipt.objects.bulk_create(Receipt(run_id=run, signal_id=signal) for run, signal in handed.items())
        return transitions.wake(Run.objects.filter(pk__in=handed), Run.Wait.SIGNAL)
