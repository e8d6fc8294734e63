"""What a node's function is given."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from datetime import datetime
from typing import Any, Literal

from automations import values
from automations.engine.calls import first_key
from automations.engine.host import Host
from automations.engine.records import Stage, Waiting
from automations.errors import Invalid, PermanentError
from automations.graph.plan import Node
from automations.references.scope import Scope
from automations.references.templates import compile_json
from automations.values import Json


class Context:
    __slots__ = (
        "_arrived",
        "_host",
        "_iteration",
        "_node",
        "attempt_began",
        "changes",
        "fired",
        "key_changes",
        "next_stage",
        "page",
        "resumed",
        "retried",
        "scope",
        "stage",
        "waiting",
    )

    def __init__(
        self, host: Host, scope: Scope, node: Node, iteration: tuple[int, ...], arrived: Sequence[Json]
    ) -> None:
        self._host = host
        self._node = node
        self._iteration = iteration
        self._arrived = arrived
        self.scope = scope
        self.fired: tuple[str, ...] | None = None
        self.waiting: Waiting | None = None
        self.resumed = False
        self.retried = False  # a person has retried the run since this step last waited
        # Set by a node just before a call that changes something outside. From then on a PermanentError or a
        # TemporaryError says that the call was refused, and any other exception leaves its outcome unknown.
        self.changes = False
        self.key_changes = 0
        self.attempt_began: datetime | None = None  # where `now` in the settings is an earlier attempt's
        self.stage: Stage | None = None
        self.next_stage: Stage | None = None
        self.page: tuple[int, Json] = (0, None)  # in a paged loop: the number, and the last one's `next`

    @property
    def item(self) -> Json:
        """A copy of `$json`."""
        return values.copy(self.scope.item)

    @property
    def arrived(self) -> list[Json]:
        """Copies of the items that the edges into this node carried, in firing order."""
        return [values.copy(item) for item in self._arrived]

    @property
    def owner(self) -> Any:
        """The user as whom the run acts."""
        return self._host.owner

    @property
    def organization(self) -> Any:
        return self._host.organization

    @property
    def run_id(self) -> str:
        return str(self.scope.execution["id"])

    @property
    def flow_id(self) -> uuid.UUID:
        return uuid.UUID(self.scope.workflow["id"])

    @property
    def node_name(self) -> str:
        return self._node.name

    @property
    def idempotency_key(self) -> str:
        """The same for every attempt at this node and item in this run, and for nothing else.

        An external step gets a new one only when a person retries a changed request that was definitely refused.
        """
        key = first_key(uuid.UUID(self.run_id), self._node.name, self._iteration)
        return str(uuid.uuid5(key, f"key {self.key_changes}") if self.key_changes else key)

    @property
    def began(self) -> datetime:
        """When this attempt began, which may be long ago if it has waited."""
        return self.attempt_began or self.scope.began or self.now()

    @property
    def effect(self) -> str:
        return self.stage.effect if self.stage else self._node.type.effect

    @property
    def progress(self) -> Json:
        """What this step last gave to `go_on`, in any of its attempts."""
        return values.decode(self.stage.progress) if self.stage else None

    def now(self) -> datetime:
        return self.scope.now()

    def each(self, setting: Json, items: Iterable[Json]) -> Iterator[Json]:
        """The values of a PerItem setting, with each of these as `$json` in turn."""
        evaluate, scope = compile_json(values.encode(setting)), copy(self.scope)
        for index, scope.item in enumerate(items):
            try:
                yield evaluate(scope)
            except Invalid as error:
                raise type(error)(f"Element {index}: {error}") from None

    def secret(self, name: str) -> str:
        """A secret's value, which from now on is masked in this step's input, output, log and error."""
        return self.scope.secrets.get(name)

    def conceal(self, value: str) -> None:
        """Mask something derived from a secret, such as a token bought with it."""
        self.scope.secrets.conceal(value)

    def note_record(self, model: str, id: object) -> None:
        """This run reads or writes a record, such as ("shop.order", 7). The record lists it, and `erase` deletes it."""
        self._host.note_records(model, [id], listed=False)

    def note_listed(self, model: str, ids: Iterable[object]) -> None:
        """This run has read these records in passing. They do not list it, but `erase` deletes it."""
        self._host.note_records(model, list(ids), listed=True)

    def log(self, line: object) -> None:
        self.scope.log(str(line))

    def fire(self, *outputs: str) -> None:
        """Choose among the node's outputs. Without a call, all of them fire."""
        for output in outputs:
            if output not in self._node.outputs:
                raise PermanentError(f'{self._node.type.name} has no output "{output}".')
        self.fired = tuple(dict.fromkeys([*(self.fired or ()), *outputs]))

    def wait_until(self, time: datetime) -> None:
        """Hold the run, but no worker, from when the function returns until then."""
        if self._node.type.effect != "pure":
            raise PermanentError("Only a pure node can wait.")
        self.waiting = Waiting(time) if time > self.now() else None

    def wait_for(self, what: str, until: datetime | None = None, key: str = "") -> None:
        """Hold the run until it is woken for `what`, or until a time, and then call the function again.

        The wait is saved together with the function's writes, so nobody can answer them too early.
        """
        if self.effect != "database":
            raise PermanentError("Only a database node can wait for something.")
        self.waiting = Waiting(until, what, key)

    def go_on(self, progress: object, effect: Literal["database", "external"]) -> None:
        """Save `progress` when the function returns, and then call it again as a node of that effect.

        For a step of several effects: neither a crash nor a retry goes back before what was saved.
        """
        if self._node.type.effect != "external" or self._node.type.kind != "action":
            raise PermanentError("Only an external node can go on in stages.")
        text, value = values.admit(progress, self.scope.limits, "max_output_bytes", "the step's progress")
        self.next_stage = Stage(effect, values.encode(self.scope.secrets.mask(value)) if self.scope.secrets else text)
