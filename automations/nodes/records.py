"""Reading and writing exposed records, with the rights of the flow's owner."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context, PermanentError
from automations.errors import NotFound
from automations.graph.fields import Integer, Picker, as_value_error
from automations.graph.registry import Function, NodeType, RawSettings
from automations.graph.shapes import SHAPES, ListOf
from automations.records import databases
from automations.records.including import MOST_PATHS, as_written, complete
from automations.records.model_source import ModelSource
from automations.records.shapes import read_shape, stored_shape
from automations.records.signatures import RecordId
from automations.records.sources import SOURCES, Query, Reach, Record, RecordSource, find_source, require_right
from automations.runs.sql.database import lock_flow
from automations.triggers.records import ModelName
from automations.values import Json

Result = TypeVar("Result", bound="Found")

NOT_FOUND = "not_found"

Id = RecordId
ByField = Annotated[dict[str, Any], Picker("field")]
Include = Annotated[
    list[str],
    Picker("relation"),
    Field(max_length=MOST_PATHS, description='Related records to read too, such as "lines" or "customer.address".'),
]


class OfModel(BaseModel):
    model: ModelName

    @property
    def source(self) -> RecordSource:
        return find_source(self.model)


class One(OfModel):
    id: Id


class Get(OfModel):
    id: Annotated[Id | None, BeforeValidator(lambda id: None if id == "" else id)]  # as an empty form field sends it
    include: Include = []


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
    include: Include = []


class Found(BaseModel):
    id: Any
    record: dict[str, Any]


class Got(BaseModel):
    id: Any
    record: dict[str, Any] | None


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
        as_written(source, settings.get("include", []))


def _models(name: Json) -> list[Any]:
    source = SOURCES.get(str(name).lower())
    return [source.model] if isinstance(source, ModelSource) else []


def _writing_node(name: str, *, once: bool) -> Callable[[Function], Function]:
    """`once` is for a model in another database, where a crash can leave it unknown whether the write was made."""

    def variant(kind: NodeType, settings: RawSettings) -> NodeType:
        return databases.for_writing(kind, _models(settings.get("model")), once=once)

    SHAPES[f"record.{name}"] = lambda settings: {"record": stored_shape(settings.get("model"))}
    return automations.node(f"record.{name}", effect="database", passes="record", check=_fields_exist, variant=variant)


def _write(ctx: Context, settings: OfModel, change: Callable[[RecordSource, Reach], Result]) -> Result:
    if isinstance(settings, One):  # before the write, since a step that fails holds the values too
        ctx.note_record(settings.source.name, settings.id)
    with databases.on_primary():
        found = databases.write(ctx, _models(settings.model), lambda: change(settings.source, _reach(ctx)))
    ctx.note_record(settings.source.name, found.id)
    return found


def _reach(ctx: Context) -> Reach:
    return Reach(ctx.owner, ctx.organization)


def _complete(ctx: Context, source: RecordSource, found: list[tuple[Json, Record]], include: list[str]) -> None:
    for line in complete(source, _reach(ctx), found, include, ctx.note_listed):
        ctx.log(line)


def _found(pair: tuple[Json, Record]) -> Found:
    id, record = pair
    return Found(id=id, record=record)


@automations.node(
    "record.get",
    effect="database",
    outputs=["out", NOT_FOUND],
    optional_outputs=[NOT_FOUND],
    passes="record",
    check=_fields_exist,
)
def get(ctx: Context, settings: Get) -> Got:
    """Read one record by its id. Without an edge from not_found, a missing record fails the step."""
    source, reach = settings.source, _reach(ctx)
    with databases.on_primary():
        try:
            if settings.id is None:
                raise NotFound(f"The id is null, so there is no {source.name} to read.")
            id, record = source.get(reach, settings.id)
        except NotFound as missing:
            require_right(source, reach, "view")  # a lost right, or a model that is gone, is no missing record
            try:
                ctx.fire(NOT_FOUND)
            except PermanentError:  # no edge leaves by it
                raise missing from None
            return Got(id=settings.id, record=None)
        ctx.note_record(source.name, id)
        _complete(ctx, source, [(id, record)], settings.include)
    ctx.fire("out")
    return Got(id=id, record=record)


@automations.node("record.find", effect="database", passes="records", check=_fields_exist)
def find(ctx: Context, settings: Find) -> Page:
    """Read a page of records."""
    source, reach = settings.source, _reach(ctx)
    with databases.on_primary():
        found = source.find(reach, Query(settings.where, settings.order, settings.limit + 1, settings.offset))
        _complete(ctx, source, page := found[: settings.limit], settings.include)
    ctx.note_listed(source.name, (id for id, _ in page))
    next_offset = settings.offset + settings.limit if len(found) > settings.limit else None
    return Page(records=[record for _, record in page], count=len(page), next_offset=next_offset)


@_writing_node("create", once=True)
def create(ctx: Context, settings: Create) -> Found:
    """Create a record."""
    return _write(ctx, settings, lambda source, reach: _found(source.create(reach, settings.values)))


@_writing_node("update", once=False)
def update(ctx: Context, settings: Update) -> Found:
    """Change some fields of a record."""
    return _write(ctx, settings, lambda source, reach: _found(source.update(reach, settings.id, settings.values)))


@_writing_node("upsert", once=False)
def upsert(ctx: Context, settings: Upsert) -> Upserted:
    """Update the record that matches, or create it."""

    def change(source: RecordSource, reach: Reach) -> Upserted:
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

    return _write(ctx, settings, change)


@_writing_node("delete", once=True)
def delete(ctx: Context, settings: One) -> Found:
    """Delete a record, and give it as it was."""
    return _write(ctx, settings, lambda source, reach: _found(source.delete(reach, settings.id)))


SHAPES["record.get"] = lambda given: {"record": read_shape(given.get("model"), given.get("include", []))}
SHAPES["record.find"] = lambda given: {"records": ListOf(read_shape(given.get("model"), given.get("include", [])))}
SHAPES["trigger.record"] = SHAPES["trigger.record_date"] = lambda given: dict.fromkeys(
    ["record", "previous"], stored_shape(given.get("model"), "A trigger's record")
)
