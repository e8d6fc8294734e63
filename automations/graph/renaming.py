"""Giving nodes other names, along with every edge and reference that means them."""

from collections.abc import Iterable, Mapping
from itertools import count

from automations.errors import Conflict, NotFound
from automations.graph.fields import NamedAfterNode, Verbatim
from automations.graph.file import parse_file
from automations.graph.registry import NODE_TYPES
from automations.graph.settings import fields_of, marker_of
from automations.limits import Limits
from automations.references.grammar import rename_steps
from automations.values import Json

Names = Mapping[str, str]


def rename(document: Json, old: str, new: str, limits: Limits) -> Json:
    taken = {node.name for node in parse_file(document, limits).nodes}
    if old not in taken:
        raise NotFound(f'There is no node called "{old}".')
    if new in taken - {old}:
        raise Conflict(f'Another node is called "{new}".')
    renamed = _renamed(document, {old: new}, is_copy=False)
    parse_file(renamed, limits)
    return renamed


def copies(part: Json, taken: Iterable[str], limits: Limits) -> Json:
    """Part of a flow under names that are free. The copies refer to each other, and not to their originals."""
    used, names = set(taken), {}
    nodes = parse_file(part, limits).nodes
    clashing = [node.name for node in nodes if node.name in used]
    used |= {node.name for node in nodes}
    for name in clashing:
        stem = name.rstrip("0123456789")[:190].removesuffix("_")
        names[name] = next(free for number in count(2) if (free := f"{stem}_{number}") not in used)
        used.add(names[name])
    return _renamed(part, names, is_copy=True)


def _renamed(document: Json, names: Names, *, is_copy: bool) -> Json:
    edges = [
        edge | {end: names.get(edge[end], edge[end]) for end in ("from", "to")} for edge in document.get("edges", [])
    ]
    return document | {"nodes": [_node(node, names, is_copy) for node in document["nodes"]], "edges": edges}


def _node(node: Json, names: Names, is_copy: bool) -> Json:
    node_type, settings = NODE_TYPES.get(node["type"]), dict(node.get("settings", {}))
    fields = fields_of(node_type) if node_type else {}
    for key, value in settings.items() if not (node_type and node_type.kind == "trigger") else ():
        verbatim = marker_of(fields.get(key), Verbatim)
        if verbatim is None:
            settings[key] = _in_value(value, names)
        elif verbatim.rename and isinstance(value, str):
            settings[key] = verbatim.rename(value, names)
    if node["name"] in names and not is_copy:
        settings = {key: node["name"] for key, info in fields.items() if marker_of(info, NamedAfterNode)} | settings
    return node | {"name": names.get(node["name"], node["name"])} | ({"settings": settings} if settings else {})


def _in_value(value: Json, names: Names) -> Json:
    if isinstance(value, dict):
        return {key: _in_value(child, names) for key, child in value.items()}
    if isinstance(value, list):
        return [_in_value(child, names) for child in value]
    return rename_steps(value, names) if isinstance(value, str) else value
