"""The fields that a record will have, for validation and for the variable picker."""

from contextlib import suppress

from automations.errors import Error
from automations.graph.shapes import Id, ListOf, Object, Shape
from automations.records.including import Included, as_written
from automations.records.model_source import ModelSource, exposed
from automations.records.sources import RecordSource, field_names, find_source
from automations.values import Json


def stored_shape(model: Json, holder: str = "This record") -> Shape:
    """Of a record without computed fields and relations, as a trigger or a write gives it."""
    source = _source(model)
    if not isinstance(source, ModelSource):
        return _by_names(source)
    remedy = f"{holder} has only the stored fields. Read it with record.get"
    advice = {name: f'"{name}" is computed. {remedy}.' for name in source.computed}
    advice |= _advice(source, f'{remedy}, and "{{}}" in its include.')
    return _object(source, advice, {})


def read_shape(model: Json, include: Json) -> Shape:
    """Of a record as record.get and record.find give it."""
    source = _source(model)
    if not isinstance(source, ModelSource):
        return _by_names(source)
    with suppress(Error):  # the node's own check reports it
        return _whole(source, *as_written(source, include), "")
    return None


def _whole(source: ModelSource, included: Included, is_all: bool, path: str) -> Object:
    more: dict[str, Shape] = dict.fromkeys([*source.computed, *(() if is_all else source.relations)])
    for name, (target, below) in included.items():
        inner = _whole(target, below, is_all, f"{path}{name}.")
        more[name] = ListOf(inner) if source.relations[name].is_many else inner
    return _object(source, _advice(source, f'Add "{path}{{}}" to the include of the node that reads it.'), more)


def _advice(source: ModelSource, remedy: str) -> dict[str, str]:
    """For each relation, what to do to get its records. `remedy` has a place for its name."""
    advice = {}
    for name, relation in source.relations.items():
        state = "is not included" if name not in source.fields else "holds ids" if relation.is_many else "is an id"
        how = remedy.format(name) if exposed(relation.model) else f"{relation.label} is not exposed."
        advice[name] = f'"{name}" {state}. {how}'
    return advice


def _object(source: ModelSource, advice: dict[str, str], more: dict[str, Shape]) -> Object:
    fields: dict[str, Shape] = dict.fromkeys(source.fields)
    for name in fields.keys() & source.relations.keys():
        fields[name] = ListOf(Id(advice[name])) if source.relations[name].is_many else Id(advice[name])
    return Object(source.name, fields | more, advice)


def _by_names(source: RecordSource | None) -> Shape:
    names = field_names(source) if source else []
    return Object(source.name, dict.fromkeys(names)) if source and names else None


def _source(model: Json) -> RecordSource | None:
    with suppress(Error):
        return find_source(str(model))
    return None
