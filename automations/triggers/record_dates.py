"""The record-date trigger: once for each row and value of a date field, at an offset from it."""

from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, model_validator

from automations.chunks import chunks
from automations.graph.fields import Filter, Picker, as_value_error
from automations.records.sources import find_source
from automations.runs import memory
from automations.runs.enqueue import batch
from automations.triggers.listeners import Listening
from automations.triggers.record_filters import OnRecords, fields_read
from automations.triggers.records import ModelName
from automations.values import Json

MOST_AT_ONCE = 500
_CENTURY = timedelta(days=36_600)
_UNITS = ("weeks", "days", "hours", "minutes", "seconds")
_OFFSET = WithJsonSchema({"type": "object", "properties": {unit: {"type": "number"} for unit in _UNITS}})


def _duration(value: Json) -> timedelta:
    try:
        if isinstance(value, dict) and value.keys() <= set(_UNITS):
            return timedelta(**value)
    except (TypeError, OverflowError):
        pass
    raise ValueError('write an offset like {"days": -3}, with weeks, days, hours, minutes or seconds')


class RecordDateSettings(BaseModel, OnRecords):
    model: ModelName
    field: Annotated[str, Picker("field")]
    offset: Annotated[timedelta, Field(ge=-_CENTURY, le=_CENTURY), BeforeValidator(_duration), _OFFSET] = Field(
        default_factory=timedelta, description="Negative for before the date."
    )
    when: Filter = ""

    @model_validator(mode="after")
    def _is_a_date(self) -> Self:
        with as_value_error():
            find_source(self.model).check_fields([self.field], "date")
        return self

    def fields_named(self) -> tuple[str, ...]:
        return (self.field, *fields_read(self.when))


@batch()
def fire_due_rows(listener: Listening, since: datetime, now: datetime) -> bool:
    """Whether that was all of them."""
    settings: RecordDateSettings = listener.settings
    flow_id, fired = listener.target.flow_id, 0
    # A reminder is still worth sending until the date itself, so a row that was too near for its offset gets one.
    start, end = since - max(settings.offset, timedelta()), now - settings.offset
    for some in chunks(find_source(settings.model).dated(listener.reach(), settings.field, start, end)):
        rows = {
            memory.key_of("date", settings.model, settings.field, id, row[settings.field]): (id, row)
            for id, row in some
        }
        done, marks = memory.known(flow_id, rows), {}
        for key, (id, record) in rows.items():
            if key not in done and listener.fire("record date", {"model": settings.model, "id": id, "record": record}):
                marks[key] = "null"
        memory.write(flow_id, None, marks)
        if (fired := fired + len(marks)) >= MOST_AT_ONCE:
            return False
    return True
