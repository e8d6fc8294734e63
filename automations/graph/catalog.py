"""Node types as data, from which the editor makes its palette and its forms."""

from functools import cache

from automations.graph.registry import NODE_TYPES, NodeType
from automations.values import Json

_CAPITALS = {"http", "ai", "csv", "sql", "xml", "html", "uuid", "hmac", "rss"}


def node_types() -> list[dict[str, Json]]:
    return [describe(name) for name, each in NODE_TYPES.items() if each.listed]


@cache
def describe(name: str) -> dict[str, Json]:
    node_type = NODE_TYPES[name]
    return {
        "name": name,
        "title": _title(name),
        "description": node_type.description,
        "kind": node_type.kind,
        "effect": node_type.effect,
        "permission": node_type.permission,
        "outputs": None if callable(node_type.outputs) else list(node_type.outputs),
        "settings": node_type.settings.model_json_schema(),
        "result": result_schema(node_type),
    }


def result_schema(node_type: NodeType) -> Json:
    return node_type.result and node_type.result.model_json_schema(mode="serialization")


def _title(name: str) -> str:
    words = name.removeprefix("core.").removeprefix("trigger.").replace(".", " ").replace("_", " ").split()
    title = " ".join(word.upper() if word in _CAPITALS else word for word in words)
    return title[:1].upper() + title[1:] + " trigger" * name.startswith("trigger.")
