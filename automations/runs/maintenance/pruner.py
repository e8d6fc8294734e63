"""Deleting old runs, in batches small enough that nothing waits for them."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from automations.conf import config
from automations.models import Notification, Receipt, Run, Signal, Step
from automations.runs import clock
from automations.runs.maintenance import counter
from automations.runs.sql.database import bounded_transaction, lock_ids

BATCH = 200
STEP_BATCH = 10_000
HOUR, DAY = 3600, 24 * 3600
NOTICE_DAYS = 90


def crowded_flows() -> list[UUID]:
    counted = Run.objects.values("flow").annotate(runs=Count("*")).filter(runs__gt=config().keep_runs)
    return list(counted.values_list("flow", flat=True))


def prune() -> int:
    """All at once. Returns how many runs went."""
    prune_the_rest()
    return sum(count for flow_id in crowded_flows() for count, _ in prune_flow(flow_id))


def prune_flow(flow_id: UUID, after: UUID | None = None) -> Iterator[tuple[int, UUID]]:
    """Oldest first. After each batch it yields how many runs went, and the `after` with which to go on."""
    finished = Run.objects.filter(flow=flow_id, finished_at__isnull=False).values_list("id", flat=True)
    newest_spare = finished.order_by("-id")[config().keep_runs :].first()
    spare = finished.filter(id__lte=newest_spare).order_by("id") if newest_spare else finished.none()
    while ids := list((spare.filter(id__gt=after) if after else spare)[:BATCH]):
        count, after = _delete_first(ids)
        yield count, after


def _delete_first(ids: list[UUID]) -> tuple[int, UUID]:
    """As many as one short transaction can. Returns how many went, and the last that was looked at."""
    with bounded_transaction():
        # Judged under the lock, as one may be retried at this moment.
        doomed = lock_ids(_expendable(Run.objects.filter(pk__in=ids)))
        beyond = Step.objects.filter(run__in=doomed).order_by("run_id").values_list("run", flat=True)[STEP_BATCH:]
        last = next(iter(beyond[:1]), ids[-1])
        doomed = [run_id for run_id in doomed if run_id <= last]
        Run.objects.filter(pk__in=doomed).only("pk").delete()
    return len(doomed), last


def _expendable(runs: QuerySet[Run]) -> QuerySet[Run]:
    keep = config()
    # A parent reads its children's results when it goes on, and a failed one may be retried.
    caller = Run.objects.filter(
        Q(finished_at=None) | Q(status="failed") | Q(status="cancelled", awaited=True), pk=OuterRef("parent")
    )
    return (
        runs.filter(finished_at__lt=clock.after(-keep.keep_hours * HOUR), unsettled=False)
        .exclude(status="failed", finished_at__gt=clock.after(-keep.keep_failed_days * DAY))
        .exclude(dedupe_key__gt="", created_at__gt=clock.after(-keep.keep_key_hours * HOUR))
        .exclude(Q(call__isnull=False) & Q(Exists(caller)))
        .order_by("id")
    )


def prune_the_rest() -> None:
    unread = Receipt.objects.filter(signal=OuterRef("pk"), read=False)
    _in_batches(Signal.objects.filter(~Exists(unread), sent_at__lt=clock.after(-config().signal_hours * HOUR)))
    counter.fold_old_hours()
    _in_batches(Notification.objects.filter(topic__gt="", created_at__lt=clock.after(-NOTICE_DAYS * DAY)))


def _in_batches(rows: QuerySet[Any]) -> None:
    while ids := list(rows.values_list("pk", flat=True)[:BATCH]):
        with bounded_transaction():
            rows.model.objects.filter(pk__in=ids).only("pk").delete()
