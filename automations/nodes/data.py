"""Nodes that make and keep values."""

from typing import Any, Literal

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.graph.fields import as_list
from automations.graph.registry import ITEM
from automations.values import Json, describe


class Value(BaseModel):
    value: Any


@automations.node("core.constant", effect="pure", passes="value")
def constant(ctx: Context, settings: Value) -> Value:
    """Give a value."""
    return settings


class SetSettings(BaseModel):
    values: dict[str, Any]
    keep: bool = Field(default=False, description="Keep the item's other fields.")


@automations.node("core.set", effect="pure")
def set_values(ctx: Context, settings: SetSettings) -> dict[str, Json]:
    """Make an object, or lay values over the item."""
    return _combine([ctx.item, settings.values]) if settings.keep else settings.values


class Variable(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    value: Any


@automations.node("core.set_variable", kind="variable", effect="pure", passes=ITEM)
def set_variable(ctx: Context, settings: Variable) -> Variable:
    """Keep a value for the rest of the run, as vars.<name>."""
    return settings


class MergeSettings(BaseModel):
    mode: Literal["append", "combine"] = "append"


@automations.node("core.merge", effect="pure", passes="value")
def merge(ctx: Context, settings: MergeSettings) -> Value:
    """Join the items that arrived into one list or one object."""
    if settings.mode == "combine":
        return Value(value=_combine(ctx.arrived))
    return Value(value=[each for item in ctx.arrived for each in as_list(item)])


def _combine(items: list[Json]) -> dict[str, Json]:
    combined: dict[str, Json] = {}
    for item in items:
        if not isinstance(item, dict | None):
            raise PermanentError(f"Expected the item to be an object, got {describe(item)}.")
        combined |= item or {}
    return combined
