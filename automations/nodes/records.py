"""Reading and writing exposed records, with the rights of the flow's owner."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt

import automations
from automations import Context, PermanentError
from automations.errors import NotFound
from automations.graph.fields import Integer, Picker, as_value_error
from automations.graph.registry import Function, RawSettings
from automations.records.sources import Query, Reach, Record, RecordSource, find_source
from automations.runs.sql.database import lock_flow
from automations.triggers.records import ModelName
from automations.values import Json

Id = StrictInt | Annotated[str, Field(min_length=1)]
ByField = Annotated[dict[str, Any], Picker("field")]


class OfModel(BaseModel):
    model: ModelName

    @property
    def source(self) -> RecordSource:
        return find_source(self.model)


class One(OfModel):
    id: Id


class Create(OfModel):
    values: ByField


class Update(One, Create):
    pass


class Upsert(Create):
    match: ByField = Field(min_length=1)


class Find(OfModel):
    where: ByField = {}
    order: Annotated[list[str], Picker("field")] = []
    limit: Integer = Field(default=100, ge=1, le=10_000)
    offset: Integer = Field(default=0, ge=0, le=2**31)


class Found(BaseModel):
    id: Any
    record: dict[str, Any]


class Upserted(Found):
    created: bool


class Page(BaseModel):
    records: list[dict[str, Any]]
    count: int
    next_offset: int | None


def _fields_exist(settings: RawSettings) -> None:
    try:
        source = find_source(str(settings.get("model")))
    except NotFound:
        return  # the model's own check says so
    with as_value_error():
        for key in ("values", "match", "where"):
            if isinstance(settings.get(key), dict):
                source.check_fields(settings[key], "write" if key == "values" else "read")


def _node(name: str, passes: str = "record") -> Callable[[Function], Function]:
    return automations.node(f"record.{name}", effect="database", passes=passes, check=_fields_exist)


def _reach(ctx: Context) -> Reach:
    return Reach(ctx.owner, ctx.organization)


def _found(pair: tuple[Json, Record]) -> Found:
    id, record = pair
    return Found(id=id, record=record)


@_node("get")
def get(ctx: Context, settings: One) -> Found:
    """Read one record by its id."""
    return _found(settings.source.get(_reach(ctx), settings.id))


@_node("find", passes="records")
def find(ctx: Context, settings: Find) -> Page:
    """Read a page of records."""
    query = Query(settings.where, settings.order, settings.limit + 1, settings.offset)
    records = [record for _, record in settings.source.find(_reach(ctx), query)]
    next_offset = settings.offset + settings.limit if len(records) > settings.limit else None
    return Page(records=records[: settings.limit], count=min(len(records), settings.limit), next_offset=next_offset)


@_node("create")
def create(ctx: Context, settings: Create) -> Found:
    """Create a record."""
    return _found(settings.source.create(_reach(ctx), settings.values))


@_node("update")
def update(ctx: Context, settings: Update) -> Found:
    """Change some fields of a record."""
    return _found(settings.source.update(_reach(ctx), settings.id, settings.values))


@_node("upsert")
def upsert(ctx: Context, settings: Upsert) -> Upserted:
    """Update the record that matches, or create it."""
    source, reach = settings.source, _reach(ctx)
    lock_flow(ctx.flow_id)  # or two of the flow's runs could both find nothing, and both create
    found = source.find(reach, Query({name: {"eq": value} for name, value in settings.match.items()}, limit=2))
    if len(found) > 1:
        raise PermanentError(f"More than one {source.name} matches.")
    if found:
        [(id, _)] = found
        id, record = source.update(reach, id, settings.values)
    else:
        id, record = source.create(reach, settings.match | settings.values)
    return Upserted(id=id, record=record, created=not found)


@_node("delete")
def delete(ctx: Context, settings: One) -> Found:
    """Delete a record, and give it as it was."""
    return _found(settings.source.delete(_reach(ctx), settings.id))
