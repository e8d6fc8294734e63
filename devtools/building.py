"""Flow files, briefly."""

from itertools import pairwise
from typing import Any

OPTIONS = ("on_error", "retry", "once", "disabled")

Document = dict[str, Any]


def node(name: str, kind: str = "core.set", /, **settings: Any) -> Document:
    options = {key: settings.pop(key) for key in OPTIONS if key in settings}
    if kind == "core.set" and "values" not in settings:
        settings = {"values": settings}
    return {"name": name, "type": kind, "settings": settings, **options}


def flow(*nodes: Document, edges: str | None = None, name: str = "Test", **settings: Any) -> Document:
    """Edges read "a>b b:true>c". Without them the nodes form a chain. A manual trigger is added if none is given."""
    if not any(each["type"].startswith("trigger.") for each in nodes):
        nodes = (node("start", "trigger.manual"), *nodes)
    if edges is None:
        links = [{"from": a["name"], "to": b["name"]} for a, b in pairwise(nodes)]
    else:
        links = []
        for chain in edges.split():
            for source, target in pairwise(chain.split(">")):
                source, _, output = source.partition(":")
                links.append({"from": source, "to": target.partition(":")[0], "output": output or None})
    return {"name": name, "settings": settings, "nodes": list(nodes), "edges": links}
