"""Deleting old runs, in batches small enough that nothing waits for them."""

from collections.abc import Iterator
from time import monotonic
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from automations import values
from automations.chunks import chunks
from automations.conf import config
from automations.models import File, Flow, Memory, Notification, Receipt, Review, Run, Signal, Step, Version
from automations.models.ids import id_at
from automations.models.submissions import FORM_DAYS, Submission
from automations.runs import clock, memory, record_links
from automations.runs.maintenance import counter
from automations.runs.sql.database import bounded_transaction, lock_ids

BATCH = 200
STEP_BATCH = 10_000
READ_BATCH = 50_000
HOUR, DAY = 3600, 24 * 3600
NOTICE_DAYS = 90
TESTS_SECONDS = 10


def crowded_flows() -> list[UUID]:
    """Those that may have runs to delete."""
    counted = Run.objects.values("flow").annotate(runs=Count("*")).filter(runs__gt=config().keep_runs)
    return list(dict.fromkeys([*_day_limits(Flow.objects.all()), *counted.values_list("flow", flat=True)]))


def _day_limits(flows: QuerySet[Flow]) -> dict[UUID, float]:
    """Each published `keep_days`. Read from the text, so that it also holds for a flow that no longer compiles."""
    texts = flows.filter(published__document__contains='"keep_days"').values_list("pk", "published__document")
    limits = ((pk, (values.decode(text).get("settings") or {}).get("keep_days")) for pk, text in texts.iterator())
    return {pk: float(days) for pk, days in limits if days}


def prune() -> int:
    """All at once. Returns how many runs went."""
    gone = sum(count for flow_id in crowded_flows() for count, _ in prune_flow(flow_id))
    prune_the_rest()
    return gone


def prune_flow(flow_id: UUID, after: UUID | None = None) -> Iterator[tuple[int, UUID]]:
    """Oldest first. After each batch it yields how many runs went, and the `after` with which to go on."""
    finished = Run.objects.filter(flow=flow_id, finished_at__isnull=False)
    expired = _expired(flow_id, finished)
    spare = finished.filter(expired).order_by("id").values_list("id", flat=True)
    while ids := list((spare.filter(id__gt=after) if after else spare)[:BATCH]):
        count, after = _delete_first(ids, expired)
        yield count, after


def _expired(flow_id: UUID, finished: QuerySet[Run]) -> Q:
    keep = config()
    expired = (
        _beyond_newest(finished, keep.keep_runs)
        & Q(finished_at__lt=clock.after(-keep.keep_hours * HOUR))
        & (Q(finished_at__lt=clock.after(-keep.keep_days * DAY)) | _beyond_newest(finished, keep.keep_most_runs))
        & ~Q(status="failed", finished_at__gt=clock.after(-keep.keep_failed_days * DAY))
        & ~Q(dedupe_key__gt="", created_at__gt=clock.after(-keep.keep_key_hours * HOUR))
    )
    if days := _day_limits(Flow.objects.filter(pk=flow_id)).get(flow_id):
        expired |= Q(finished_at__lt=clock.after(-days * DAY))
    return expired


def _beyond_newest(runs: QuerySet[Run], count: int) -> Q:
    first = runs.order_by("-id").values_list("id", flat=True)[count:].first()
    return Q(id__lte=first) if first else Q(pk__in=[])


def _delete_first(ids: list[UUID], expired: Q) -> tuple[int, UUID]:
    """As many as one short transaction can. Returns how many went, and the last that was looked at."""
    with bounded_transaction():
        # Judged under the lock, as one may be retried at this moment.
        doomed = lock_ids(_unneeded(Run.objects.filter(expired, pk__in=ids)))
        beyond = Step.objects.filter(run__in=doomed).order_by("run_id").values_list("run", flat=True)[STEP_BATCH:]
        last = next(iter(beyond[:1]), ids[-1])
        doomed = [run_id for run_id in doomed if run_id <= last]
        Run.objects.filter(pk__in=doomed).only("pk").delete()
    return len(doomed), last


def _unneeded(runs: QuerySet[Run]) -> QuerySet[Run]:
    # A parent reads its children's results when it goes on. A failed one may be retried, and would call them again.
    caller = Run.objects.filter(
        Q(finished_at=None) | Q(status="failed") | Q(status="cancelled", awaited=True), pk=OuterRef("parent")
    )
    return runs.filter(unsettled=False).exclude(Q(call__isnull=False) & Q(Exists(caller))).order_by("id")


def prune_the_rest() -> None:
    # These name their run without a constraint, so a worker may have added one while the run was being deleted.
    is_lost = ~Exists(Run.objects.filter(pk=OuterRef("run")))
    for model in (Review, Memory, Receipt):
        _in_batches(model.objects.filter(is_lost, run__isnull=False))
    # A request's files are stored just before their run.
    arriving = [id_at(clock.after(seconds).timestamp()) for seconds in (-HOUR, HOUR)]
    _in_batches(File.objects.filter(is_lost).exclude(run__gt=arriving[0], run__lt=arriving[1]))
    unread, kept_from = (
        Receipt.objects.filter(signal=OuterRef("pk"), read=False),
        clock.after(-config().signal_hours * HOUR),
    )
    _in_batches(Signal.objects.filter(~Exists(unread), sent_at__lt=kept_from, matched_at__lt=kept_from))
    _in_batches(memory.expired())
    counter.fold_old_hours()
    _in_batches(Notification.objects.filter(topic__gt="", created_at__lt=clock.after(-NOTICE_DAYS * DAY)))
    _in_batches(record_links.unneeded())
    _in_batches(Submission.objects.filter(at__lt=clock.after(-FORM_DAYS * DAY)))
    _prune_tests()


def _prune_tests() -> None:
    """Test versions that no run uses, and then the holders of files that have no version left."""
    used = set(Run.objects.filter(version__number__isnull=True).values_list("version", flat=True).distinct())
    ends = monotonic() + TESTS_SECONDS
    for version_id, flow_id in Version.objects.filter(number=None).order_by("id").values_list("id", "flow"):
        # One at a time: Run.version has no index, so the database reads all runs to check its constraint.
        if version_id not in used and monotonic() < ends:
            _delete_if_unused(
                Version.objects.filter(pk=version_id), Run.objects.filter(flow=flow_id, version=version_id)
            )
    for flow_id in Flow.objects.filter(kind=Flow.Kind.FILE, versions=None).values_list("id", flat=True):
        _delete_if_unused(Flow.objects.filter(pk=flow_id), Version.objects.filter(flow=flow_id))


def _delete_if_unused(row: QuerySet[Any], users: QuerySet[Any]) -> None:
    with bounded_transaction():
        # A test that is starting has locked the version and the holder that it uses again.
        if list(row.select_for_update(skip_locked=True).values_list("pk")) and not users.exists():
            row.only("pk").delete()


def _in_batches(rows: QuerySet[Any]) -> None:
    # Many ids are read at once, as finding them may take a scan.
    while ids := list(rows.values_list("pk", flat=True)[:READ_BATCH]):
        for some in chunks(ids, BATCH):
            with bounded_transaction():
                rows.model.objects.filter(pk__in=some).only("pk").delete()
