"""What the engine needs from whoever runs it."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from automations.engine.records import Position, Step
from automations.references.secrets import Revealed


class Interrupted(BaseException):
    """The host can no longer record. Not an Exception, so that it never passes for a node's failure."""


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

    def commit(self, steps: Collection[Step], position: Position) -> None:
        """Store both or neither. A step with a known number replaces the one that waited."""

    def transaction(self) -> AbstractContextManager[object]:
        """Make a node's own writes and a `commit` one whole."""

    def finished_outputs(self, after: int, nodes: Collection[str]) -> Iterable[tuple[int, str]]:
        """The item index and output of these nodes' finished steps past a number, in order."""
