"""Follows shapes through a flow: along its edges, into its loops, and to the end of each reference."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from automations.errors import Invalid
from automations.graph.fields import PerItem
from automations.graph.nesting import EACH
from automations.graph.registry import ITEM
from automations.graph.settings import fields_of, marker_of
from automations.graph.shapes import SHAPES, ListOf, Shape, follow
from automations.graph.wiring import ERROR, Edge, Wiring
from automations.references.grammar import Path
from automations.references.scope import Key
from automations.references.templates import compile_text, is_one_reference
from automations.values import Json

_DEEPEST = 32  # loops over other loops' items. A file that is being edited may have them in a circle


class Shapes:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self.outputs: dict[str, Mapping[str, Shape]] = {
            name: SHAPES[kind.name](wiring.specs[name].settings)
            for name, kind in wiring.types.items()
            if kind.name in SHAPES
        }
        self._entering = defaultdict[str, list[Edge]](list)
        for edge in wiring.edges:
            self._entering[edge.target].append(edge)
        self._items: dict[str, Shape] = {}
        self._elements: dict[str, Shape] = {}
        self._depth = 0

    def mistakes(self, name: str) -> Iterator[str]:
        """A sentence for each of the node's references that asks for what will not be there."""
        if not (self.outputs and name in self._wiring.types):
            return
        settings = self._wiring.settings[name]
        # In a PerItem setting `$json` is an element, and a read does not say in which setting it stands.
        has_other_item = any(marker_of(info, PerItem) for info in fields_of(self._wiring.types[name]).values())
        for path in dict.fromkeys([*settings.reads, *settings.trigger_reads]):
            if not (has_other_item and path.root == ITEM) and (mistake := self._follow(name, path)[1]):
                yield f"{path.text or '.'.join(map(str, [path.root, *path.keys]))}: {mistake}"

    def item(self, name: str) -> Shape:
        """Of the node's `$json`, if that can come from only one place."""
        passed_through: dict[str, None] = {}
        shape: Shape = None
        while name not in self._items and name not in passed_through:
            passed_through[name] = None
            if name in self._wiring.triggers:  # in its filter
                shape = self._passed(name)
                break
            edges = self._entering[name]
            if len(edges) != 1 or edges[0].output == ERROR or edges[0].source not in self._wiring.types:
                break
            name, output, _ = edges[0]
            if self._wiring.types[name].passes != ITEM:
                shape = self.element(name) if output == EACH else self._passed(name)
                break
        else:
            shape = self._items.get(name)
        self._items |= dict.fromkeys(passed_through, shape)
        return shape

    def element(self, loop: str) -> Shape:
        """Of the items of a loop over one plain reference."""
        kind = self._wiring.types.get(loop)
        if loop not in self._elements and kind and kind.kind == "loop" and not kind.is_paged and self._depth < _DEEPEST:
            self._elements[loop] = None
            if path := _only_path(self._wiring.specs[loop].settings.get("items", "{{ $json }}")):
                self._depth += 1
                items = self._follow(loop, path)[0]
                self._depth -= 1
                self._elements[loop] = items.element if isinstance(items, ListOf) else None
        return self._elements.get(loop)

    def _passed(self, name: str) -> Shape:
        if name not in self.outputs:
            return None
        spec, passes = self._wiring.specs[name], self._wiring.types[name].passes
        may_pass_its_own_item = spec.disabled or spec.on_error == "continue"
        return self.outputs[name].get(passes) if isinstance(passes, str) and not may_pass_its_own_item else None

    def _follow(self, reader: str, path: Path) -> tuple[Shape, str | None]:
        keys: Sequence[Key]
        match path.root, path.keys:
            case "$json" | "item", keys:  # code calls it `item`
                return follow(self.item(reader), keys)
            case "trigger", (field, *keys) if self._wiring.triggers:
                return follow(self.outputs.get(self._wiring.triggers[0], {}).get(str(field)), keys)
            case "steps", (name, "item", *keys) if self._wiring.is_loop(str(name)):
                return follow(self.element(str(name)), keys)
            case "steps", (name, field, *keys):
                return follow(self.outputs.get(str(name), {}).get(str(field)), keys)
            case "$node", (name, "json", *keys):
                return follow(self._passed(str(name)), keys)
        return None, None


def _only_path(setting: Json) -> Path | None:
    reads: list[Path] = []
    try:
        if isinstance(setting, str) and is_one_reference(setting):
            compile_text(setting, reads)
    except Invalid:
        return None
    return reads[0] if len(reads) == 1 and setting.strip()[2:-2].strip() == reads[0].text else None
