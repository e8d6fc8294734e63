"""What the engine needs from whoever runs it."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from automations.engine.records import Position, Step, Waiting
from automations.graph.plan import Node
from automations.references.secrets import Revealed
from automations.values import Json


class Interrupted(BaseException):
    """The host can no longer record. Not an Exception, so that it never passes for a node's failure."""


@dataclass(frozen=True)
class StandIn:
    """What a node is taken to have done, in place of calling it."""

    output: Json
    fired: tuple[str, ...]


class Host(Protocol):
    @property
    def owner(self) -> Any: ...

    @property
    def organization(self) -> Any: ...

    def wants_pause(self) -> bool:
        """Asked between steps, at every point from which a later walk could go on."""

    def authorize(self, permission: str | None) -> None:
        """Read the run's owner afresh, and raise unless they are still a member and hold the permission."""

    def reveal(self, name: str) -> Revealed:
        """A secret that the run's owner may use."""

    def stand_in(self, node: Node, iteration: tuple[int, ...], resolve: Callable[[], str]) -> StandIn | None:
        """Asked before each call of a node. `resolve` gives its input as it would be recorded."""

    def note_records(self, model: str, ids: Collection[object], *, listed: bool) -> None:
        """The run holds these records' data. Stored no later than the step, also if that fails."""

    def commit(self, steps: Collection[Step], position: Position, waiting: Waiting | None) -> None:
        """Store all or nothing. A step with a known number replaces the one that waited."""

    def watching(self, node: Node) -> AbstractContextManager[object]:
        """Around each attempt."""

    def hold(self) -> None:
        """Keep whoever would wake the run waiting until the transaction ends."""

    def transaction(self) -> AbstractContextManager[object]:
        """Make a node's own writes and a `commit` one whole."""

    def finished_outputs(self, after: int, nodes: Collection[str], depth: int) -> Iterable[tuple[int, str]]:
        """The item index and output of these nodes' finished steps at a depth and past a number, in order."""
