"""A Django model as a record source."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from django.contrib.auth import get_permission_codename, get_user_model
from django.db import models, router
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.deletion import Collector, ProtectedError, RestrictedError
from django.utils import timezone

from automations import values
from automations.access import rules
from automations.access.backends import User, backend
from automations.chunks import chunks
from automations.errors import Denied, Invalid, NotFound, suggestion
from automations.models.cleaning import clean
from automations.records.cells import as_invalid, as_json, for_field, own_time, with_offset
from automations.records.databases import on_primary
from automations.records.fields import Compute, Relation, label_of
from automations.records.filters import to_query
from automations.records.sources import SOURCES, Action, Query, Reach, Record
from automations.values import Json

Narrow = Callable[[User, QuerySet[Any]], QuerySet[Any]]
Snapshot = dict[Json, tuple[Record, object]]
Write = Literal["create", "update", "delete"]

ROWS_AT_ONCE = 2_000  # for each query of a relation or of computed fields
_WRITES: dict[Action, Write] = {"add": "create", "change": "update", "delete": "delete"}


@dataclass(eq=False)
class ModelSource:
    """Its methods that write need a transaction on the model's database, and `on_primary`. The nodes give both."""

    name: str
    model: Any
    fields: tuple[str, ...]  # the stored ones: columns, and many-to-many fields as sorted ids
    writable: tuple[str, ...]
    organization: str | None
    visible: Narrow | None
    changeable: Narrow | None
    operations: tuple[Write, ...]
    relations: Mapping[str, Relation]
    computed: Mapping[str, Compute]
    prefetch: tuple[Any, ...]

    @property
    def many_to_many(self) -> tuple[str, ...]:
        return tuple(name for name in self.fields if self._field(name).many_to_many)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.fields if not self._field(name).many_to_many)

    def check_fields(self, names: Collection[str], use: Literal["read", "write", "date"] = "read") -> None:
        dates = [name for name in self.fields if isinstance(self._field(name), models.DateField)]
        uses = {"read": (self.fields, "exposed"), "write": (self.writable, "writable"), "date": (dates, "date")}
        known, kind = uses[use]
        for name in names:
            if name not in self.fields and (name in self.computed or name in self.relations):
                raise Invalid(f'"{name}" is not stored in {self.name}, so only record.get and record.find give it.')
            if name not in known:
                raise Invalid(f'{self.name} has no {kind} field "{name}".{suggestion(name, known)}')

    @on_primary()
    def visible_ids(self, reach: Reach, ids: Collection[Json]) -> Collection[Json]:
        return set(values.copy(list(self.rows(reach, "view").filter(pk__in=ids).values_list("pk", flat=True))))

    def require(self, reach: Reach, action: Action) -> None:
        rules.require(reach.user, permission_to(self.model, action), reach.organization)
        if action != "view" and (write := _WRITES[action]) not in self.operations:
            if not (self.writable or write == "delete"):
                raise Denied(f"{self.name} is exposed with no writable field, so flows cannot {write} one.")
            raise Denied(f'{self.name} is exposed without "{write}" in its operations, so flows cannot {write} one.')
        self._require_organization(reach)

    def rows(self, reach: Reach, action: Action, *, searching: bool = False) -> QuerySet[Any]:
        self.require(reach, action)
        return self._within(reach, changing=action != "view", searching=searching)

    def find(self, reach: Reach, query: Query) -> list[tuple[Json, Record]]:
        self.check_fields([*query.where, *(name.removeprefix("-") for name in query.order)])
        order = [self._by_column(name) for name in query.order]
        with as_invalid():
            rows = self.rows(reach, "view", searching=True).filter(*(self._test(*each) for each in query.where.items()))
            return list(self.read(rows.order_by(*order, "pk")[query.offset : query.offset + query.limit]))

    def get(self, reach: Reach, id: Json) -> tuple[Json, Record]:
        with as_invalid():
            found = list(self.read(self.rows(reach, "view").filter(pk=id)))
        if not found:
            raise self.missing(reach, "view", id)
        return found[0]

    def dated(self, reach: Reach, field: str, start: datetime, end: datetime) -> Iterator[tuple[Json, Record]]:
        has_time, zone = isinstance(self._field(field), models.DateTimeField), timezone.get_default_timezone()
        span = [own_time(each) if has_time else each.astimezone(zone).date() for each in (start, end)]
        rows = self.rows(reach, "view", searching=True).using(router.db_for_write(self.model))
        return self.read(rows.filter(**{f"{field}__range": span}).order_by(field, "pk"))

    def create(self, reach: Reach, values: Record) -> tuple[Json, Record]:
        self.require(reach, "add")
        instance = self.model()
        if self.organization and "__" not in self.organization:
            setattr(instance, self._field(self.organization).attname, reach.organization.pk)
        with as_invalid():
            self._assign(reach, instance, values)
            # A flow cannot fill in a field that is not writable, and the database takes a null there.
            fields = self.model._meta.concrete_fields
            _validate(instance, [field.name for field in fields if field.name in self.writable or not field.null])
            instance.save()
        return self._saved(reach, instance)

    def update(self, reach: Reach, id: Json, values: Record) -> tuple[Json, Record]:
        self.require(reach, "change")
        instance = self.to_change(reach, id)
        with as_invalid():
            self._assign(reach, instance, values)
            _validate(instance, values)
            instance.save()  # of every column, which loses no write, as the row is locked
        return self._saved(reach, instance)

    def delete(self, reach: Reach, id: Json) -> tuple[Json, Record]:
        self.require(reach, "delete")
        instance = self.to_change(reach, id, "delete")
        found = self._saved(reach, instance)
        try:
            self._check_cascade(reach, instance)
            instance.delete()
        except (ProtectedError, RestrictedError) as error:
            raise Invalid(error.args[0]) from None
        return found

    def to_change(self, reach: Reach, id: Json, action: Action = "change", *, lock: bool = True) -> Any:
        """The instance, if its row is changeable. The permission is the caller's to check."""
        with as_invalid():
            row = self._within(reach, changing=True).filter(pk=id)
            instance = (row.select_for_update(no_key=action != "delete") if lock else row).order_by("pk").first()
        # Asked again, as whoever held the lock may have made the row unchangeable.
        if instance is None or (lock and not row.exists()):
            raise self.missing(reach, action, id)
        return instance

    def stored(self, reach: Reach, pk: object) -> tuple[Json, Record] | None:
        """A row that the user has just changed, if they still see it."""
        return next(iter(list(self.read(self._within(reach).filter(pk=pk)))), None)

    def missing(self, reach: Reach, action: Action, id: Json) -> NotFound:
        return NotFound(f"There is no {self.name} with the id {values.describe(id)} that {reach.user} may {action}.")

    def read(self, rows: QuerySet[Any]) -> Iterator[tuple[Json, Record]]:
        found = rows.values_list("pk", *self.columns).iterator()
        return (self._as_json(pk, cells) for pk, *cells in self._with_links(found, rows.db))

    def read_with(self, rows: QuerySet[Any], path: str) -> Iterator[tuple[Json, Json, Record]]:
        """Each row's value at a path, its id and its record."""
        for pk, key, *cells in self._with_links(rows.values_list("pk", path, *self.columns).iterator(), rows.db):
            (key, id), record = self._as_json([key, pk], cells)
            yield key, id, record

    def snapshot(self, rows: QuerySet[Any]) -> Snapshot:
        """By id, each row's exposed fields and its organization, whoever may see it."""
        home = F(self.organization) if self.organization else Value(0)
        found = {}
        for pk, organization_id, *cells in self._with_links(rows.values_list("pk", home, *self.columns), rows.db):
            pk, record = self._as_json(pk, cells)
            found[pk] = record, organization_id if self.organization else backend().default_organization_id
        return found

    def _require_organization(self, reach: Reach) -> None:
        if not self.organization and reach.organization.pk != backend().default_organization_id:
            raise Denied(f"{self.name} is exposed without an organization, so only the default one reaches it.")

    def narrowed(self, reach: Reach, *, changing: bool = False) -> QuerySet[Any]:
        """The rows within reach. A project's filter may join, and so repeat rows or forbid locking them."""
        self._require_organization(reach)
        rows: QuerySet[Any] = self.model._default_manager.all()
        if self.organization:
            rows = rows.filter(**{self.organization: reach.organization.pk})
        for narrow in filter(None, [self.visible, self.changeable if changing else None]):
            rows = narrow(reach.user, rows)
            if rows.query.combinator or rows.query.is_sliced:  # which take no further filter
                rows = self.model._base_manager.filter(pk__in=rows.values("pk"))
        return rows

    def _within(self, reach: Reach, *, changing: bool = False, searching: bool = False) -> QuerySet[Any]:
        """The same rows, plainly. For IN, SQLite lists all of them first, which only a search should pay for."""
        rows = self.narrowed(reach, changing=changing)
        test = Q(pk__in=rows.values("pk")) if searching else Exists(rows.filter(pk=OuterRef("pk")))
        plain: QuerySet[Any] = self.model._base_manager.filter(test)
        return plain

    def _with_links(self, rows: Iterable[Sequence[Any]], using: str) -> Iterator[Sequence[Any]]:
        """From rows that begin with the id and end in `columns`, to rows that end in `fields`."""
        if not self.many_to_many:
            yield from rows
            return
        for some in chunks(rows, ROWS_AT_ONCE):
            these = self.model._base_manager.using(using).filter(pk__in=[row[0] for row in some]).order_by()
            links = {name: defaultdict[object, set[Any]](set) for name in self.many_to_many}
            for name, by_row in links.items():
                for pk, other in these.values_list("pk", name):
                    by_row[pk].update(() if other is None else [other])
            start = len(some[0]) - len(self.columns)
            for row in some:
                cells = iter(row[start:])
                yield (
                    *row[:start],
                    *(sorted(links[name][row[0]]) if name in links else next(cells) for name in self.fields),
                )

    def _test(self, name: str, test: Json) -> Q:
        if isinstance(test, float):
            for_field(self._field(name), test)
        query = to_query({name: test}, self._for_filter)
        # The join of a many-to-many field would repeat rows.
        return Q(pk__in=self.model._base_manager.filter(query).values("pk")) if name in self.many_to_many else query

    def _by_column(self, order: str) -> str:
        """Ordering by a relation would use fields of the other model that are not exposed."""
        if (name := order.removeprefix("-")) in self.many_to_many:
            raise Invalid(f'"{name}" is a list, so it gives no order.')
        column: str = self._field(name).attname
        return f"-{column}" if order.startswith("-") else column

    def _for_filter(self, name: str, value: Json) -> object:
        return own_time(value) if isinstance(self._field(name), models.DateTimeField) else value

    def _as_json(self, pk: object, cells: list[object]) -> tuple[Json, Record]:
        if not settings.USE_TZ:
            cells = list(map(with_offset, cells))
        id, record = as_json([pk, dict(zip(self.fields, cells, strict=True))])
        return id, record

    def _assign(self, reach: Reach, instance: Any, given: Record) -> None:
        self.check_fields(given, "write")
        for name, value in given.items():
            field = self._field(name)
            cell = for_field(field, value)
            if field.is_relation and value is not None:
                self._check_link(reach, field, value)
            setattr(instance, field.attname, cell)

    def _saved(self, reach: Reach, instance: Any) -> tuple[Json, Record]:
        if not (found := self.stored(reach, instance.pk)):  # the step fails, and its transaction takes the write back
            raise Denied(f"That would put the {self.name} out of the reach of {reach.user}.")
        return found

    def _check_link(self, reach: Reach, field: Any, value: Json) -> None:
        """A row may point only at rows of its own organization that the user sees."""
        source = exposed(field.related_model)
        targets = field.related_model._default_manager.all()
        if source and (source.organization or source.visible):
            targets = source._within(reach)
        first, _, rest = (self.organization or "").partition("__")
        if first == field.name:
            targets = targets.filter(**{rest or "pk": reach.organization.pk})
        target = targets.filter(**{field.target_field.name: value}).first()
        is_user = isinstance(target, get_user_model())
        if target is None or (is_user and not backend().is_member(target, reach.organization.pk)):
            raise NotFound(f"{field.name}: {values.describe(value)} is not within the reach of {reach.user}.")

    def _check_cascade(self, reach: Reach, instance: Any) -> None:
        """As in admin, deleting takes the right to delete whatever goes with the row."""
        collector = Collector(router.db_for_write(self.model))
        collector.collect([instance])
        models = {*collector.data, *(rows.model for rows in collector.fast_deletes if rows.exists())}
        for model in models:
            if not model._meta.auto_created and not isinstance(instance, model):
                rules.require(reach.user, permission_to(model, "delete"), reach.organization)
        for model, rows in collector.data.items():
            if source := exposed(model):
                for ids in chunks(row.pk for row in rows):
                    if source._within(reach, changing=True).filter(pk__in=ids).count() < len(ids):
                        raise Denied(f"A {source.name} that {reach.user} may not delete would go with it.")

    def _field(self, name: str) -> Any:
        return self.model._meta.get_field(name)


def _validate(instance: Any, fields: Collection[str]) -> None:
    clean(instance, only=fields)
    # `full_clean` skips a rule over several fields if any of them is excluded.
    instance.validate_unique()
    instance.validate_constraints()


def exposed(model: Any) -> ModelSource | None:
    source = SOURCES.get(label_of(model))
    return source if isinstance(source, ModelSource) else None


def permission_to(model: Any, action: Action) -> str:
    return f"{model._meta.app_label}.{get_permission_codename(action, model._meta)}"
