"""Which list of keys each `list.only_new` node uses. Each version holds this, so that the keys follow a rename."""

from itertools import chain, count
from uuid import UUID

from automations import values
from automations.models import Run, Version
from automations.references.grammar import rename_steps
from automations.values import Json


def assign(document: Json, before: Version | None) -> dict[str, str]:
    """From a node's label, which is its `name` setting or else its own name, to its list, where the two differ.

    A node counts as renamed if one that read the same has gone since the version `before`.
    """
    kept: dict[str, str] = values.decode(before.lists) if before else {}
    previous = values.decode(before.document) if before else {"nodes": []}
    nodes, earlier = _nodes(document, previous), _nodes(previous, document)
    lists = {label: kept.get(label, label) for label, (is_named, _) in nodes.items() if is_named or label in earlier}
    gone = [label for label in earlier if label not in nodes]
    for label, (_, settings) in nodes.items():
        twins = (each for each in gone if earlier[each][1] == settings and kept.get(each, each) not in lists.values())
        if label not in lists and (twin := next(twins, None)):
            lists[label] = kept.get(twin, twin)
    for label in nodes:
        # A new node must not share the list that a renamed one has taken along.
        names = chain([kept.get(label, label)], (f"{label} {number}" for number in count(2)))
        lists.setdefault(label, next(name for name in names if name not in lists.values()))
    return {label: name for label, name in (kept | lists).items() if name != label}


def _nodes(document: Json, other: Json) -> dict[str, tuple[bool, Json]]:
    """By label: whether that is a setting, and what the node reads. Nodes that the `other` file lacks are nameless."""
    nameless = dict.fromkeys(
        {node["name"] for node in document["nodes"]} - {node["name"] for node in other["nodes"]}, "_"
    )
    found = {}
    for node in (each for each in document["nodes"] if each["type"] == "list.only_new"):
        settings = node.get("settings", {})
        items = settings.get("items", "{{ $json }}")
        reads = [settings.get("key", ""), rename_steps(items, nameless) if isinstance(items, str) else items]
        if "$json" in str(items):
            sources = (edge["from"] for edge in document.get("edges", ()) if edge["to"] == node["name"])
            reads.append(sorted(nameless.get(source, source) for source in sources))
        found[str(settings.get("name") or node["name"])] = bool(settings.get("name")), reads
    return found


def in_run(run_id: UUID, label: str) -> str:
    lists: dict[str, str] = values.decode(Run.objects.values_list("version__lists", flat=True).get(pk=run_id))
    return lists.get(label, label)
