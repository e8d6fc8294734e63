"""Sums and the like, over a list or its groups."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

import automations
from automations import Context
from automations.formats.ordering import extreme
from automations.graph.fields import PerItem
from automations.nodes.lists import ELEMENT, Each, Items, OfItems, key_of, listed
from automations.references import arithmetic
from automations.references.compare import empty
from automations.values import Json


class Total(BaseModel):
    operation: Literal["count", "sum", "average", "min", "max", "list", "first", "last"]
    of: Any = ELEMENT


Totals = Annotated[
    dict[str, Total], PerItem(), Field(description="From a name to how it is worked out. Empty values do not count.")
]


class Aggregating(OfItems):
    totals: Totals


@automations.node("list.aggregate", effect="pure")
def aggregate(ctx: Context, settings: Aggregating) -> dict[str, Json]:
    """Work out sums, averages and the like. The result has a field for each total."""
    columns = _columns(ctx, settings.totals, settings.items)
    return {name: _total(total.operation, columns[name]) for name, total in settings.totals.items()}


class Grouping(OfItems):
    by: Each
    totals: Totals = {}


@automations.node("list.group", effect="pure", passes="items")
def group(ctx: Context, settings: Grouping) -> Items:
    """Make one element of each group: {key, count}, with the totals, or else with its `items`."""
    groups: dict[Hashable, tuple[Json, list[int]]] = {}
    for index, key in enumerate(ctx.each(settings.by, settings.items)):
        _, members = groups.setdefault(key_of(key), (key, []))
        members.append(index)
    columns = _columns(ctx, settings.totals, settings.items)
    made = []
    for key, members in groups.values():
        element = {"key": key, "count": len(members)}
        for name, total in settings.totals.items():
            element[name] = _total(total.operation, [columns[name][index] for index in members])
        if not settings.totals:
            element["items"] = [settings.items[index] for index in members]
        made.append(element)
    return listed(made)


def _columns(ctx: Context, totals: dict[str, Total], items: list[Json]) -> dict[str, list[Json]]:
    return {name: list(ctx.each(total.of, items)) for name, total in totals.items()}


def _total(operation: str, column: list[Json]) -> Json:
    found = [value for value in column if not empty(value)]
    if operation in ("count", "list"):
        return len(found) if operation == "count" else found
    if not found:
        return 0 if operation == "sum" else None
    if operation in ("sum", "average"):
        total = arithmetic.total(found)
        return total if operation == "sum" else arithmetic.divide(total, len(found))
    if operation in ("min", "max"):
        return extreme(found, greatest=operation == "max")
    return found[0 if operation == "first" else -1]
