"""How the whole queue is doing, from the database, so that any process gives the same answer."""

from collections import Counter
from collections.abc import Iterator
from statistics import quantiles
from typing import TYPE_CHECKING

from django.db.models import Count, F, Min, Q, Sum

from automations import values
from automations.models import Diagnosis, Run, Tally
from automations.records.outbox.listening import seconds_waiting
from automations.runs import clock
from automations.runs.maintenance.counter import COUNTS
from automations.runs.monitoring import pulse

if TYPE_CHECKING:
    from prometheus_client import Metric

RECENT_RUNS = 1_000
_FLOW = ["flow__organization", "flow__name"]
_LABELS = ["organization", "flow"]


def lateness() -> float:
    """For how many seconds the oldest run has been due to start or go on, or a write to become one."""
    now = clock.now()
    # Only where a run's place in line says how long it has been due: not after a limit or a pause held it.
    in_line = Run.objects.ready().filter(
        Q(started_at=None) | Q(started_at__lt=F("queued_at")), lane="", throttled=False
    )
    queued = in_line.aggregate(first=Min("queued_at"))["first"]
    unwoken = Run.objects.filter(due_at__lt=now).aggregate(first=Min("due_at"))["first"]
    return max((now - min(now, queued or now, unwoken or now)).total_seconds(), seconds_waiting())


def ticks_arrive() -> bool:
    return pulse.seconds_since(pulse.TICK) < 2 * pulse.EVERY_SECONDS


class Metrics:
    """A Prometheus collector."""

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

        yield GaugeMetricFamily("automations_oldest_due_run_seconds", "How long it has been due.", lateness())
        yield GaugeMetricFamily("automations_tick_age_seconds", "Since the last.", pulse.seconds_since(pulse.TICK))

        unfinished = GaugeMetricFamily("automations_runs", "Unfinished runs.", labels=[*_LABELS, "status"])
        counts = Run.objects.unfinished().values_list(*_FLOW, "status").annotate(Count("pk"))
        for organization, flow, status, count in counts:
            unfinished.add_metric([str(organization), flow, status], count)
        yield unfinished

        broken = GaugeMetricFamily("automations_flow_problems", "Of each enabled flow that has any.", labels=_LABELS)
        problems = Counter[tuple[str, str]]()  # outgoing webhooks can share a name
        for organization, flow, text in Diagnosis.objects.filter(flow__enabled=True).values_list(*_FLOW, "problems"):
            problems[str(organization), flow] += len(values.decode(text))
        for place, count in problems.items():
            broken.add_metric(place, count)
        yield broken
        yield GaugeMetricFamily("automations_flows_with_problems", "Enabled, but unable to work.", len(problems))

        ended = CounterMetricFamily("automations_runs_ended", "By outcome.", labels=[*_LABELS, "status"])
        took = SummaryMetricFamily("automations_run_seconds", "Of runs that succeeded.", labels=_LABELS)
        totals = Tally.objects.values_list(*_FLOW).annotate(*(Sum(name) for name in COUNTS))
        for organization, flow, succeeded, failed, cancelled, seconds in totals:
            labels = [str(organization), flow]
            for status, count in {"succeeded": succeeded, "failed": failed, "cancelled": cancelled}.items():
                ended.add_metric([*labels, status], count)
            took.add_metric(labels, succeeded, seconds)
        yield from (ended, took)

        recent = GaugeMetricFamily("automations_recent_run_seconds", "Of the last runs to end.", labels=["quantile"])
        if len(durations := _recent_durations()) > 1:
            cuts = quantiles(durations, n=100, method="inclusive")
            for percent in (50, 95, 99):
                recent.add_metric([str(percent / 100)], cuts[percent - 1])
        yield recent


def _recent_durations() -> list[float]:
    last = Run.objects.filter(finished_at__isnull=False).order_by("-finished_at")[:RECENT_RUNS]
    return [
        (end - start).total_seconds() for start, end in last.values_list("started_at", "finished_at") if start and end
    ]
