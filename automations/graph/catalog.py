"""Node types as data, from which the editor makes its palette and its forms."""

from functools import cache

from automations.errors import NotFound, suggestion
from automations.graph.file import FlowFile
from automations.graph.registry import NODE_TYPES, NodeType
from automations.values import Json, encode

_SPELLINGS = {
    word.lower(): word for word in ("AI", "CSV", "GitHub", "HMAC", "HTML", "HTTP", "SQL", "UUID", "XLSX", "XML")
}


def node_types() -> list[dict[str, Json]]:
    return [describe(name) for name, each in NODE_TYPES.items() if each.listed]


@cache
def describe(name: str) -> dict[str, Json]:
    if not (node_type := NODE_TYPES.get(name)):
        raise NotFound(f'There is no node type "{name}".{suggestion(name, NODE_TYPES)}')
    return {
        "name": name,
        "title": _title(name),
        "description": node_type.description,
        "kind": node_type.kind,
        "effect": node_type.effect,
        "permission": node_type.permission,
        "outputs": None if callable(node_type.outputs) else list(node_type.outputs),
        "settings": _explaining_secrets(node_type.settings.model_json_schema()),
        "result": result_schema(node_type),
    }


def _explaining_secrets(schema: Json) -> Json:
    """A field's description replaces its type's, so that of a SecretName, "An access token", would ask for one."""
    for part in (schema, *schema.get("$defs", {}).values()):
        for field in part.get("properties", {}).values():
            if any(each.get("x-picker") == "secret" for each in (field, *field.get("anyOf", ()))):
                about = f" About the secret: {field['description']}" if "description" in field else ""
                field["description"] = f"The name of a stored secret, never its value.{about}"
    return schema


def file_schema() -> Json:
    """The file's shape. Only validation can judge a node's settings, as any of them may be a reference."""
    schema = FlowFile.model_json_schema()
    schema["$defs"]["NodeSpec"]["properties"]["type"]["examples"] = [each["name"] for each in node_types()]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def fields(schema: Json) -> list[dict[str, str]]:
    """An object's schema, in few words."""
    required, definitions = schema.get("required", ()), schema.get("$defs", {})
    return [
        {
            "name": name,
            "type": _type(field, definitions),
            "default": "required"
            if name in required
            else ""
            if field.get("default") is None
            else encode(field["default"]),
            "description": field.get("description", ""),
        }
        for name, field in schema.get("properties", {}).items()
    ]


def _type(schema: Json, definitions: Json, depth: int = 0) -> str:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(_type(each, definitions, depth) for each in options if each.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return " or ".join(map(encode, schema.get("enum") or [schema["const"]]))
    if "properties" in schema and depth < 2:
        parts = (f"{name}: {_type(each, definitions, depth + 1)}" for name, each in schema["properties"].items())
        return f"{{{', '.join(parts)}}}"
    if schema.get("items") and depth < 2:
        return f"list of {_type(schema['items'], definitions, depth + 1)}"
    return {"string": "text", "array": "list"}.get(kind := str(schema.get("type", "any")), kind)


def result_schema(node_type: NodeType) -> Json:
    return node_type.result and node_type.result.model_json_schema(mode="serialization")


def _title(name: str) -> str:
    words = name.removeprefix("core.").removeprefix("trigger.").replace(".", " ").replace("_", " ").split()
    title = " ".join(_SPELLINGS.get(word, word) for word in words)
    title = title[:1].upper() + title[1:]
    return f"{title} trigger" if name.startswith("trigger.") else title
