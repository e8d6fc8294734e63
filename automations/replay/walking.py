"""One past run, walked in memory. Pure nodes are computed, and all others are answered from the record."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import digest
from automations.engine.attempt import Stop
from automations.engine.host import StandIn
from automations.engine.journal import Journal
from automations.engine.records import Outcome, Paused, Position, Retrying, Step, Waiting
from automations.engine.walk import Walk
from automations.errors import FailedAfterEffect, OutcomeUnknown, PermanentError
from automations.graph.plan import Node, Plan
from automations.graph.registry import ITEM
from automations.references.scope import Scope
from automations.references.secrets import Revealed

# A node, and the loop indexes around it.
Place = tuple[str, tuple[int, ...]]


class Rehearsal:
    """The engine's host for a replay."""

    def __init__(
        self,
        plan: Plan,
        scope: Scope,
        recorded: Mapping[Place, Step],
        user: User,
        organization: AnyOrganization,
        wants_pause: Callable[[], bool],
    ) -> None:
        self.owner, self.organization, self.wants_pause = user, organization, wants_pause
        self.steps: dict[int, Step] = {}
        self.calls: dict[Place, str] = {}  # the input of each node that has an effect or waits
        self.reached: set[Place] = set()  # also those whose settings were refused
        self.unknown: Place | None = None  # where it stopped, for lack of an answer
        self._plan, self._scope, self.recorded = plan, scope, recorded

    def walk(self, trigger: Step) -> Outcome:
        self._scope.began = trigger.started_at
        self._scope.now = lambda: self._scope.began or trigger.started_at
        journal = Journal(self, Position())
        outcome = Walk(self._plan, self._scope, self, journal).start(trigger.output)
        journal.commit()
        while isinstance(outcome, Waiting | Retrying):  # no time has to pass
            position = journal.position
            if isinstance(outcome, Waiting):
                delay = self.steps[position.count - 1]
                self.calls[delay.node, delay.iteration] = delay.input
            numbers = [number for first, last in position.spans() for number in range(first, last + 1)]
            self._scope.steps, self._scope.passed = {}, {}
            live = [self.steps[number] for number in (*numbers, *position.variables.values())]
            outcome = Walk(self._plan, self._scope, self, journal).resume(live)
            journal.commit()
        return outcome

    def note_records(self, model: str, ids: Collection[object], *, listed: bool) -> None:
        """A replay stores nothing."""

    def stand_in(self, node: Node, iteration: tuple[int, ...], resolve: Callable[[], str]) -> StandIn | None:
        place = (node.name, iteration)
        step = self.recorded.get(place)
        if step:
            self._scope.began = step.first_started_at if node.type.steady_now else step.started_at
        if node.type.effect == "pure":
            return None
        self.reached.add(place)
        self.calls[place] = given = resolve()
        if step and step.status == "succeeded":
            return StandIn(step.value, step.fired or ())
        has_failed = step and step.status == "failed"
        if step and has_failed and (step.input == "null" or same(given, step.input)):  # null if it was denied
            was_unknown = step.value and step.value.get("code") == OutcomeUnknown.code
            raise (FailedAfterEffect if was_unknown else PermanentError)(values.decode(step.error))
        if not has_failed and len(node.outputs) == 1 and (node.type.passes == ITEM or not node.targets):
            return StandIn(None, node.outputs)  # the way ahead does not depend on its answer
        self.unknown = place
        raise Stop(Paused())

    def authorize(self, permission: str | None) -> None:
        if permission:
            rules.require(self.owner, permission, self.organization)

    def reveal(self, name: str) -> Revealed:
        """A dummy, which is masked to just what the real one was."""
        return Revealed(name, digest(name), ())

    def commit(self, steps: Collection[Step], position: Position, waiting: Waiting | None) -> None:
        self.steps.update((step.number, step) for step in steps)

    def watching(self, node: Node) -> AbstractContextManager[object]:
        return nullcontext()

    def hold(self) -> None:
        pass

    def transaction(self) -> AbstractContextManager[object]:
        return nullcontext()

    def finished_outputs(self, after: int, nodes: Collection[str], depth: int) -> Iterable[tuple[int, str]]:
        later = (self.steps[number] for number in range(after + 1, len(self.steps)))
        finished = (step for step in later if step.node in nodes and step.settled and step.status != "skipped")
        return [(step.iteration[-1], step.output) for step in finished if len(step.iteration) == depth]


def same(one: str, other: str) -> bool:
    """Two JSON texts, whatever the order of their keys."""
    return one == other or _canonical(one) == _canonical(other)


def _canonical(text: str) -> str:
    return json.dumps(values.decode(text), sort_keys=True)
