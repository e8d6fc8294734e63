"""Remembering things between a flow's runs. What a run writes takes hold only if it succeeds."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.flows import seen_lists
from automations.graph.fields import NamedAfterNode, Text, Verbatim, current_item
from automations.graph.registry import ITEM
from automations.nodes.data import Value
from automations.nodes.lists import Items, listed
from automations.references.compare import identity
from automations.references.scope import MISSING, ask
from automations.runs import memory
from automations.runs.sql.database import lock_flow
from automations.values import Json

Key = Annotated[Text, Field(min_length=1)]


class Get(BaseModel):
    key: Key
    default: Any = None


class Entry(BaseModel):
    key: Key
    value: Any


def _state_key(ctx: Context, key: str) -> str:
    # By owner too: whoever tests the flow or takes it over must not read what was gathered with another's rights.
    return memory.key_of("state", str(ctx.owner.pk), key)


@automations.node("state.get", effect="database", passes="value")
def get(ctx: Context, settings: Get) -> Value:
    """Read what an earlier run, or this one, has set."""
    stored = memory.read(ctx.flow_id, UUID(ctx.run_id), _state_key(ctx, settings.key))
    return Value(value=settings.default if stored is None else values.decode(stored))


@automations.node("state.set", effect="database", passes=ITEM, remembers=True)
def set_state(ctx: Context, settings: Entry) -> Entry:
    """Keep a value for later runs, such as a sync cursor."""
    memory.write(ctx.flow_id, UUID(ctx.run_id), {_state_key(ctx, settings.key): values.encode(settings.value)})
    return settings


class OnlyNew(BaseModel):
    items: list[Any] = current_item()
    key: Annotated[str, Verbatim()] = Field(
        default="", description="The path to an element's id. Else all of it counts."
    )
    name: Annotated[Text, NamedAfterNode()] = Field(
        default="", description="Keeps apart the lists of one flow. By default, the node's name."
    )


@automations.node("list.only_new", effect="database", passes="items", remembers=True)
def only_new(ctx: Context, settings: OnlyNew) -> Items:
    """Keep the elements that no earlier run has seen."""
    run_id, by_key = UUID(ctx.run_id), dict[str, Json]()
    name = seen_lists.in_run(run_id, settings.name or ctx.node_name)
    for item in settings.items:
        by_key.setdefault(memory.key_of("seen", name, _identity(item, settings.key)), item)
    lock_flow(ctx.flow_id)  # or two runs at once would both find an element new
    seen = memory.known(ctx.flow_id, by_key, run_id)
    new = {key: item for key, item in by_key.items() if key not in seen}
    memory.write(ctx.flow_id, run_id, dict.fromkeys(new, "null"), expires=True)
    memory.note_seen(ctx.flow_id, seen)
    return listed(list(new.values()))


def _identity(item: Json, path: str) -> str:
    for part in path.split(".") if path else ():
        item = ask(item, part)
        if item is MISSING or item is None:
            raise PermanentError(f'An element has no "{path}", so it cannot be told from the others.')
    return identity(item)
