"""What a walk leaves behind, which is all that the next one needs to go on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from automations import values
from automations.engine.calls import Call
from automations.graph.registry import Effect
from automations.values import Json

StepStatus = Literal["succeeded", "failed", "skipped", "waiting"]

# What a step costs apart from its data, so that the run's limit also bounds steps that have none.
STEP_BYTES = 64


@dataclass
class Step:
    number: int
    node: str
    iteration: tuple[int, ...]
    attempt: int
    status: StepStatus
    started_at: datetime
    finished_at: datetime | None
    # The outputs that fired. None for a failed attempt that settled nothing.
    fired: tuple[str, ...] | None
    input: str = "null"
    output: str = "null"
    logs: str = "[]"
    error: str = "null"
    size: int = 0

    def __post_init__(self) -> None:
        self.size = STEP_BYTES + values.size(self.input) + values.size(self.output)
        self.size += len(self.logs) + len(self.error)

    @property
    def settled(self) -> bool:
        return self.fired is not None and self.status != "waiting"

    @cached_property
    def value(self) -> Json:
        return values.decode(self.output)

    @cached_property
    def settings(self) -> Json:
        return values.decode(self.input)

    @cached_property
    def first_started_at(self) -> datetime:
        """When the first attempt at this node and item began. `latest` sets it on later ones."""
        return self.started_at

    @cached_property
    def memo(self) -> dict[str, Any]:
        """For what is costly to work out again each time that a waiting step is looked at."""
        return {}


def latest(steps: Iterable[Step]) -> dict[tuple[str, tuple[int, ...]], Step]:
    """The last attempt at each node and item, from steps in order."""
    found: dict[tuple[str, tuple[int, ...]], Step] = {}
    for step in steps:
        if earlier := found.get(place := (step.node, step.iteration)):
            step.first_started_at = earlier.first_started_at
        found[place] = step
    return found


@dataclass
class Level:
    """The top level, or the item at which an open loop stands."""

    index: int = 0
    spans: list[list[int]] = field(default_factory=list)  # first and last numbers of its own steps
    # In a paged loop: what leads to this page, and how many items the earlier ones had.
    cursor: Json = None
    seen: int = 0

    def add(self, number: int) -> None:
        if self.spans and self.spans[-1][1] == number - 1:
            self.spans[-1][1] = number
        else:
            self.spans.append([number, number])


@dataclass
class Stage:
    """How far a step of several effects has come, and the effect of its next call."""

    effect: Effect
    progress: str


@dataclass
class Position:
    """Says which steps hold the run's state, so that resuming never reads a loop's finished items."""

    levels: list[Level] = field(default_factory=lambda: [Level()])
    variables: dict[str, int] = field(default_factory=dict)  # the step that last set each
    spent: dict[str, int] = field(default_factory=dict)  # attempts at a step by the time that it failed the run
    stages: dict[str, Stage] = field(default_factory=dict)  # here, so that they outlast a failed attempt
    calls: dict[str, Call] = field(default_factory=dict)  # of external steps that have yet to settle
    attempt: int = 1  # the run's, if it goes on by itself. A higher one shows a person's retry
    retried: bool = False  # a person has retried the run, and no database node has waited since
    count: int = 0
    size: int = 0
    had_errors: bool = False
    node: str = ""  # the one that starts next

    def iterations(self) -> list[list[int]]:
        """Those that the node at which the run stands can have. One that is pulled into a loop has fewer indexes."""
        indexes = [level.index for level in self.levels[1:]]
        return [indexes[:depth] for depth in range(len(indexes) + 1)]

    def spans(self) -> list[list[int]]:
        return [span for level in self.levels for span in level.spans]


@dataclass
class Succeeded:
    output: Json
    had_errors: bool


@dataclass
class Failed:
    error: str
    code: str


@dataclass
class Retrying:
    at: datetime


@dataclass
class Waiting:
    until: datetime | None
    what: str = "time"  # what wakes the run sooner, if not just time
    key: str = ""  # of a signal


@dataclass
class Paused:
    """The host asked for its worker back."""


Outcome = Succeeded | Failed | Retrying | Waiting | Paused
