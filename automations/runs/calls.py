"""The runs that one step has called. Looking in on them costs the same however many they are."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Coalesce

from automations import values
from automations.conf import config
from automations.errors import Error, PermanentError
from automations.models import Run, Step
from automations.runs import clock, retries, transitions, unknown
from automations.runs.enqueue import Call, enqueue
from automations.runs.plans import Target, compiled_if_valid
from automations.runs.record_links import Given
from automations.values import Json


class Children:
    def __init__(self, parent_id: UUID, call: UUID) -> None:
        self.call = call
        self._parent_id = parent_id
        self._all = Run.objects.filter(call=call, call__isnull=False)
        self._failed = Run.objects.failed_calls().filter(parent=parent_id, call=call)

    def start(
        self,
        index: int,
        target: Target,
        payload: Json,
        actor_id: Any,
        *,
        awaited: bool = True,
        given: Collection[Given] = (),
    ) -> UUID:
        """`actor_id` is the parent's, or a call would be a way round the ban on approving what you started."""
        return enqueue(
            target, _admitted(payload), "call", actor_id=actor_id, call=Call(self.call, index, awaited, given)
        )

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

    def first_unknown(self) -> Run | None:
        return next(self._unknown(self._failed.only("call_index", "error").order_by("call_index")), None)

    def _unknown(self, children: QuerySet[Run]) -> Iterator[Run]:
        """Those that stopped at a call which may have gone through, their own or their children's."""
        return (child for child in children.exclude(error_code=PermanentError.code) if unknown.has_any(child.id))

    def retry_failed(self, target: Target, payloads: Sequence[Json], actor_id: Any, *, awaited: bool) -> None:
        """For a step that is tried again, and may now ask for something else. What has succeeded stays done."""
        first_step = Step.objects.filter(run=OuterRef("pk"), number=0).values("output")
        given = Coalesce(Subquery(first_step), "payload", output_field=TextField())
        rows = self._all.annotate(given=given).values_list("id", "call_index", "status", "awaited", "given")
        changed = set[UUID]()
        for run_id, index, status, was_awaited, text in rows.iterator(chunk_size=50):
            is_wanted = index in range(len(payloads)) and was_awaited == awaited
            if not (is_wanted and text == values.encode(payloads[index or 0])):
                if not (is_wanted and awaited and status in ("failed", "cancelled")):
                    raise _asks_for_something_else(index, run_id)
                changed.add(run_id)
        for child in self._locked(self._failed.filter(awaited=True)):
            is_same = child.id not in changed and child.flow_id == target.flow_id
            if is_same and child.owner_id == target.owner_id and (child.started_at or child.status != "failed"):
                self._go_on(child)
            elif _had_effects(child):
                if is_same:  # its owner's rights are not the caller's to use
                    raise PermanentError(f"Run {child.id} belongs to an earlier owner of its flow. Retry it first.")
                raise _asks_for_something_else(child.call_index, child.id)
            elif not Run.objects.filter(pk=child.id).in_flight(clock.now()).exists():
                retries.replace(child, target, _admitted(payloads[child.call_index or 0]), actor_id)

    def retry_orphaned(self) -> None:
        """Those that were cancelled only because this run had ended, as it evidently goes on."""
        for child in self._locked(self._failed.filter(error_code=Run.Code.ORPHANED)):
            self._go_on(child)

    def retry_unknown(self) -> None:
        """Those that stopped at a call whose outcome is unknown, for a step that a person has retried."""
        for child in self._unknown(self._locked(self._failed)):
            self._go_on(child)

    def _locked(self, children: QuerySet[Run]) -> QuerySet[Run]:
        return children.select_for_update(no_key=True, of=["self"]).defer("output").order_by("call_index")

    def _go_on(self, child: Run) -> None:
        newest = self._on_newest and not child.flow.archived
        if newest and child.flow.published_id != child.version_id:
            try:
                retries.go_on(child, child.owner_id, newest=True)
            except Error as error:
                raise PermanentError(
                    f"Run {child.id} cannot go on in its newest version. {error} Start it over."
                ) from None
        else:
            transitions.retry(Run.objects.filter(pk=child.id), on_newest=newest)

    @cached_property
    def _on_newest(self) -> bool:
        return Run.objects.values_list("on_newest", flat=True).get(pk=self._parent_id)

    def results(self) -> Iterator[tuple[UUID, str, str, str]]:
        return self._all.order_by("call_index").values_list("id", "status", "output", "error").iterator(chunk_size=50)


def _had_effects(child: Run) -> bool:
    """Whether a new run in its place could do something a second time."""
    if not child.position:
        return False
    if not (version := compiled_if_valid(child.version_id)):
        return True
    effects = [node.name for node, _ in version.plan.nodes() if node.type.effect != "pure"]
    done = Step.objects.filter(run=child.id, node__in=effects, status="succeeded")
    return done.exists() or retries.has_called(child) or unknown.has_any(child.id)


def _asks_for_something_else(index: int | None, run_id: UUID) -> PermanentError:
    return PermanentError(
        f"Item {index} has been run, as run {run_id}, and the call now asks for something else there."
        " Undo that change, or start the run over."
    )


def _admitted(payload: Json) -> Json:
    return values.admit(payload, config(), "max_body_bytes", "the input")[1]
