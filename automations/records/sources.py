"""What record triggers and nodes need from a kind of record. `expose` makes a Django model into one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

from automations.access.backends import AnyOrganization, User
from automations.errors import Denied, NotFound, suggestion
from automations.hooks import hooks
from automations.values import Json

Record = dict[str, Json]
Operation = Literal["created", "updated", "deleted"]
Action = Literal["view", "add", "change", "delete"]


@dataclass(frozen=True)
class Reach:
    """Whose rights apply, and in which organization."""

    user: User
    organization: AnyOrganization


@dataclass(frozen=True)
class Query:
    where: dict[str, Json] = field(default_factory=dict)
    order: Sequence[str] = ()
    limit: int = 100
    offset: int = 0


@dataclass(frozen=True)
class RecordChange:
    operation: Operation
    id: Json
    record: Record
    previous: Record | None
    organization_id: object


class RecordSource(Protocol):
    """Each method that takes a `Reach` enforces it, and raises Denied or NotFound."""

    name: str

    def check_fields(self, names: Collection[str], use: Literal["read", "write", "date"] = "read") -> None:
        """Raise Invalid for a name that cannot be used so."""

    def visible_ids(self, reach: Reach, ids: Collection[Json]) -> Collection[Json]: ...

    def find(self, reach: Reach, query: Query) -> list[tuple[Json, Record]]:
        """Ids and records."""

    def get(self, reach: Reach, id: Json) -> tuple[Json, Record]: ...

    def dated(self, reach: Reach, field: str, start: datetime, end: datetime) -> Iterator[tuple[Json, Record]]:
        """Those whose `field` lies between the two, inclusive."""

    def create(self, reach: Reach, values: Record) -> tuple[Json, Record]: ...

    def update(self, reach: Reach, id: Json, values: Record) -> tuple[Json, Record]: ...

    def delete(self, reach: Reach, id: Json) -> tuple[Json, Record]: ...


# The names of the sources that are within a reach, each with the names of its fields.
Offer = Callable[[Reach], dict[str, list[str]]]

SOURCES: dict[str, RecordSource] = {}
_finders: list[Callable[[str], RecordSource | None]] = [SOURCES.get]
_offers: list[Offer] = []


def add_record_sources(finder: Callable[[str], RecordSource | None], offer: Offer | None = None) -> None:
    """Register a function that gives the source with a name, for kinds of record that are made at run time."""
    _finders.append(finder)
    if offer:
        _offers.append(offer)


def find_source(name: str) -> RecordSource:
    for finder in _finders:
        if source := finder(name.lower()):
            return source
    raise NotFound(f'No model "{name}" is exposed.{suggestion(name, SOURCES)}')


def report_changes(source: RecordSource, changes: Sequence[RecordChange]) -> None:
    """Call in the changing transaction: after a create or an update, but before a delete."""
    if changes:
        hooks.records_changed(source, changes)


def require_right(source: RecordSource, reach: Reach, action: Action) -> None:
    """Raise Denied or NotFound if the user can do this to no record. A source need only say whether they see it."""
    if require := getattr(source, "require", None):
        require(reach, action)
    else:
        source.visible_ids(reach, [])


def fields_within(source: RecordSource, reach: Reach) -> list[str]:
    """Also where they differ between organizations. Empty if the source does not say."""
    return field_names(source) or next(filter(None, (offer(reach).get(source.name) for offer in _offers)), [])


def offered(reach: Reach) -> dict[str, list[str]]:
    """For the editor's pickers."""
    found = {}
    for name, source in SOURCES.items():
        with suppress(Denied):
            source.visible_ids(reach, [])
            found[name] = field_names(source)
    for offer in _offers:
        found |= offer(reach)
    return found


def field_names(source: RecordSource) -> list[str]:
    """For the editor. A source need not say."""
    return list(getattr(source, "fields", ()))
