"""A Django model as a record source."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from django.conf import settings
from django.contrib.auth import get_permission_codename, get_user_model
from django.core.exceptions import FieldError, ValidationError
from django.db import DataError, models, router
from django.db.models import F, QuerySet, Value
from django.db.models.deletion import Collector, ProtectedError, RestrictedError
from django.utils import timezone
from pydantic_core import from_json, to_json

from automations import values
from automations.access import rules
from automations.access.backends import User, backend
from automations.chunks import chunks
from automations.errors import Denied, Invalid, NotFound, suggestion
from automations.models.cleaning import clean
from automations.records.filters import to_query
from automations.records.sources import SOURCES, Action, Query, Reach, Record
from automations.references.compare import as_time
from automations.values import Json

Narrow = Callable[[User, QuerySet[Any]], QuerySet[Any]]
Snapshot = dict[Json, tuple[Record, object]]


@dataclass(eq=False)
class ModelSource:
    name: str
    model: Any
    fields: tuple[str, ...]
    writable: tuple[str, ...]
    organization: str | None
    visible: Narrow | None
    changeable: Narrow | None

    def check_fields(self, names: Collection[str], use: Literal["read", "write", "date"] = "read") -> None:
        dates = [name for name in self.fields if isinstance(self.model._meta.get_field(name), models.DateField)]
        uses = {"read": (self.fields, "exposed"), "write": (self.writable, "writable"), "date": (dates, "date")}
        known, kind = uses[use]
        for name in names:
            if name not in known:
                raise Invalid(f'{self.name} has no {kind} field "{name}".{suggestion(name, known)}')

    def visible_ids(self, reach: Reach, ids: Collection[Json]) -> Collection[Json]:
        return set(values.copy(list(self._rows(reach, "view").filter(pk__in=ids).values_list("pk", flat=True))))

    def require(self, reach: Reach, action: Action) -> None:
        rules.require(reach.user, _permission(self.model, action), reach.organization)
        if action != "view" and not self.writable:
            raise Denied(f"{self.name} is exposed with no writable field, so flows only read it.")
        self._require_organization(reach)

    def find(self, reach: Reach, query: Query) -> list[tuple[Json, Record]]:
        self.check_fields([*query.where, *(name.removeprefix("-") for name in query.order)])
        for name, test in query.where.items():
            if isinstance(test, float):
                _for_field(self._field(name), test)
        order = [self._by_column(name) for name in query.order]
        with _explained():
            rows = self._rows(reach, "view").filter(to_query(query.where, self._for_filter)).order_by(*order, "pk")
            return list(self._read(rows[query.offset : query.offset + query.limit]))

    def get(self, reach: Reach, id: Json) -> tuple[Json, Record]:
        return next(self._read(self._one(reach, "view", id)))

    def dated(self, reach: Reach, field: str, start: datetime, end: datetime) -> Iterator[tuple[Json, Record]]:
        has_time, zone = isinstance(self._field(field), models.DateTimeField), timezone.get_default_timezone()
        span = [_own_time(each) if has_time else each.astimezone(zone).date() for each in (start, end)]
        return self._read(self._rows(reach, "view").filter(**{f"{field}__range": span}).order_by(field, "pk"))

    def create(self, reach: Reach, values: Record) -> tuple[Json, Record]:
        self._rows(reach, "add")
        instance = self.model()
        if self.organization and "__" not in self.organization:
            setattr(instance, self._field(self.organization).attname, reach.organization.pk)
        return self._save(reach, instance, values)

    def update(self, reach: Reach, id: Json, values: Record) -> tuple[Json, Record]:
        return self._save(reach, self._one(reach, "change", id).select_for_update(no_key=True).get(), values)

    def delete(self, reach: Reach, id: Json) -> tuple[Json, Record]:
        row = self._one(reach, "delete", id)
        found, instance = next(self._read(row)), row.get()
        try:
            self._check_cascade(reach, instance)
            instance.delete()
        except (ProtectedError, RestrictedError) as error:
            raise Invalid(error.args[0]) from None
        return found

    def snapshot(self, rows: QuerySet[Any]) -> Snapshot:
        """By id, each row's exposed fields and its organization, whoever may see it."""
        home = F(self.organization) if self.organization else Value(0)
        found = {}
        for pk, organization_id, *cells in rows.values_list("pk", home, *self.fields):
            pk, record = self._as_json(pk, cells)
            found[pk] = record, organization_id if self.organization else backend().default_organization_id
        return found

    def _rows(self, reach: Reach, action: Action) -> QuerySet[Any]:
        self.require(reach, action)
        return self._within(reach, changing=action != "view")

    def _require_organization(self, reach: Reach) -> None:
        if not self.organization and reach.organization.pk != backend().default_organization_id:
            raise Denied(f"{self.name} is exposed without an organization, so only the default one reaches it.")

    def _within(self, reach: Reach, *, changing: bool = False) -> QuerySet[Any]:
        self._require_organization(reach)
        rows = self.model._default_manager.all()
        if self.organization:
            rows = rows.filter(**{self.organization: reach.organization.pk})
        for narrow in filter(None, [self.visible, self.changeable if changing else None]):
            rows = narrow(reach.user, rows)
        # Through a subquery, since a project's filter may join, and so repeat rows or forbid locking them.
        plain: QuerySet[Any] = self.model._base_manager.filter(pk__in=rows.values("pk"))
        return plain

    def _one(self, reach: Reach, action: Action, id: Json) -> QuerySet[Any]:
        with _explained():
            row = self._rows(reach, action).filter(pk=id)
            if not row.exists():
                wanted = f"{self.name} with the id {values.describe(id)}"
                raise NotFound(f"There is no {wanted} that {reach.user} may {action}.")
        return row

    def _read(self, rows: QuerySet[Any]) -> Iterator[tuple[Json, Record]]:
        for pk, *cells in rows.values_list("pk", *self.fields).iterator():
            yield self._as_json(pk, cells)

    def _by_column(self, order: str) -> str:
        """Ordering by a relation would use fields of the other model that are not exposed."""
        column: str = self._field(order.removeprefix("-")).attname
        return f"-{column}" if order.startswith("-") else column

    def _for_filter(self, name: str, value: Json) -> object:
        return _own_time(value) if isinstance(self._field(name), models.DateTimeField) else value

    def _as_json(self, pk: object, cells: list[object]) -> tuple[Json, Record]:
        if not settings.USE_TZ:  # a flow would take a time without an offset for UTC
            cells = list(map(_with_offset, cells))
        # Whatever a column holds gets some form, since a save must not fail for a flow's sake.
        text = to_json([pk, dict(zip(self.fields, cells, strict=True))], inf_nan_mode="strings", fallback=str)
        id, record = from_json(text)
        return id, record

    def _save(self, reach: Reach, instance: Any, given: Record) -> tuple[Json, Record]:
        self.check_fields(given, "write")
        with _explained():
            for name, value in given.items():
                field = self._field(name)
                if field.is_relation and value is not None:
                    self._check_link(reach, field, value)
                setattr(instance, field.attname, _for_field(field, value))
            clean(instance)
            instance.save()
        row = self._within(reach).filter(pk=instance.pk)
        if not row.exists():  # the step fails, and its transaction takes the write back
            raise Denied(f"That would put the {self.name} out of the reach of {reach.user}.")
        return next(self._read(row))

    def _check_link(self, reach: Reach, field: Any, value: Json) -> None:
        """A row may point only at rows of its own organization that the user sees."""
        source = SOURCES.get(field.related_model._meta.label_lower)
        targets = field.related_model._default_manager.all()
        if isinstance(source, ModelSource) and (source.organization or source.visible):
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
                rules.require(reach.user, _permission(model, "delete"), reach.organization)
        for model, rows in collector.data.items():
            if isinstance(source := SOURCES.get(model._meta.label_lower), ModelSource):
                for ids in chunks(row.pk for row in rows):
                    if source._within(reach, changing=True).filter(pk__in=ids).count() < len(ids):
                        raise Denied(f"A {source.name} that {reach.user} may not delete would go with it.")

    def _field(self, name: str) -> Any:
        return self.model._meta.get_field(name)


