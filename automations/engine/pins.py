"""Outputs that a tester has pinned on nodes, which are then not called."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from automations.engine.host import StandIn
from automations.errors import Invalid, suggestion
from automations.graph.issues import explain
from automations.graph.nesting import DONE
from automations.graph.plan import Node, Plan
from automations.graph.wiring import ERROR
from automations.values import Json


class Pin(BaseModel, extra="forbid"):
    output: Any
    fire: list[str] | None = None


def read_pins(plan: Plan, pins: Mapping[str, Json]) -> dict[str, StandIn]:
    nodes = {node.name: node for node, _ in plan.nodes()} if pins else {}
    if (unknown := next((name for name in pins if name not in nodes), None)) is not None:
        raise Invalid(f'There is no action node "{unknown}" to pin.{suggestion(unknown, nodes)}')
    return {name: _stand_in(nodes[name], pin) for name, pin in pins.items()}


def _stand_in(node: Node, given: Json) -> StandIn:
    try:
        pin = Pin.model_validate(given)
    except ValidationError as error:
        raise Invalid(f'The pin on "{node.name}": {explain(error.errors()[0], list(Pin.model_fields))}') from None
    if node.disabled:
        raise Invalid(f'"{node.name}" is disabled, so a pin on it would do nothing.')
    outputs = (DONE,) if node.type.kind == "loop" else node.outputs
    if (pin.fire is None and len(outputs) > 1) or not set(pin.fire or ()) <= {*outputs, *node.targets.keys() & {ERROR}}:
        raise Invalid(f'The pin on "{node.name}" must say which output fires: {", ".join(outputs)}.')
    if node.type.kind == "variable" and not _is_variable(pin.output):
        raise Invalid(f'The pin on "{node.name}" needs a name and a value.')
    return StandIn(pin.output, outputs if pin.fire is None else tuple(dict.fromkeys(pin.fire)))


def _is_variable(output: Json) -> bool:
    return isinstance(output, dict) and isinstance(output.get("name"), str) and "value" in output
