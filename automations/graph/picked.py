"""The names of secrets and flows in a node's settings as written, at whatever depth."""

from collections.abc import Iterator
from functools import cache

from pydantic import BaseModel, PydanticInvalidForJsonSchema

from automations.graph.registry import NodeType, RawSettings
from automations.references.templates import has_reference, is_one_reference
from automations.values import Json

Place = tuple[Json, str | int]  # a dict or a list, and a key in it


class _Defaults(dict[str, Json]):
    """Holds the values that a node's type gives and its settings leave out."""


def picked(node_type: NodeType, settings: RawSettings, kind: str) -> list[str]:
    """The literal values of the settings that have a Picker of this kind."""
    return list(dict.fromkeys(str(holder[key]) for holder, key in places(node_type, settings, kind)))


def places(node_type: NodeType, settings: RawSettings, kind: str) -> list[Place]:
    """Where those values are, for replacing them."""
    return [(holder, key) for holder, key in _all(node_type, settings, kind) if _is_literal(holder[key])]


def written(node_type: NodeType, settings: RawSettings, kind: str) -> list[Place]:
    """Where the file itself fills such a setting with anything but one whole reference. A password may hold braces."""
    return [
        (holder, key)
        for holder, key in _all(node_type, settings, kind)
        if not isinstance(holder, _Defaults) and not (has_reference(holder[key]) and is_one_reference(holder[key]))
    ]


def _all(node_type: NodeType, settings: RawSettings, kind: str) -> Iterator[Place]:
    schema = _schema(node_type.settings)
    return _find(schema, [settings], 0, kind, schema.get("$defs", {}))


@cache
def _schema(model: type[BaseModel]) -> Json:
    try:
        return model.model_json_schema()
    except PydanticInvalidForJsonSchema:  # a project's node that has no form can still run
        return {}


def _is_literal(value: Json) -> bool:
    return type(value) in (str, int) and not has_reference(value)


def _find(schema: Json, holder: Json, key: str | int, kind: str, definitions: Json) -> Iterator[Place]:
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    value = holder[key]
    if schema.get("x-picker") == kind:
        found: list[Place] = [(value, n) for n in range(len(value))] if isinstance(value, list) else [(holder, key)]
        if schema.get("type") != "object":  # whose keys are picked, and not its values
            yield from (place for place in found if place[0][place[1]])
        return
    for option in schema.get("anyOf") or schema.get("oneOf") or ():
        yield from _find(option, holder, key, kind, definitions)
    if isinstance(value, list):
        for index in range(len(value)):
            yield from _find(schema.get("items"), value, index, kind, definitions)
    elif isinstance(value, dict):
        fields = schema.get("properties", {})
        defaults = _Defaults({name: field["default"] for name, field in fields.items() if field.get("default")})
        for name in defaults | value:
            inner = fields.get(name, schema.get("additionalProperties"))
            yield from _find(inner, value if name in value else defaults, name, kind, definitions)
