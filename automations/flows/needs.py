"""What a version needs from outside its own file, as far as the file names it. `problems` checks that it is there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from automations.events.types import RECORD_PREFIX
from automations.flows.bindings import Bindings
from automations.graph.fields import Escaped, ForSigning, Verbatim
from automations.graph.issues import Issues
from automations.graph.picked import picked
from automations.graph.plan import Plan
from automations.graph.registry import NODE_TYPES, NodeType, RawSettings
from automations.graph.settings import fields_of, marker_of
from automations.records.actions import ACTIONS
from automations.records.including import models_included
from automations.records.sources import Action
from automations.references.templates import JsonTemplate, has_reference
from automations.triggers.events import EventSettings
from automations.triggers.record_dates import RecordDateSettings
from automations.triggers.records import RecordSettings
from automations.values import Json

# Of a URL with references, the part that no data can change.
_FIXED_ORIGIN = re.compile(r"[^{/]*//[^{/?#]*(?=[/?#])")
_RECORD_ACTIONS: dict[str, tuple[Action, ...]] = {
    "record.get": ("view",),
    "record.find": ("view",),
    "record.create": ("add",),
    "record.update": ("change",),
    "record.upsert": ("view", "add", "change"),
    "record.delete": ("delete",),
}


@dataclass(frozen=True)
class Permission:
    name: str


@dataclass(frozen=True)
class Hearing:
    topic: str


@dataclass(frozen=True)
class Writes:
    """That writes to the model are heard."""

    model: str


@dataclass(frozen=True)
class Records:
    model: str
    action: Action


@dataclass(frozen=True)
class Fields:
    model: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Offered:
    """The right to use a node that is made from a function or a method."""

    node_type: str


@dataclass(frozen=True)
class SecretUse:
    name: str
    urls: tuple[str, ...] = ()
    signs: bool = False


@dataclass(frozen=True)
class Address:
    url: str


@dataclass(frozen=True)
class Callee:
    name: str
    id: str | None
    use: Literal["start", "await", "tool"]


Need = Permission | Hearing | Writes | Records | Fields | Offered | SecretUse | Address | Callee


class Needed(NamedTuple):
    place: str  # a node's name in quotes, or a setting of the flow
    need: Need


def needs_of(plan: Plan, warnings: Issues, calls: Bindings) -> list[Needed]:
    """Without those of nodes that never run."""
    idle = {issue.node for issue in warnings if issue.code == "unreachable"}
    found = []
    for spec in plan.file.nodes:
        if not (spec.disabled or spec.name in idle):
            needs = [*_of_trigger(plan.trigger_settings)] if spec.name == plan.trigger.name else []
            needs += _of_node(NODE_TYPES[spec.type], spec.settings, calls)
            found += [Needed(f'"{spec.name}"', need) for need in needs]
    if name := plan.file.settings.failure_flow:
        found.append(Needed("failure_flow", Callee(name, calls.get(name), "start")))
    return found


def to_hear(topic: str) -> Iterator[Need]:
    yield Hearing(topic)
    if topic.startswith(RECORD_PREFIX):
        yield Writes(topic.removeprefix(RECORD_PREFIX))


def _of_trigger(settings: object) -> Iterator[Need]:
    match settings:
        case EventSettings(event=event):
            yield Hearing(event)
        case RecordSettings(model=model) | RecordDateSettings(model=model):
            topic = RECORD_PREFIX + model
            yield from to_hear(topic) if isinstance(settings, RecordSettings) else [Hearing(topic)]
            yield Fields(model, settings.fields_named())


def _of_node(kind: NodeType, settings: RawSettings, calls: Bindings) -> Iterator[Need]:
    if kind.permission:
        yield Permission(kind.permission)
    if actions := _RECORD_ACTIONS.get(kind.name):
        model = settings["model"].lower()
        yield from (Records(model, action) for action in actions)
        yield Fields(model, tuple(_record_fields(settings)))
        yield from (Records(each, "view") for each in models_included(model, settings.get("include", [])))
    if kind.name in ACTIONS:
        yield Offered(kind.name)
    urls = tuple(_urls(kind, settings))
    yield from map(Address, urls)
    signs = any(marker_of(info, ForSigning) for info in fields_of(kind).values())
    for name in dict.fromkeys(_secrets(kind, settings)):
        # A browser's or an integration's secret goes to other hosts than a setting names.
        yield SecretUse(name, urls if kind.takes_secrets else (), signs)
    use: Literal["start", "await", "tool"] = "await" if settings.get("wait", True) is True else "start"
    if kind.name != "core.call_flow":
        use = "tool" if kind.name == "agent.ask" else "start"
    # A version from before names were bound has none for a project's own node.
    yield from (Callee(name, calls[name], use) for name in picked(kind, settings, "flow") if name in calls)


def _record_fields(settings: RawSettings) -> Iterator[str]:
    for key in ("values", "match", "where", "order"):
        if isinstance(given := settings.get(key), dict | list):
            yield from (name.removeprefix("-") for name in given if not has_reference(name))


def _urls(kind: NodeType, settings: RawSettings) -> Iterator[str]:
    fields = fields_of(kind)
    given = [value for key, value in settings.items() if marker_of(fields.get(key), Escaped) == Escaped("url")]
    if kind.takes_secrets and isinstance(auth := settings.get("auth"), dict) and "token_url" in auth:
        given.append(auth["token_url"])
    for url in (each.strip() for each in given if isinstance(each, str)):
        if not has_reference(url):
            yield url
        elif origin := _FIXED_ORIGIN.match(url):
            yield origin[0]
        elif "/" in (start := url.partition("{{")[0]) and "://" not in start and not start.endswith(":/"):
            yield start  # it has no scheme, whatever the data


def _secrets(kind: NodeType, settings: RawSettings) -> Iterator[str]:
    yield from picked(kind, settings, "secret")
    if kind.takes_secrets:
        template, fields = JsonTemplate(), fields_of(kind)
        for key, value in settings.items():
            template.add(key, value, literal=marker_of(fields.get(key), Verbatim) is not None)
        yield from (str(path.keys[0]) for path in template.reads if path.root == "secrets" and path.keys)
    if kind.name == "browser.action":
        yield from _typed_secrets(settings["definition"].get("steps"))


def _typed_secrets(part: Json) -> Iterator[str]:
    if isinstance(part, dict) and part.get("do") == "type" and part.get("secret"):
        yield part["secret"]
    elif isinstance(part, dict | list):
        for child in part.values() if isinstance(part, dict) else part:
            yield from _typed_secrets(child)