def _permission(model: Any, action: Action) -> str:
    return f"{model._meta.app_label}.{get_permission_codename(action, model._meta)}"


def _for_field(field: Any, value: Json) -> object:
    """Django would store a list's repr as text, cut 1.5 to 1, and read 0.1 with a float's noise."""
    if isinstance(field, models.JSONField) or value is None:
        return value
    fractional = isinstance(value, float) and not value.is_integer() and isinstance(field, models.IntegerField)
    if fractional or (isinstance(value, dict | list) and field.get_internal_type() != "ArrayField"):
        raise Invalid(f"{field.name} cannot hold {values.describe(value)}.")
    if isinstance(field, models.DateTimeField):
        return _own_time(value)
    if isinstance(field, models.CharField | models.TextField):
        return values.to_text(value)
    return Decimal(repr(value)) if isinstance(value, float) and isinstance(field, models.DecimalField) else value


def _with_offset(cell: object) -> object:
    return timezone.make_aware(cell) if isinstance(cell, datetime) and not cell.tzinfo else cell


def _own_time(value: Any) -> Any:
    """With USE_TZ off, a project's times are local and have no offset."""
    if settings.USE_TZ:
        return value
    time = as_time(value) if isinstance(value, str) else value
    return timezone.make_naive(time) if isinstance(time, datetime) else value


@contextmanager
def _explained() -> Iterator[None]:
    """A value that does not fit its field would not fit on a retry either."""
    try:
        yield
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    except (ValueError, TypeError, OverflowError, DataError, FieldError) as error:
        raise Invalid(str(error)) from None
