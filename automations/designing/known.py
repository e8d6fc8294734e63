"""Nodes' outputs: as a past run recorded them, or else as their types declare."""

from uuid import UUID

from django.db.models import Max

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.designing.outline import trigger_settings
from automations.designing.samples import sample, sample_payload, sample_record
from automations.graph.catalog import result_schema
from automations.graph.inference import Shapes
from automations.graph.nesting import EACH
from automations.graph.registry import ITEM
from automations.graph.shapes import sample_of
from automations.graph.wiring import ERROR, Wiring
from automations.limits import MB
from automations.models import Flow, Step
from automations.values import Json

MOST_BYTES = 8 * MB  # of recorded steps that are read


class Known:
    """Each answer is a value, and whether it is real."""

    def __init__(self, wiring: Wiring, recorded: dict[str, Step]) -> None:
        self.wiring, self.recorded = wiring, recorded
        self.shapes = Shapes(wiring)

    def output(self, name: str) -> tuple[Json, bool]:
        step, node_type = self.recorded.get(name), self.wiring.types.get(name)
        if step and step.status == "succeeded" and not (node_type and node_type.is_paged):
            return values.decode(step.output), True
        if name in self.wiring.triggers:
            return sample_payload(trigger_settings(self.wiring)), False
        if node_type and node_type.is_paged:
            return {"pages": 0, "count": 0}, False
        settings = self.wiring.specs[name].settings
        if not (node_type and node_type.result):
            given = settings.get("values")
            return (dict.fromkeys(given) if isinstance(given, dict) else None), False
        output = sample(result_schema(node_type))
        if name in self.shapes.outputs:
            output |= {field: sample_of(shape) for field, shape in self.shapes.outputs[name].items() if shape}
        elif "record" in output and "model" in settings:  # a project's own node
            output["record"] = sample_record(str(settings["model"]))
        return output, False

    def inside(self, loop: str) -> tuple[Json, bool]:
        """A loop's output as its body sees it."""
        step, is_paged = self.recorded.get(loop), self.wiring.types[loop].is_paged
        held = values.decode(step.output if is_paged else step.input) if step else None
        given = (held or {}).get("items")
        items = given if isinstance(given, list) else []
        item = items if is_paged else next(iter(items), sample_of(self.shapes.element(loop)))
        return {"item": item, "index": 0, "count": len(items)}, bool(items)

    def item(self, name: str) -> tuple[Json, bool]:
        """What comes in by an edge, followed back through the nodes that only pass theirs on."""
        for _ in self.wiring.specs:
            edges = [edge for edge in self.wiring.edges if edge.target == name and edge.source in self.wiring.types]
            if not edges:
                break
            name, port, _ = max(edges, key=lambda edge: edge.source in self.recorded)
            node_type = self.wiring.types[name]
            if port == ERROR and ERROR not in (self.wiring.settings[name].outputs or ()):
                return {"error": ""}, False
            if self.wiring.is_loop(name) and port == EACH:
                output, is_real = self.inside(name)
                return output["item"], is_real
            if isinstance(node_type.passes, str | None) and node_type.passes != ITEM:
                output, is_real = self.output(name)
                return node_type.passed_on(output, None), is_real
        return None, False

    def element(self, name: str) -> tuple[Json, bool]:
        """The first of the list that a node goes through."""
        step = self.recorded.get(name)
        given = values.decode(step.input) if step else None
        items, is_real = (given.get("items", given.get("after")), True) if given else self.item(name)
        return (items[0], is_real) if isinstance(items, list) and items else (None, False)


def recorded_steps(user: User, flow: Flow, run_id: UUID | None, names: list[str]) -> dict[str, Step]:
    runs = rules.runs_with_data(user).filter(flow=flow, payload="")
    run_id = (runs.filter(pk=run_id) if run_id else runs).order_by("-id").values_list("id", flat=True).first()
    steps = Step.objects.filter(run=run_id, status__in=["succeeded", "waiting"])
    last = steps.values("node").annotate(last=Max("number")).values("last")
    sizes = {name: (pk, size) for name, pk, size in steps.filter(number__in=last).values_list("node", "pk", "size")}
    wanted, room = [], MOST_BYTES
    for pk, size in (sizes[name] for name in names if name in sizes):
        if size <= room:
            wanted.append(pk)
            room -= size
    return {step.node: step for step in Step.objects.filter(pk__in=wanted)}
