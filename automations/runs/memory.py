"""What a flow remembers between runs. A run's writes are its own until it succeeds."""

from collections.abc import Collection, Mapping
from uuid import UUID

from django.db.models import F, Q, QuerySet

from automations import values
from automations.access.credentials import digest
from automations.chunks import chunks
from automations.models import Memory
from automations.runs import clock
from automations.runs.sql.database import lock_flow
from automations.values import Json

UNSEEN_SECONDS = 90 * 24 * 3600
NOTE_EVERY_SECONDS = 3600  # or a flow that polls each minute would rewrite all of its keys each time


def key_of(*parts: Json) -> str:
    return digest(values.encode(parts))


def read(flow_id: UUID, run_id: UUID, key: str) -> str | None:
    rows = Memory.objects.filter(Q(run=run_id) | Q(run=None), flow=flow_id, key=key)
    return rows.order_by(F("run").asc(nulls_last=True)).values_list("value", flat=True).first()


def known(flow_id: UUID, keys: Collection[str], run_id: UUID | None = None) -> set[str]:
    """Those that are kept, or held by a real run that is under way: if that fails, they are new again."""
    under_way = Q(run__status__in=["pending", "running", "waiting"], run__version__number__isnull=False)
    rows = Memory.objects.filter(Q(run=None) | Q(run=run_id) | under_way, flow=flow_id)
    return {key for some in chunks(keys) for key in rows.filter(key__in=some).values_list("key", flat=True)}


def write(flow_id: UUID, run_id: UUID | None, entries: Mapping[str, str], *, expires: bool = False) -> None:
    row = {"flow_id": flow_id, "run_id": run_id, "seen_at": clock.now() if expires else None}
    for some in chunks(entries):
        Memory.objects.filter(flow=flow_id, run=run_id, key__in=some).delete()
        Memory.objects.bulk_create(Memory(**row, key=key, value=entries[key]) for key in some)


def note_seen(flow_id: UUID, keys: Collection[str]) -> None:
    stale = Memory.objects.filter(Q(seen_at=None) | Q(seen_at__lt=clock.after(-NOTE_EVERY_SECONDS)), flow=flow_id)
    for some in chunks(keys):
        stale.filter(key__in=some, run=None).update(seen_at=clock.now())


def expired() -> QuerySet[Memory]:
    return Memory.objects.filter(seen_at__lt=clock.after(-UNSEEN_SECONDS - NOTE_EVERY_SECONDS), run=None)


def keep(flow_id: UUID, run_id: UUID) -> None:
    """Make a run's writes the flow's."""
    lock_flow(flow_id)
    written = Memory.objects.filter(run=run_id)
    Memory.objects.filter(flow=flow_id, run=None, key__in=written.values("key")).delete()
    written.update(run=None)
