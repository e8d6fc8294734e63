"""Changing models and fields. Each change locks the model, as each write of a record does."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Func, JSONField, QuerySet, Value
from django.db.models.lookups import In

import automations
from automations import permissions
from automations_site.modules.data.access import DEFINE, Access
from automations_site.modules.data.kinds import as_text
from automations_site.modules.data.models import Field, Model, Record
from automations_site.modules.data.searching import column
from automations_site.modules.rows import Organization, User, lock, refuse_loss, save

MOST_FIELDS = 100
_BATCH = 500


@transaction.atomic
def create_model(
    user: User, organization: Organization, name: str, access: Access, fields: Sequence[dict[str, Any]] = ()
) -> Model:
    permissions.require(user, DEFINE, organization)
    model = Model(organization=organization)
    save(model, name=name, access=access)
    for field in fields:
        add_field(user, model, **field)
    return model


@transaction.atomic
def set_access(user: User, model: Model, access: Access) -> Model:
    _begin(user, model)
    save(model, access=access)
    return model


@transaction.atomic
def delete_model(user: User, model: Model, *, discard: bool) -> None:
    _begin(user, model)
    refuse_loss(model.records.all(), model, discard=discard)
    model.delete()


@transaction.atomic
def add_field(user: User, model: Model, **values: object) -> Field:
    _begin(user, model)
    if model.fields.count() >= MOST_FIELDS:
        raise automations.Invalid(f"A model has at most {MOST_FIELDS} fields.")
    field = Field(organization=model.organization, model=model)
    save(field, **values)
    return field


@transaction.atomic
def change_field(user: User, field: Field, **values: object) -> Field:
    """Refused if any stored value would not read the same afterwards."""
    _begin(user, field.model)
    lock(field)
    old_type = field.type
    save(field, **values)
    if field.type != old_type:
        _convert_all(field, holding(field))
    elif field.choices:
        _convert_all(field, holding(field).exclude(In(column(field), field.choices)))
    return field


@transaction.atomic
def delete_field(user: User, field: Field, *, discard: bool) -> None:
    _begin(user, field.model)
    refuse_loss(holding(field), field, discard=discard)
    holding(field).update(stored=_without("stored", field.key), sortable=_without("sortable", field.key))
    field.delete()


def _begin(user: User, model: Model) -> None:
    permissions.require(user, DEFINE, model.organization)
    lock(model)


def holding(field: Field) -> QuerySet[Record]:
    return field.model.records.filter(stored__has_key=field.key).order_by("id")


def _without(name: str, key: str) -> Func:
    if connection.vendor == "sqlite":
        return Func(F(name), Value(f"$.{key}"), function="json_remove", output_field=JSONField())
    return Func(F(name), Value(key), template="(%(expressions)s::text)", arg_joiner=" - ", output_field=JSONField())


def _convert_all(field: Field, rows: QuerySet[Record]) -> None:
    last = 0
    while batch := list(rows.filter(id__gt=last)[:_BATCH]):
        for record in batch:
            _convert(record, field)
        # Several times as fast as bulk_update, whose CASE has a branch for each row.
        Record.objects.bulk_create(
            batch, update_conflicts=True, unique_fields=["id"], update_fields=["stored", "sortable"]
        )
        last = batch[-1].pk


def _convert(record: Record, field: Field) -> None:
    old = as_text(record.stored[field.key])
    try:
        record.put(field, old)
        if as_text(record.stored[field.key]) == old:
            return
    except automations.Invalid:
        pass
    raise automations.Conflict(f'{record} holds "{old[:60]}" in {field}, which would be lost. Change it first.')
