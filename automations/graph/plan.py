"""A valid flow, arranged for walking. One plan serves every run of a version."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from automations.graph.file import FlowFile, OnError, Retry
from automations.graph.registry import NodeType
from automations.references.expressions import Evaluate
from automations.references.templates import Render


@dataclass(eq=False)
class Block:
    """The top level of a flow, or one loop's body."""

    nodes: list["Node"] = field(default_factory=list)  # in the order in which they settle
    pulled: list["Node"] = field(default_factory=list)

    def walk(self, loops: tuple[str, ...]) -> Iterator[tuple["Node", tuple[str, ...]]]:
        for node in (*self.pulled, *self.nodes):
            yield node, loops
            yield from node.body.walk((*loops, node.name))


@dataclass(eq=False)
class Node:
    name: str
    type: NodeType
    render: Render
    outputs: tuple[str, ...]
    targets: dict[str, list[str]]  # by output
    on_error: OnError
    retry: Retry
    has_own_retry: bool
    once: bool
    disabled: bool
    depth: int  # how many loops are around it
    pulls: list["Node"] = field(default_factory=list)  # what must have run first, in order
    body: Block = field(default_factory=Block)

    @property
    def pass_through(self) -> tuple[str, ...]:
        """What fires when the node does not decide: a gate stays shut."""
        usual = tuple(each for each in self.outputs if each not in self.type.optional_outputs)
        return usual if len(usual) == 1 else ()


@dataclass(eq=False)
class Plan:
    file: FlowFile
    trigger: Node
    trigger_settings: object
    top: Block
    on_trigger: dict[str, Evaluate]
    keys: dict[str, Evaluate]  # by the flow setting that has one
    is_pure: bool
    remembers: bool

    def nodes(self) -> Iterator[tuple[Node, tuple[str, ...]]]:
        """Every action node, with the names of the loops around it."""
        return self.top.walk(())

    def names_of(self, node_type: str) -> list[str]:
        return [node.name for node in self.file.nodes if node.type == node_type]
