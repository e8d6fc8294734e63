"""How the whole queue is doing, from the database, so that any process gives the same answer."""

from collections.abc import Iterator
from statistics import quantiles
from typing import TYPE_CHECKING, Any

from django.db.models import Count, Min, QuerySet, Sum

from automations.models import Run, Tally
from automations.models.runs import NOT_SUCCEEDED, READY
from automations.runs import clock, pulse
from automations.runs.tallying import COUNTS

if TYPE_CHECKING:
    from prometheus_client import Metric

LATE_SECONDS = 60
RECENT_RUNS = 1_000
_LABELS = ["organization", "flow"]


def lateness() -> float:
    """For how many seconds the oldest run has been due to start, or to be woken."""
    now = clock.now()
    # A run that was woken keeps its old place in line, which says nothing of how long it has been due.
    new = Run.objects.filter(READY, started_at=None, lane="", awaits="").aggregate(first=Min("queued_at"))["first"]
    unwoken = Run.objects.filter(due_at__lt=now).aggregate(first=Min("due_at"))["first"]
    return (now - min(now, new or now, unwoken or now)).total_seconds()


def ticks_arrive() -> bool:
    return pulse.seconds_since(pulse.TICK) < 2 * pulse.EVERY_SECONDS


class Metrics:
    """A Prometheus collector."""

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

        yield GaugeMetricFamily("automations_oldest_due_run_seconds", "How long it has been due.", lateness())
        yield GaugeMetricFamily("automations_tick_age_seconds", "Since the last.", pulse.seconds_since(pulse.TICK))

        unfinished = GaugeMetricFamily("automations_runs", "Unfinished runs.", labels=[*_LABELS, "status"])
        runs = Run.objects.filter(NOT_SUCCEEDED, status__in=["pending", "running", "waiting"])
        for *labels, count in _by_flow(runs, "status").annotate(Count("pk")):
            unfinished.add_metric(list(map(str, labels)), count)
        yield unfinished

        ended = CounterMetricFamily("automations_runs_ended", "By outcome.", labels=[*_LABELS, "status"])
        took = SummaryMetricFamily("automations_run_seconds", "Of runs that succeeded.", labels=_LABELS)
        for organization, flow, *counts, seconds in _by_flow(Tally.objects.all()).annotate(
            *(Sum(name) for name in COUNTS)
        ):
            for status, count in zip(COUNTS, counts, strict=False):
                ended.add_metric([str(organization), flow, status], count)
            took.add_metric([str(organization), flow], counts[0], seconds)
        yield from (ended, took)

        recent = GaugeMetricFamily("automations_recent_run_seconds", "Of the last runs to end.", labels=["quantile"])
        if len(durations := _recent_durations()) > 1:
            cuts = quantiles(durations, n=100, method="inclusive")
            for percent in (50, 95, 99):
                recent.add_metric([str(percent / 100)], cuts[percent - 1])
        yield recent


def _by_flow(rows: QuerySet[Any], *more: str) -> QuerySet[Any, Any]:
    return rows.values_list("flow__organization", "flow__name", *more)


def _recent_durations() -> list[float]:
    last = Run.objects.filter(finished_at__isnull=False).order_by("-finished_at")[:RECENT_RUNS]
    return [
        (end - start).total_seconds() for start, end in last.values_list("started_at", "finished_at") if start and end
    ]
