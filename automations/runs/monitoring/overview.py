"""The figures of the overview page, for the runs that one user may see."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, Sum

from automations.access import rules
from automations.access.backends import User
from automations.models import Flow, Tally
from automations.runs import clock
from automations.runs.maintenance import counter
from automations.runs.maintenance.counter import COUNTS

TOP_FLOWS = 8
# Longer than the chore stays behind while anything is running.
LIVE_SECONDS = 60


@dataclass
class Period:
    start: datetime
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    seconds: float = 0

    @property
    def runs(self) -> int:
        return self.succeeded + self.failed + self.cancelled

    @property
    def mean_seconds(self) -> float:
        return self.seconds / (self.succeeded or 1)

    def add(self, other: object) -> None:
        for name in COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))


@dataclass
class Overview:
    total: Period
    periods: list[Period]
    unfinished: Counter[str] = field(default_factory=Counter)
    oldest_ready: datetime | None = None
    failing: list[tuple[Flow, int]] = field(default_factory=list)
    backlogs: list[tuple[Flow, int]] = field(default_factory=list)


def overview(user: User, periods: int, hours_each: int) -> Overview:
    now, runs = clock.now(), rules.runs(user)
    first = (counter.hour_of(now) // hours_each - periods + 1) * hours_each
    made = Overview(
        Period(counter.start_of(first)), [Period(counter.start_of(first + n * hours_each)) for n in range(periods)]
    )
    stored = rules.tallies(user).filter(hour__gte=first)
    by_hour: Iterable[Any] = stored.values("hour").annotate(**{f"all_{name}": Sum(name) for name in COUNTS})
    counted = [Tally(hour=row["hour"], **{name: row[f"all_{name}"] for name in COUNTS}) for row in by_hour]
    since = max(counter.tallied_until(), clock.after(-LIVE_SECONDS))
    turn = max(since, counter.start_of(counter.hour_of(now)))
    live = [each for span in ((since, turn), (turn, now)) if span[0] < span[1] for each in counter.count(runs, *span)]
    for each in (*counted, *live):
        made.periods[min((each.hour - first) // hours_each, periods - 1)].add(each)
        made.total.add(each)

    failures = Counter[UUID](dict(stored.filter(failed__gt=0).values_list("flow").annotate(Sum("failed"))))
    for each in live:
        failures[each.flow_id] += each.failed
    pending = Counter[UUID]()
    unfinished = runs.unfinished()
    for status, flow_id, count in unfinished.values_list("status", "flow").annotate(count=Count("*")):
        made.unfinished[status] += count
        pending[flow_id] += count * (status == "pending")
    made.oldest_ready = runs.ready().aggregate(first=Min("queued_at"))["first"]
    made.failing, made.backlogs = _top(failures), _top(pending)
    return made


def _top(counts: Counter[UUID]) -> list[tuple[Flow, int]]:
    top = dict((+counts).most_common(TOP_FLOWS))
    flows = Flow.objects.only("name").in_bulk(top)
    return [(flows[flow_id], count) for flow_id, count in top.items()]
