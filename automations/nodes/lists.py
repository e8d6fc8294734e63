"""Lists. In a setting that is marked PerItem, `$json` is the element."""

from collections.abc import Callable, Hashable, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.chunks import chunks
from automations.errors import Invalid
from automations.formats.ordering import sorted_indexes
from automations.graph.fields import Integer, PerItem, as_list, current_item
from automations.nodes.flow_control import OperatorField, holds, needs_right
from automations.references.compare import as_number, equal
from automations.values import Json

Each = Annotated[Any, PerItem()]
ELEMENT = "{{ $json }}"


class OfItems(BaseModel):
    items: list[Any] = current_item()


class Items(BaseModel):
    items: list[Any]
    count: int


def listed(items: list[Json]) -> Items:
    return Items(items=items, count=len(items))


class Filter(OfItems):
    left: Each
    operator: OperatorField
    right: Each = None


@automations.node("list.filter", effect="pure", passes="items", check=needs_right)
def filter_items(ctx: Context, settings: Filter) -> Items:
    """Keep the elements for which a condition holds."""
    sides = [_operand(ctx, side, settings.items) for side in (settings.left, settings.right)]
    members, kept = _Members(), []
    for index, (item, left, right) in enumerate(zip(settings.items, *sides, strict=True)):
        part, whole = (left, right) if settings.operator == "in" else (right, left)
        is_search = settings.operator in ("in", "contains") and isinstance(whole, list)
        try:
            passes = members.has(whole, part) if is_search else holds(left, settings.operator, right)
        except Invalid as error:
            raise Invalid(f"Element {index}: {error}") from None
        if passes:
            kept.append(item)
    return listed(kept)


def _operand(ctx: Context, setting: Json, items: list[Json]) -> Iterable[Json]:
    """Worked out once, if it is the same for every element."""
    if "$json" in values.encode(setting):
        return ctx.each(setting, items)
    return list(ctx.each(setting, items[:1])) * len(items)


class _Members:
    """`in`, without going through the same long list for every element."""

    def __init__(self) -> None:
        self._whole: list[Json] | None = None
        self._buckets: dict[Hashable, list[Json]] = {}

    def has(self, whole: list[Json], part: Json) -> bool:
        if whole is not self._whole:
            self._whole, self._buckets = whole, {}
            for each in whole:
                self._buckets.setdefault(_frozen(each, _number_or_same), []).append(each)
        return any(equal(part, each) for each in self._buckets.get(_frozen(part, _number_or_same), ()))


def _number_or_same(leaf: Json) -> Hashable:
    number = as_number(leaf)
    return leaf if number is None else number


def _frozen(value: Json, leaf: Callable[[Json], Hashable]) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _frozen(child, leaf)) for name, child in value.items())
    return tuple(_frozen(child, leaf) for child in value) if isinstance(value, list) else leaf(value)


def key_of(value: Json) -> Hashable:
    """The same for 7, 7.0 and "7" at any depth, and whatever the order of keys."""

    def plain(leaf: Json) -> Hashable:
        if type(leaf) is float and leaf.is_integer():
            leaf = int(leaf)
        return str(leaf) if type(leaf) in (int, float) else leaf

    return _frozen(value, plain)


class Map(OfItems):
    value: Each
    keep: bool = Field(default=False, description="Lay the value over the element's own fields.")


@automations.node("list.map", effect="pure", passes="items")
def map_items(ctx: Context, settings: Map) -> Items:
    """Make a new value of each element."""
    made, size = [], 0
    for item, value in zip(settings.items, ctx.each(settings.value, settings.items), strict=True):
        if settings.keep and not (isinstance(item, dict) and isinstance(value, dict)):
            raise PermanentError("With keep, each element and its value must be objects.")
        made.append(item | value if settings.keep else value)
        size += len(values.encode(made[-1]))
        ctx.scope.limits.check("max_output_bytes", size, "The size of the step's output")
    return listed(made)


class Keyed(OfItems):
    by: Each = Field(default=ELEMENT, description="Such as {{ $json.id }}, or a list of several.")


class Sort(Keyed):
    descending: bool = False


@automations.node("list.sort", effect="pure", passes="items")
def sort(ctx: Context, settings: Sort) -> Items:
    """Sort by number, time or text. Empty values come last, and equal ones keep their order."""
    order = list(range(len(settings.items)))
    for by in reversed(as_list(settings.by)):
        found = list(ctx.each(by, settings.items))
        order = [order[index] for index in sorted_indexes([found[index] for index in order], settings.descending)]
    return listed([settings.items[index] for index in order])


class Limit(OfItems):
    count: Integer = Field(ge=0)
    skip: Integer = Field(default=0, ge=0)
    from_end: bool = False


@automations.node("list.limit", effect="pure", passes="items")
def limit(ctx: Context, settings: Limit) -> Items:
    """Keep the first few elements, or the last."""
    way = -1 if settings.from_end else 1
    return listed(settings.items[::way][settings.skip : settings.skip + settings.count][::way])


def _keys(ctx: Context, by: Json, items: list[Json]) -> list[Hashable]:
    keys = list(ctx.each(by, items))
    # A misspelt path would otherwise make all elements one.
    if by != ELEMENT and any(all(part is None for part in as_list(key)) for key in keys):
        raise PermanentError("by is null for an element, so it cannot be told from the others.")
    return list(map(key_of, keys))


@automations.node("list.unique", effect="pure", passes="items")
def unique(ctx: Context, settings: Keyed) -> Items:
    """Remove duplicates. The first of each stays."""
    first: dict[Hashable, Json] = {}
    for key, item in zip(_keys(ctx, settings.by, settings.items), settings.items, strict=True):
        first.setdefault(key, item)
    return listed(list(first.values()))


class Batches(OfItems):
    size: Integer = Field(ge=1, le=10**9)


@automations.node("list.batch", effect="pure", passes="items")
def batch(ctx: Context, settings: Batches) -> Items:
    """Split a list into lists of a size."""
    return listed(list(chunks(settings.items, settings.size)))


class Comparing(BaseModel):
    before: list[Any]
    after: list[Any] = current_item()
    by: Each = Field(default=ELEMENT, description="What makes two elements the same one, such as {{ $json.id }}.")


class Comparison(BaseModel):
    added: list[Any]
    removed: list[Any]
    changed: list[Any] = Field(description="Each as {before, after}.")
    same: list[Any]


@automations.node("list.compare", effect="pure")
def compare(ctx: Context, settings: Comparing) -> Comparison:
    """Find what was added, removed or changed from one list to another."""
    old = dict(zip(_keys(ctx, settings.by, settings.before), settings.before, strict=True))
    new = dict(zip(_keys(ctx, settings.by, settings.after), settings.after, strict=True))
    if settings.by != ELEMENT and len(old) + len(new) < len(settings.before) + len(settings.after):
        raise PermanentError("Two elements of one list have the same value of by. Use list.unique first.")
    is_same = {key: equal(old[key], item) for key, item in new.items() if key in old}
    return Comparison(
        added=[item for key, item in new.items() if key not in old],
        removed=[item for key, item in old.items() if key not in new],
        changed=[{"before": old[key], "after": new[key]} for key in is_same if not is_same[key]],
        same=[new[key] for key in is_same if is_same[key]],
    )
