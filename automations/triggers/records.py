"""The record trigger."""

from collections.abc import Collection, Sequence
from typing import Annotated, Self, get_args

from django.db.models import Q
from pydantic import BaseModel, Field, model_validator

from automations.events import cause
from automations.events.types import RECORD_PREFIX
from automations.graph.fields import Filter, Picker, Verbatim, as_validator, as_value_error
from automations.records.sources import Operation, RecordChange, RecordSource, find_source, require_right
from automations.runs.enqueue import batch
from automations.runs.plans import Selective, entrance
from automations.triggers.listeners import Listening, listening
from automations.triggers.record_filters import OnRecords, fields_read
from automations.values import Json

ModelName = Annotated[str, as_validator(lambda name: find_source(name).name), Verbatim(), Picker("model")]


class RecordSettings(BaseModel, Selective, OnRecords):
    model: ModelName
    operations: list[Operation] = Field(default=list(get_args(Operation)), min_length=1)
    fields: Annotated[list[str], Picker("field")] = Field(
        default=[], description="An update counts only if it changes one of these."
    )
    when: Filter = ""

    @model_validator(mode="after")
    def _fields_are_exposed(self) -> Self:
        with as_value_error():
            find_source(self.model).check_fields(self.fields)
        return self

    def fields_named(self) -> tuple[str, ...]:
        return (*self.fields, *fields_read(self.when))

    def wants(self, operation: Operation, changed: Collection[str]) -> bool:
        concerns_fields = not self.fields or operation != "updated" or set(self.fields) & set(changed)
        return operation in self.operations and bool(concerns_fields)

    def may_want(self, change: RecordChange) -> bool:
        """A field that the record no longer has counts as changed, so that a failed run can say so."""
        return self.wants(change.operation, [*_changed(change), *(self.fields - change.record.keys())])

    def selects(self, payload: Json) -> bool:
        match payload:
            case {"operation": operation, "changed": list(changed)}:
                return self.wants(operation, changed)
        return True


def _changed(change: RecordChange) -> list[str]:
    previous = change.previous or change.record
    return [name for name, value in change.record.items() if value != previous.get(name)]


def wanted_by(listener: Listening, change: RecordChange) -> bool:
    if str(change.organization_id) != str(listener.organization_id):
        return False
    if (written := entrance(listener.target.version_id).broken_trigger) is not None:
        # Without `fields`, one of which may be gone. Each change then gets a failed run.
        return change.operation in written.get("operations", get_args(Operation))
    settings = listener.settings  # a subscription has none, and takes every change
    return not isinstance(settings, RecordSettings) or settings.may_want(change)


def record_payload(
    model: str, operation: str, id: Json, record: Json, previous: Json = None, changed: Collection[str] = ()
) -> Json:
    """What `trigger` holds in a run on a record, whether a change or a person has started it."""
    change = {"previous": previous, "changed": list(changed)}
    return {"model": model, "operation": operation, "id": id, "record": record, **change}


def fire_change(
    listener: Listening, source: RecordSource, change: RecordChange, actor_id: object, *, with_previous: bool = True
) -> None:
    previous = change.previous if with_previous else None
    payload = record_payload(source.name, change.operation, change.id, change.record, previous, _changed(change))
    listener.fire(RECORD_PREFIX + source.name, payload, actor_id)


def dispatch(source: RecordSource, changes: Sequence[RecordChange]) -> None:
    """For a source that reports its own changes. Those of models come through the relay."""
    topic = RECORD_PREFIX + source.name

    @batch()
    def start(listener: Listening) -> None:
        if not (wanted := [change for change in changes if wanted_by(listener, change)]):
            return
        visible = source.visible_ids(reach := listener.reach(), [change.id for change in wanted])
        if not visible:  # a hidden row has, for this flow, not changed, but a lost right to the model leaves a trace
            require_right(source, reach, "view")
        for change in (each for each in wanted if each.id in visible):
            actor = cause.signed_in(cause.current.get().actor())
            fire_change(listener, source, change, actor and actor.pk)

    for listener in listening(Q(topic=topic, organization__in={change.organization_id for change in changes})):
        listener.safely(topic, start)
