"""Sorts what `expose` is given as `fields` into stored fields, relations and computed fields."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partialmethod
from operator import attrgetter, methodcaller
from typing import Any

from django.db import models

from automations.errors import Invalid, suggestion

Compute = Callable[[Any], object]


@dataclass(frozen=True)
class Relation:
    model: Any  # the related one
    path: str  # from a related row to the value that joins it
    is_many: bool
    is_forward_key: bool = False  # that value is the foreign key's, and not the id of the row that has the relation

    @property
    def label(self) -> str:
        return label_of(self.model)


@dataclass
class ExposedFields:
    stored: list[str] = field(default_factory=list)
    relations: dict[str, Relation] = field(default_factory=dict)
    computed: dict[str, Compute] = field(default_factory=dict)

    def names(self) -> set[str]:
        return {*self.stored, *self.relations, *self.computed}


def label_of(model: Any) -> str:
    label: str = model._meta.concrete_model._meta.label_lower
    return label


def sort_fields(model: Any, given: Iterable[str | Compute]) -> ExposedFields:
    """Raises Invalid with the end of a sentence."""
    own = {each.name: each for each in (*model._meta.concrete_fields, *model._meta.many_to_many)}
    reverse = {each.get_accessor_name(): each for each in model._meta.related_objects}
    found = ExposedFields()
    for each in dict.fromkeys(given):
        name = each if isinstance(each, str) else getattr(each, "__name__", "")
        if name in found.names() or (name in own | reverse and not isinstance(each, str)):
            raise Invalid(f'two fields are called "{name}"')
        if not isinstance(each, str):
            if not (callable(each) and name.isidentifier()):
                raise Invalid(f"a field is a name or a function defined with def, and {each!r} is neither")
            found.computed[name] = _of_one_row(name, each)
        elif name in own:
            _add_stored(found, model, own[name])
        elif name in reverse:
            link = reverse[name]
            found.relations[name] = Relation(link.related_model, _to_id(link.field.name, link, model), link.multiple)
        else:
            found.computed[name] = _attribute(model, name, [*own, *reverse])
    return found


def _add_stored(found: ExposedFields, model: Any, stored: Any) -> None:
    if isinstance(stored, models.BinaryField):
        raise Invalid("a binary field has no form in JSON")
    if isinstance(stored, models.ManyToManyField):
        path = _to_id(stored.related_query_name(), stored, model)
        found.relations[stored.name] = Relation(stored.related_model, path, is_many=True)
    elif isinstance(stored, models.ForeignKey):
        path = stored.target_field.attname
        found.relations[stored.name] = Relation(stored.related_model, path, is_many=False, is_forward_key=True)
    elif stored.is_relation:
        raise Invalid(_unknown_relation(stored.name))
    found.stored.append(stored.name)


def _to_id(first: str, link: Any, model: Any) -> str:
    """An inherited relation points at the parent's row, whose id need not be the child's."""
    down = model._meta.get_path_from_parent(link.model._meta.concrete_model)
    return "__".join([first, *(step.join_field.name for step in down), "pk"])


def _attribute(model: Any, name: str, known: list[str]) -> Compute:
    if "." in name or "__" in name:
        raise Invalid(f'"{name}" is a path. List only its first part, and expose that model with fields of its own')
    if any(each.name == name for each in model._meta.private_fields):
        raise Invalid(_unknown_relation(name))
    if column := next((each for each in model._meta.concrete_fields if each.attname == name), None):
        raise Invalid(f'write "{column.name}" for "{name}". It reads as the id')
    attribute = inspect.getattr_static(model, name, None)
    if inspect.isfunction(attribute) or isinstance(attribute, partialmethod):  # as get_status_display is
        _of_one_row(name, getattr(model, name))
        return methodcaller(name)
    if not hasattr(attribute, "__get__") or isinstance(attribute, models.manager.ManagerDescriptor):
        hint = suggestion(name, [*known, *(each for each in dir(model) if not each.startswith("_"))])
        raise Invalid(f'it has no field, relation, property or method "{name}".{hint}')
    if isinstance(attribute, classmethod | staticmethod):
        raise Invalid(f"{name} is no method of a row")
    return methodcaller(name) if callable(attribute) else attrgetter(name)  # a decorator may make a method an object


def _of_one_row(name: str, function: Compute) -> Compute:
    if getattr(function, "alters_data", False):
        raise Invalid(f"{name} changes data, so it belongs in `actions`")
    if inspect.iscoroutinefunction(function):
        raise Invalid(f"{name} is async, and a computed field has to be a plain function")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise Invalid(f"{name} must take the row and need no other argument to be a field") from None
    return function


def _unknown_relation(name: str) -> str:
    return f'"{name}" is no foreign key, one-to-one or many-to-many field. Expose a function that reads it'
