"""Versions, compiled once per process. One that does not compile hurts only its own runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID

from automations import values
from automations.access.credentials import digest
from automations.conf import config
from automations.engine.host import StandIn
from automations.engine.pins import read_pins
from automations.errors import Error, explained
from automations.graph.compiler import compile_flow
from automations.graph.file import FlowSettings
from automations.graph.issues import InvalidFlow, Issues
from automations.graph.plan import Plan
from automations.graph.registry import RawSettings
from automations.graph.wiring import BROKEN_TYPE
from automations.models import Flow, Version
from automations.references.scope import Scope
from automations.runs import clock
from automations.runs.sql.database import failing_alone
from automations.values import Json

logger = logging.getLogger(__name__)

# A version that does not compile is tried again after this long, as a node's check may depend on data.
BROKEN_SECONDS = 5


class Target(NamedTuple):
    """What to run, and as whom."""

    flow_id: UUID
    version_id: UUID
    owner_id: Any


class Selective:
    """For a trigger's settings that turn payloads down by more than `when`."""

    def selects(self, payload: Json) -> bool:
        raise NotImplementedError


@dataclass
class Compiled:
    plan: Plan
    flow_id: UUID
    organization_id: object
    is_test: bool
    is_delivery: bool  # of an outgoing webhook
    pins: dict[str, StandIn]
    issues: Issues | None = None  # why this process cannot run it. The plan then holds only the trigger
    # The settings of a trigger that does not compile either. A manual trigger then stands in for it in the plan.
    broken_trigger: RawSettings | None = None
    compiled_at: float = field(default_factory=monotonic)
    # How many runs to claim at once, learnt from how long the last ones took.
    batch_size: int = 1

    @property
    def settings(self) -> FlowSettings:
        return self.plan.file.settings

    @property
    def has_broken_type(self) -> bool:
        """Whether a node type's code raised, as opposed to being missing or older in this process."""
        return any(issue.code == BROKEN_TYPE for issue in self.issues or ())

    def require_trigger(self) -> None:
        if self.issues and self.broken_trigger is not None:
            raise InvalidFlow(self.issues)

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
        """Whether the trigger and its `when` let the payload through."""
        self.require_trigger()
        if isinstance(settings := self.plan.trigger_settings, Selective) and not settings.selects(payload):
            return False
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


def entrance(version_id: UUID) -> Compiled:
    """Enough to start a run, whatever is wrong with the version. In a rolling deploy, another process can run it."""
    held = _held(version_id)
    if held[0].issues and monotonic() - held[0].compiled_at > BROKEN_SECONDS:
        held[0] = _load(version_id)
    return held[0]


@lru_cache(maxsize=2_048)
def _held(version_id: UUID) -> list[Compiled]:
    """In a list, as `lru_cache` cannot replace one entry."""
    return [_load(version_id)]


forget = _held.cache_clear


def _load(version_id: UUID) -> Compiled:
    columns = ("document", "pins", "number", "flow", "flow__organization", "flow__kind")
    text, pinned, number, flow_id, organization_id, kind = Version.objects.values_list(*columns).get(pk=version_id)
    about = flow_id, organization_id, number is None, kind == Flow.Kind.SUBSCRIPTION
    try:
        with compiling():
            plan = compile_flow(values.decode(text), config())
            return Compiled(plan, *about, read_pins(plan, values.decode(pinned)))
    except InvalidFlow as error:
        plan, broken_trigger = _trigger_alone(text)
        return Compiled(plan, *about, {}, error.issues, broken_trigger)


@contextmanager
def compiling() -> Iterator[None]:
    """Around compiling a stored version, which calls the project's code. Raises nothing but InvalidFlow."""
    try:
        with failing_alone():
            yield
    except InvalidFlow:
        raise
    except Exception as error:
        if not isinstance(error, Error):
            logger.exception("Cannot compile a stored version.")
        issues = Issues()
        issues.add("invalid-file", None, explained(error))
        raise InvalidFlow(issues) from error


def _trigger_alone(text: str) -> tuple[Plan, RawSettings | None]:
    """As much as still compiles, and the trigger's settings if the trigger does not."""
    file: Json = {"name": "Unreadable flow", "nodes": [{"name": "trigger", "type": "trigger.manual"}]}
    plan, broken = compile_flow(file, config()), RawSettings()
    for part in ("name", "settings", "nodes"):
        with suppress(Exception):
            given = values.decode(text)[part]
            if part == "nodes":
                given = [node for node in given if node["type"].startswith("trigger.")]
                broken = given[0].get("settings", {})
            with compiling():
                plan = compile_flow(file | {part: given}, config())
            file[part] = given
            if part == "nodes":
                return plan, None
    return plan, broken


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
