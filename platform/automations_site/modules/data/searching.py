"""`where` and `order`, as a query on the sortable form of the values."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, OrderBy, Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.db.models.lookups import IContains

import automations
from automations import sources
from automations_site.modules.data.models import Field, Model, Record
from automations_site.modules.data.records import field_of

_TEXTS = ("text", "choice")
_FOR_TEXT = ("contains", "starts_with", "ends_with")


def search(rows: QuerySet[Record], model: Model, where: dict[str, Any], order: Sequence[str]) -> QuerySet[Record]:
    for name, test in where.items():
        # With a prefix, since a field may have the name of one of the table's columns.
        rows = rows.alias(**{f"where.{name}": _column(model, name)})
        for operator, value in (test if isinstance(test, dict) and test else {"eq": test}).items():
            rows = rows.filter(_condition(model, name, operator, value))
    return rows.order_by(*(_ordering(model, name) for name in order), "pk")


def containing(rows: QuerySet[Record], model: Model, text: str) -> QuerySet[Record]:
    """Those with the text in any field of the type text or choice."""
    found = Q(pk__in=[])
    for field in model.fields.all():
        if field.type in _TEXTS and "\0" not in text:
            found |= Q(IContains(column(field), text))
    return rows.filter(found)


def as_id(value: object) -> int:
    if not (str(value).isdecimal() and len(str(value)) <= 18):
        raise automations.Invalid("An id is a whole number of up to 18 digits.")
    return int(str(value))


def column(field: Field) -> Cast:
    return Cast(KeyTextTransform(field.key, "sortable"), TextField())


def _column(model: Model, name: str) -> F | Cast:
    return F("pk") if name == "id" else column(field_of(model, name))


def _ordering(model: Model, name: str) -> OrderBy:
    return OrderBy(_column(model, name.removeprefix("-")), descending=name.startswith("-"), nulls_last=True)


def _condition(model: Model, name: str, operator: str, value: object) -> Q:
    field = None if name == "id" else field_of(model, name)
    alias = f"where.{name}"
    if operator in _FOR_TEXT and not (field and field.type in _TEXTS):
        raise automations.Invalid(f"{alias}: {operator} is only for text.")
    if operator == "is_null" and not isinstance(value, bool):
        raise automations.Invalid(f"{alias}: is_null takes true or false.")
    sortable = field.sortable if field else as_id
    convert = bool if operator == "is_null" else sortable
    condition = sources.to_query({alias: {operator: value}}, lambda _, each: convert(each))
    # In SQL, an empty field differs from nothing.
    return condition | Q(**{f"{alias}__isnull": True}) if operator == "neq" else condition
