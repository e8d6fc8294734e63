"""Steps on their way to the host. A node's effect decides how soon they get there."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from time import monotonic

from automations.engine.host import Host
from automations.engine.records import Position, Step, Waiting
from automations.graph.registry import Effect
from automations.limits import MB

UNSAVED_SECONDS = 1.0
UNSAVED_BYTES = MB


class Journal:
    def __init__(self, host: Host, position: Position, *, run_attempt: int = 1, after_loss: bool = False) -> None:
        self.position = position
        position.retried, position.attempt = position.retried or run_attempt > position.attempt, run_attempt
        # Whether the next attempt can be one that a lost worker had begun. All steps are committed before an external
        # one starts, so that can only be so until this walk records a step.
        self.may_repeat = after_loss
        self.unsaved: dict[int, Step] = {}
        self._host = host
        # After a lost worker every step is committed, so that a second loss shows which node is at fault.
        self._every_step = after_loss
        self._reset()

    def add(self, step: Step, effect: Effect = "pure") -> Step:
        self.position.levels[len(step.iteration)].add(step.number)
        self.position.count += 1
        self.position.size += step.size
        self._holds_effect |= effect != "pure"
        self.unsaved[step.number] = step
        self.may_repeat = False
        return step

    def replace(self, waiting: Step, finished: Step, effect: Effect = "pure") -> Step:
        self.position.size += finished.size - waiting.size
        self._holds_effect |= effect != "pure"
        self.unsaved[finished.number] = finished
        self.may_repeat = False
        return finished

    def before(self, effect: Effect) -> None:
        """Commit, if what comes next or what came last calls for it."""
        if self.unsaved and (
            effect != "pure"
            or self._holds_effect
            or self._every_step
            or self.position.size > self._size_limit
            or monotonic() > self._deadline
        ):
            self.commit()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What is committed inside holds together with the node's writes, or is forgotten with them."""
        before = deepcopy(self.position)
        try:
            with self._host.transaction():
                yield
        except Exception:
            self.position, self.unsaved = before, {}
            raise

    def commit(self, waiting: Waiting | None = None) -> None:
        if waiting:
            self.position.retried = False
        self._host.commit(self.unsaved.values(), self.position, waiting)
        self.unsaved = {}
        self._reset()

    def _reset(self) -> None:
        self._holds_effect = False
        self._size_limit = self.position.size + UNSAVED_BYTES
        self._deadline = monotonic() + UNSAVED_SECONDS
