"""Writing records, and telling the flows that listen."""

from typing import Any, Literal

from django.db import transaction
from django.db.models import prefetch_related_objects

import automations
from automations import permissions, sources
from automations_site.modules.data import access
from automations_site.modules.data.models import Field, Model, Record
from automations_site.modules.rows import User, lock, save

PREFIX = "data."
Values = dict[str, Any]


def field_of(model: Model, name: str) -> Field:
    for field in model.fields.all():
        if field.name == name:
            return field
    known = ", ".join(field.name for field in model.fields.all()) or "none"
    raise automations.Invalid(f'{model} has no field "{name[:100]}". Its fields are: {known}.')


@transaction.atomic
def create(user: User, model: Model, values: Values, roles: access.Access | None = None) -> Record:
    _lock(model)
    access.require_write(user, access.ADD, model)
    if roles:
        permissions.require(user, access.DEFINE, model.organization)
    record = Record(organization=model.organization, model=model)
    _fill(record, {field.name: None for field in model.fields.all()} | values)
    save(record, access=roles or {})
    _report("created", record)
    return record


@transaction.atomic
def update(user: User, record: Record, values: Values, roles: access.Access | None = None) -> Record:
    _begin(user, access.CHANGE, record)
    if roles is not None and roles != record.access:
        permissions.require(user, access.DEFINE, record.organization)
        save(record, access=roles)
    previous = record.whole()
    _fill(record, values)
    if record.whole() != previous:
        record.save()
        _report("updated", record, previous)
    return record


@transaction.atomic
def delete(user: User, record: Record) -> Values:
    """Returns it as it was."""
    _begin(user, access.DELETE, record)
    last = record.whole()
    _report("deleted", record)
    record.delete()
    return last


def _lock(model: Model) -> None:
    """So that no field changes between checking a value and storing it."""
    lock(model)
    prefetch_related_objects([model], "fields")


def _begin(user: User, permission: str, record: Record) -> None:
    model = record.model
    _lock(model)
    lock(record)
    record.model = model  # reading the record afresh has dropped it
    access.require_write(user, permission, model, record)


def _fill(record: Record, values: Values) -> None:
    for name, value in values.items():
        field = field_of(record.model, name)
        record.put(field, value)
        if field.required and field.key not in record.stored:
            raise automations.Invalid(f"{field}: A value is required.")


def _report(
    operation: Literal["created", "updated", "deleted"], record: Record, previous: Values | None = None
) -> None:
    change = sources.RecordChange(operation, record.pk, record.whole(), previous, record.organization_id)
    sources.report_changes(sources.find_source(PREFIX + record.model.name), [change])
