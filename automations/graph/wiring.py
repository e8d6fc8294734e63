"""A flow's nodes and what joins them, with every name checked."""

import logging
import traceback
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from automations.errors import explained, suggestion
from automations.extras import missing_extra
from automations.graph.file import FlowFile, NodeSpec
from automations.graph.issues import Issues
from automations.graph.registry import NODE_TYPES, NodeType
from automations.graph.settings import CompiledSettings, compile_settings
from automations.references.scope import Key

logger = logging.getLogger(__name__)

ERROR = "error"
BROKEN_TYPE = "broken-type"

_AI_NAMES = ("ai.chat", "ai.extract", "ai.classify", "ai.transform", "ai.agent", "ai.embed")
DEPRECATED_TYPES = dict.fromkeys(_AI_NAMES, "agent.ask or ai.choose")


class Edge(NamedTuple):
    source: str
    output: str
    target: str


class Read(NamedTuple):
    """A reference to another node, and to which field of its output, if to one."""

    node: str
    field: Key | None


@dataclass
class Wiring:
    """A node of an unknown or broken type is in `specs` but not in `types`, so that it causes no further issue."""

    specs: dict[str, NodeSpec] = field(default_factory=dict)
    types: dict[str, NodeType] = field(default_factory=dict)
    settings: dict[str, CompiledSettings] = field(default_factory=dict)
    triggers: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    reads: dict[str, list[Read]] = field(default_factory=dict)

    def is_loop(self, name: str) -> bool:
        return name in self.types and self.types[name].kind == "loop"

    def children(self) -> dict[str, set[str]]:
        children: dict[str, set[str]] = {name: set() for name in self.specs}
        for edge in self.edges:
            children[edge.source].add(edge.target)
        return children


def wire(file: FlowFile, issues: Issues) -> Wiring:
    wiring = Wiring()
    compiled = [(spec.name, _add_node(wiring, spec, issues)) for spec in file.nodes]
    if not wiring.triggers:
        issues.add("no-trigger", None, "A flow needs a trigger, such as trigger.manual.")
    for name in wiring.triggers[1:]:
        issues.add("multiple-triggers", name, f'A flow has one trigger, and "{wiring.triggers[0]}" is it.')
    _add_edges(wiring, file, issues)
    for name, settings in compiled:
        wiring.reads.setdefault(name, []).extend(_reads(wiring, name, settings, issues) if settings else [])
    return wiring


def _add_node(wiring: Wiring, spec: NodeSpec, issues: Issues) -> CompiledSettings | None:
    node_type = NODE_TYPES.get(spec.type)
    node_type, settings = _settings(spec, node_type, issues) if node_type else (None, None)
    if not node_type and spec.type in DEPRECATED_TYPES:
        issues.add("deprecated-type", spec.name, f"Use {DEPRECATED_TYPES[spec.type]} instead of {spec.type}.")
    elif not node_type:
        hint = suggestion(spec.type, NODE_TYPES)
        issues.add("unknown-type", spec.name, f'There is no node type "{spec.type}".{hint}')
    elif remedy := missing_extra(node_type.extra, spec.type):
        issues.add("missing-extra", spec.name, remedy)
    if node_type.kind == "trigger" if node_type else spec.type.startswith("trigger."):
        wiring.triggers.append(spec.name)
    if spec.name in wiring.specs:
        issues.add("duplicate-name", spec.name, "Another node has this name.")
        return settings
    wiring.specs[spec.name] = spec
    if node_type and settings:
        wiring.types[spec.name], wiring.settings[spec.name] = node_type, settings
        if spec.on_error == "branch" and ERROR in (settings.outputs or ()):
            message = 'on_error cannot be "branch", as the node has an ordinary output called "error".'
            issues.add("invalid-settings", spec.name, message)
    return settings


def _settings(spec: NodeSpec, node_type: NodeType, issues: Issues) -> tuple[NodeType, CompiledSettings | None]:
    """This calls the project's code: the type's validators, its `check`, its `outputs` and a database router."""
    try:
        node_type = node_type.variant(node_type, spec.settings) if node_type.variant else node_type
        return node_type, compile_settings(spec, node_type, issues)
    except Exception as error:
        _log_once(spec.type, traceback.format_exc())
        reason = explained(error).strip().rstrip(".")
        issues.add(BROKEN_TYPE, spec.name, f"The code of {spec.type} failed while checking the settings: {reason}.")
        return node_type, None


@lru_cache(maxsize=100)
def _log_once(node_type: str, trace: str) -> None:
    logger.error("The node type %s raised while checking a node's settings:\n%s", node_type, trace)


def _add_edges(wiring: Wiring, file: FlowFile, issues: Issues) -> None:
    edges: dict[Edge, None] = {}
    for edge in file.edges:
        source, target = edge.source, edge.target
        outputs = wiring.settings[source].outputs if source in wiring.settings else None
        output = edge.output if edge.output is not None else next(iter(outputs or ()), "out")
        if unknown := [name for name in (source, target) if name not in wiring.specs]:
            message = f'The edge from "{source}" to "{target}" names no node called "{unknown[0]}".'
            known = next((name for name in (source, target) if name in wiring.specs), None)
            issues.add("invalid-edge", known, message + _hint(unknown[0], wiring, issues))
        elif target in wiring.triggers:
            issues.add("invalid-edge", target, f'No edge may enter the trigger, but one comes from "{source}".')
        elif outputs is not None and output not in (*outputs, ERROR):
            issues.add("invalid-edge", source, f'There is no output "{output}", only {", ".join(outputs)}.')
        else:
            edges[Edge(source, output, target)] = None
    wiring.edges = list(edges)


def _reads(wiring: Wiring, name: str, settings: CompiledSettings, issues: Issues) -> list[Read]:
    reads: dict[Read, None] = {}
    for path in settings.reads:
        if path.root == "trigger" and path.keys and wiring.triggers:
            reads[Read(wiring.triggers[0], path.keys[0])] = None
        elif path.root in ("steps", "$node") and path.keys:
            other, *keys = path.keys
            if str(other) in wiring.specs:
                reads[Read(str(other), keys[0] if keys and path.root == "steps" else None)] = None
            else:
                hint = _hint(str(other), wiring, issues)
                issues.add("invalid-reference", name, f'There is no node called "{other}".{hint}')
    return list(reads)


def _hint(name: str, wiring: Wiring, issues: Issues) -> str:
    # Each hint compares with every node's name, which thousands of issues could not afford.
    return suggestion(name, wiring.specs) if len(issues) < 20 else ""
