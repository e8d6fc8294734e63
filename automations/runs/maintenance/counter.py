"""Counting ended runs by the hour, as a chore, so that ending a run touches no shared row."""

from datetime import UTC, datetime, timedelta

from django.db.models import Count, DurationField, F, Q, QuerySet, Sum

from automations.chunks import chunks
from automations.models import Mark, Run, Tally
from automations.runs import clock
from automations.runs.process import process
from automations.runs.sql.database import bounded_transaction

HOUR = 3600
EVERY_SECONDS = 5
LAG_SECONDS = 10  # between the time that a run's end bears and its commit
BATCH = 20_000
KEEP_HOURS = 35 * 24
COUNTS = ("succeeded", "failed", "cancelled", "seconds")
_SUCCEEDED = Q(status__in=["succeeded", "succeeded_with_errors"])
_MARK = Mark.objects.filter(name="tally")


def hour_of(time: datetime) -> int:
    return int(time.timestamp() // HOUR)


def start_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * HOUR, UTC)


def tallied_until() -> datetime:
    return _MARK.values_list("at", flat=True).first() or start_of(hour_of(clock.now()) - KEEP_HOURS)


def count_ended() -> int:
    if process.is_time_for("counting", EVERY_SECONDS) and tally():
        process.done_at.pop("counting", None)  # there is more
    return 0


def tally() -> bool:
    """Count one batch. Returns whether there is more."""
    until = clock.after(-LAG_SECONDS)
    with bounded_transaction():
        if not _MARK.exists():
            Mark.objects.bulk_create([Mark(name="tally", at=tallied_until())], ignore_conflicts=True)
        if (mark := _MARK.select_for_update(skip_locked=True).first()) is None:
            return False
        ends = (
            Run.objects.filter(finished_at__gte=mark.at).order_by("finished_at").values_list("finished_at", flat=True)
        )
        if (first := ends.first()) is None or first >= until:
            return False
        full = ends[BATCH:].first()
        reached = min(until, start_of(hour_of(first) + 1), full + timedelta(microseconds=1) if full else until)
        _add(count(Run.objects.all(), first, reached), hour_of(first))
        _MARK.update(at=reached)
    return reached < until


def fold_old_hours() -> None:
    """Into hour 0, as the totals that /metrics gives must never go down."""
    old = Tally.objects.filter(hour__range=(1, hour_of(clock.now()) - KEEP_HOURS - 1))
    for hour in old.values_list("hour", flat=True).distinct():
        with bounded_transaction():
            _MARK.select_for_update().first()  # one at a time
            rows = old.filter(hour=hour)
            _add([Tally(**row, hour=0) for row in rows.values("flow_id", "owner_id", *COUNTS)], 0)
            rows.delete()


def count(runs: QuerySet[Run], since: datetime, until: datetime) -> list[Tally]:
    """Within one hour. Tests do not count."""
    # A subquery, or SQLite would go flow by flow through all runs.
    in_time = Run.objects.filter(finished_at__gte=since, finished_at__lt=until).values("pk")
    ended = runs.filter(pk__in=in_time, version__number__isnull=False)
    rows = ended.values("flow_id", "owner_id").annotate(
        succeeded=Count("pk", filter=_SUCCEEDED),
        failed=Count("pk", filter=Q(status="failed")),
        cancelled=Count("pk", filter=Q(status="cancelled")),
        seconds=Sum(F("finished_at") - F("started_at"), filter=_SUCCEEDED, output_field=DurationField()),
    )
    return [
        Tally(**{**row, "seconds": (row["seconds"] or timedelta()).total_seconds()}, hour=hour_of(since))
        for row in rows
    ]


def _add(new: list[Tally], hour: int) -> None:
    by_key = {(each.flow_id, each.owner_id): each for each in new}
    for flows in chunks({each.flow_id for each in new}):
        stored = Tally.objects.filter(hour=hour, flow__in=flows)
        for old in stored:
            if (each := by_key.setdefault((old.flow_id, old.owner_id), old)) is not old:
                for name in COUNTS:
                    setattr(each, name, getattr(each, name) + getattr(old, name))
        stored.delete()
    Tally.objects.bulk_create(by_key.values(), batch_size=500)
