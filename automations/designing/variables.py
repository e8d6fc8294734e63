"""What one node's settings may refer to, with the values of a past run where there is one."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from uuid import UUID

from automations import values
from automations.access.backends import User
from automations.designing.known import Known, recorded_steps
from automations.designing.outline import wiring_of
from automations.graph.fields import PerItem
from automations.graph.issues import Issues
from automations.graph.nesting import nest
from automations.graph.order import reach
from automations.graph.settings import fields_of, marker_of
from automations.graph.wiring import Wiring
from automations.models import Flow
from automations.references.grammar import python_segment, segment
from automations.references.scope import Key
from automations.values import Json

MOST_FIELDS = 150  # of one node
PREVIEW = 80


def variables(user: User, flow: Flow, document: Json, node: str, run_id: UUID | None = None) -> list[dict[str, Json]]:
    """Groups of references, nearest first."""
    wiring = wiring_of(document)
    if node not in wiring.specs:
        return []
    earlier, around = _earlier(wiring, node)
    known = Known(wiring, recorded_steps(user, flow, run_id, [*wiring.triggers, node, *earlier]))
    payload, is_real = known.output(wiring.triggers[0]) if wiring.triggers else (None, False)
    trigger = _group("Trigger", "trigger", "trigger", payload, is_real)
    if node in wiring.triggers:
        item = wiring.types[node].passed_on(payload, None) if node in wiring.types else None
        return [_group("This item", "$json", None, item, is_real), trigger]

    groups = [_group("This item", "$json", "item", *known.item(node)), trigger]
    if node in wiring.types and any(marker_of(info, PerItem) for info in fields_of(wiring.types[node]).values()):
        groups.insert(0, _group("Each element", "$json", None, *known.element(node)))
    for name in earlier:
        roots = f"steps{segment(name)}", f"steps{python_segment(name)}"
        output, is_real = known.inside(name) if name in around else known.output(name)
        groups.append(_group(name, *roots, output, is_real))
    setters = [name for name in earlier if name in wiring.types and wiring.types[name].kind == "variable"]
    if setters:
        held = {str(wiring.specs[name].settings.get("name")): _value(known.output(name)[0]) for name in setters[::-1]}
        groups.insert(2, _group("Variables", "vars", "vars", held, all(name in known.recorded for name in setters)))
    about = ("$workflow.id", "$workflow.name", "$execution.id", "$execution.actor", "now")
    fields = [{"label": name, "depth": 0, "reference": name, "code": None, "preview": ""} for name in about]
    return [*groups, {"title": "This run", "fields": fields}]


def _value(output: Json) -> Json:
    return output.get("value") if isinstance(output, dict) else None  # the name may have been another type's


def _earlier(wiring: Wiring, node: str) -> tuple[list[str], list[str]]:
    """The action nodes that it can read without changing their order, and the loops around it."""
    parents: dict[str, list[str]] = {name: [] for name in wiring.specs}
    for edge in wiring.edges:
        parents[edge.target].append(edge.source)
    loops = nest(wiring, Issues()).loops_around
    found, queue = {node: None}, deque([node])
    while queue:
        new = [name for name in parents[queue.popleft()] if name not in found]
        found |= dict.fromkeys(new)
        queue += new
    children = wiring.children()
    later = reach([node], children)
    unwired = (name for name in wiring.specs if not (parents[name] or children[name]))
    loose = [name for name in unwired if name not in later and not wiring.is_loop(name)]
    visible = [name for name in (*found, *loose) if set(loops[name]) <= set(loops[node])]
    return [name for name in visible if name != node and name not in wiring.triggers], loops[node]


def _group(title: str, root: str, code_root: str | None, value: Json, is_real: bool) -> dict[str, Json]:
    # The nearest fields if there are too many, but listed as a tree.
    nearest = sorted(islice(_breadth_first(value), MOST_FIELDS), key=lambda field: field[0])
    fields = [
        {
            "label": str(keys[-1]) if keys else root,
            "depth": len(keys),
            "reference": root + "".join(map(segment, keys)),
            "code": code_root and code_root + "".join(map(python_segment, keys)),
            "preview": _preview(each) if is_real else "",
        }
        for _, keys, each in nearest
    ]
    return {"title": title, "fields": fields}


def _breadth_first(value: Json) -> Iterator[tuple[tuple[int, ...], tuple[Key, ...], Json]]:
    queue: deque[tuple[tuple[int, ...], tuple[Key, ...], Json]] = deque([((), (), value)])
    while queue:
        yield (field := queue.popleft())
        place, keys, parent = field
        for index, (key, child) in enumerate(islice(_children(parent), MOST_FIELDS)):
            queue.append(((*place, index), (*keys, key), child))


def _children(value: Json) -> Iterable[tuple[Key, Json]]:
    """A list's first element stands for them all."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value[:1]) if isinstance(value, list) else ()


def _preview(value: Json) -> str:
    if isinstance(value, dict | list):
        noun = "field" if isinstance(value, dict) else "item"
        return f"1 {noun}" if len(value) == 1 else f"{len(value):,} {noun}s"
    return values.encode(value[:PREVIEW] if isinstance(value, str) else value)
