"""The names of secrets and flows in a node's settings as written, at whatever depth."""

from collections.abc import Iterator
from functools import cache

from pydantic import BaseModel, PydanticInvalidForJsonSchema

from automations.graph.registry import NodeType, RawSettings
from automations.references.templates import has_reference
from automations.values import Json


def picked(node_type: NodeType, settings: RawSettings, kind: str) -> list[str]:
    """The literal values of the settings that have a Picker of this kind."""
    schema = _schema(node_type.settings)
    return list(dict.fromkeys(_find(schema, settings, kind, schema.get("$defs", {}))))


@cache
def _schema(model: type[BaseModel]) -> Json:
    try:
        return model.model_json_schema()
    except PydanticInvalidForJsonSchema:  # a project's node that has no form can still run
        return {}


def _find(schema: Json, value: Json, kind: str, definitions: Json) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    if schema.get("x-picker") == kind:
        for each in value if isinstance(value, list) else [value]:
            if each and type(each) in (str, int) and not has_reference(each):
                yield str(each)
        return
    for option in schema.get("anyOf") or schema.get("oneOf") or ():
        yield from _find(option, value, kind, definitions)
    if isinstance(value, list):
        for each in value:
            yield from _find(schema.get("items"), each, kind, definitions)
    elif isinstance(value, dict):
        fields = schema.get("properties", {})
        defaults = {key: field["default"] for key, field in fields.items() if field.get("default")}
        for key, each in (defaults | value).items():
            yield from _find(fields.get(key, schema.get("additionalProperties")), each, kind, definitions)
