"""The runs that one step has called. Each question costs the same however many they are."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from automations import values
from automations.conf import config
from automations.models import Run
from automations.runs import transitions
from automations.runs.enqueue import Call, enqueue
from automations.runs.plans import Target
from automations.values import Json


class Children:
    def __init__(self, parent_id: UUID, call: UUID) -> None:
        self.call = call
        self._parent_id = parent_id
        self._all = Run.objects.filter(call=call, call__isnull=False)
        self._failed = Run.objects.failed_calls().filter(parent=parent_id, call=call)

    def start(self, index: int, target: Target, payload: Json, actor_id: Any, *, awaited: bool = True) -> UUID:
        """`actor_id` is the parent's, or a call would be a way round the ban on approving what you started."""
        _, payload = values.admit(payload, config(), "max_body_bytes", "the input")
        return enqueue(target, payload, "call", actor_id=actor_id, call=Call(self.call, index, awaited))

    def started(self) -> int:
        last = self._all.order_by("-call_index").values_list("call_index", flat=True).first()
        return 0 if last is None else last + 1

    def under_way(self) -> int:
        # Compared here, or the database might go through all of the call's runs.
        return list(Run.objects.awaited().filter(parent=self._parent_id).values_list("call", flat=True)).count(
            self.call
        )

    def first_failed(self) -> Run | None:
        failed = self._failed.values_list("call_index", "id")
        return Run.objects.only("call_index", "error").get(pk=min(failed)[1]) if failed else None

    def retry_failed(self) -> None:
        transitions.retry(self._failed.exclude(status="failed", started_at=None))

    def retry_orphaned(self) -> None:
        """Those that were cancelled only because this run had ended, as it evidently goes on."""
        transitions.retry(self._failed.filter(error_code=Run.Code.ORPHANED))

    def results(self) -> Iterator[tuple[UUID, str, str, str]]:
        return self._all.order_by("call_index").values_list("id", "status", "output", "error").iterator(chunk_size=50)
