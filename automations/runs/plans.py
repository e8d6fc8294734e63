"""Versions, compiled once per process."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from automations import values
from automations.access.credentials import digest
from automations.conf import config
from automations.engine.host import StandIn
from automations.engine.pins import read_pins
from automations.errors import Error
from automations.graph.compiler import compile_flow
from automations.graph.file import FlowSettings
from automations.graph.issues import InvalidFlow, Issues
from automations.graph.plan import Plan
from automations.models import Flow, Version
from automations.references.scope import Scope
from automations.runs import clock
from automations.values import Json


class Target(NamedTuple):
    """What to run, and as whom."""

    flow_id: UUID
    version_id: UUID
    owner_id: Any


@dataclass
class Compiled:
    plan: Plan
    flow_id: UUID
    organization_id: object
    is_test: bool
    is_delivery: bool  # of an outgoing webhook
    pins: dict[str, StandIn]
    issues: Issues | None = None  # why this process cannot run it. The plan then holds only the trigger
    # How many runs to claim at once, learnt from how long the last ones took.
    batch_size: int = 1

    @property
    def settings(self) -> FlowSettings:
        return self.plan.file.settings

    def key(self, setting: str, payload: Json) -> str:
        """What runs share that limit or debounce each other. A test has none: it must not hold up real runs."""
        if setting not in self.plan.keys or self.is_test:
            return ""
        try:
            # As text, so that customer 7 and customer "7" are one.
            key = values.to_text(self.plan.keys[setting](self.scope_before_run(payload)))
        except Error as error:
            raise type(error)(f"{setting}.key: {error}") from None
        return digest(f"{self.flow_id}:{key}")

    def hears(self, payload: Json, at: datetime | None = None) -> bool:
        """Whether the trigger's `when` lets the payload through."""
        when = self.plan.on_trigger.get("when")
        return when is None or bool(when(replace(self.scope_before_run(payload), began=at)))

    def scope(self, run_id: UUID | None = None, actor_id: object = None) -> Scope:
        workflow = {"id": str(self.flow_id), "name": self.plan.file.name}
        execution = {"id": run_id and str(run_id), "actor": actor_id and values.copy(actor_id)}
        return Scope(config(), clock.now, workflow, execution, config().allow_env)

    def scope_before_run(self, payload: Json) -> Scope:
        scope = self.scope()
        scope.trigger, scope.item = payload, self.plan.trigger.type.passed_on(payload, None)
        return scope


@lru_cache(maxsize=2_048)
def entrance(version_id: UUID) -> Compiled:
    """Enough to start a run, even where a node type is missing. In a rolling deploy, another process has it."""
    columns = ("document", "pins", "number", "flow", "flow__organization", "flow__kind")
    text, pinned, number, flow_id, organization_id, kind = Version.objects.values_list(*columns).get(pk=version_id)
    document, pins, issues = values.decode(text), {}, None
    try:
        plan = compile_flow(document, config())
        pins = read_pins(plan, values.decode(pinned))
    except InvalidFlow as error:
        triggers = [node for node in document["nodes"] if node["type"].startswith("trigger.")]
        plan, issues = compile_flow(document | {"nodes": triggers, "edges": []}, config()), error.issues
    return Compiled(plan, flow_id, organization_id, number is None, kind == Flow.Kind.SUBSCRIPTION, pins, issues)


def compiled(version_id: UUID) -> Compiled:
    """Raises InvalidFlow if this process cannot run the version."""
    if (version := entrance(version_id)).issues:
        raise InvalidFlow(version.issues)
    return version


def compiled_if_valid(version_id: UUID) -> Compiled | None:
    try:
        return compiled(version_id)
    except Error:
        return None
