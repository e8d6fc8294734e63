"""Nodes that decide where a run goes, and when."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, NoReturn

from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context, PermanentError
from automations.conf import config
from automations.graph.fields import Integer, Number, Text, Verbatim, current_item, one_of
from automations.graph.file import YEAR_SECONDS
from automations.graph.nesting import DONE, EACH
from automations.graph.registry import ITEM, RawSettings
from automations.references.compare import BINARY, UNARY, as_time, equal
from automations.values import Json

Operator = Literal[
    "eq", "neq", "gt", "gte", "lt", "lte", "contains", "starts_with", "ends_with", "in",
    "empty", "not_empty", "truthy",
]  # fmt: skip
_IN_WORDS: Json = {
    "eq": "equals", "neq": "does not equal", "gt": "is greater than", "gte": "is at least", "lt": "is less than",
    "lte": "is at most", "starts_with": "starts with", "ends_with": "ends with", "in": "is in", "empty": "is empty",
    "not_empty": "is not empty", "truthy": "is true",
}  # fmt: skip
OperatorField = Annotated[Operator, Field(json_schema_extra={"x-labels": _IN_WORDS})]


class ConditionSettings(BaseModel):
    left: Any
    operator: OperatorField
    right: Any = None


class Decided(BaseModel):
    result: bool


def needs_right(settings: RawSettings) -> None:
    if str(settings.get("operator")) in BINARY and "right" not in settings:
        raise ValueError(f"right is missing, and {settings['operator']} needs it.")


def holds(left: Json, operator: str, right: Json) -> bool:
    return UNARY[operator](left) if operator in UNARY else BINARY[operator](left, right)


@automations.node("core.condition", effect="pure", outputs=["true", "false"], passes=ITEM, check=needs_right)
def condition(ctx: Context, settings: ConditionSettings) -> Decided:
    """Go one of two ways."""
    result = holds(settings.left, settings.operator, settings.right)
    ctx.fire("true" if result else "false")
    return Decided(result=result)


class SwitchSettings(BaseModel):
    value: Any
    cases: Annotated[list[str], Field(max_length=1_000), Verbatim()]


class Switched(BaseModel):
    case: str


@automations.node("core.switch", effect="pure", outputs=lambda given: [*given["cases"], "default"], passes=ITEM)
def switch(ctx: Context, settings: SwitchSettings) -> Switched:
    """Go the way of the first case that equals the value."""
    case = next((case for case in settings.cases if equal(settings.value, case)), "default")
    ctx.fire(case)
    return Switched(case=case)


class LoopSettings(BaseModel):
    items: list[Any] = current_item()
    max_items: Integer = Field(default=1_000, ge=1)


class Looped(BaseModel):
    results: list[Any]
    count: int


def _within_max_items(settings: RawSettings) -> None:
    if isinstance(settings.get("max_items"), int) and settings["max_items"] > config().max_items:
        raise ValueError(str(config().exceeded("max_items", "max_items")))


@automations.node(
    "core.for_each",
    kind="loop",
    effect="pure",
    outputs=[EACH, DONE],
    passes="results",
    check=_within_max_items,
)
def for_each(ctx: Context, settings: LoopSettings) -> Looped:
    """Run the body once for each item of a list, in order."""
    count = len(settings.items)
    if count > settings.max_items:
        raise PermanentError(f"The list has {count:,} items, and max_items is {settings.max_items:,}.")
    config().check("max_items", count, "The number of items")
    return Looped(results=[], count=count)  # the engine walks the body, and fills in the results


def _time(value: Json) -> datetime:
    if (time := as_time(value)) is None or not 1 < time.year < 9999:
        raise ValueError("Input should be an ISO time, such as 2030-01-31T09:00:00Z")
    return time.astimezone(UTC)


class DelaySettings(BaseModel):
    model_config = one_of("seconds", "until")

    seconds: Number = Field(default=0, ge=0, le=100 * YEAR_SECONDS)
    until: Annotated[datetime | None, BeforeValidator(_time)] = Field(
        default=None, description="Such as 2030-01-31T09:00:00Z."
    )


class Delayed(BaseModel):
    until: datetime


def _seconds_or_until(settings: RawSettings) -> None:
    if ("seconds" in settings) == ("until" in settings):
        raise ValueError("Give either seconds or until.")


@automations.node("core.delay", effect="pure", passes=ITEM, check=_seconds_or_until)
def delay(ctx: Context, settings: DelaySettings) -> Delayed:
    """Wait, without holding a worker."""
    until = settings.until or ctx.began + timedelta(seconds=settings.seconds)
    ctx.wait_until(until)
    return Delayed(until=until)


class FailSettings(BaseModel):
    message: Text = "The flow stopped here."


@automations.node("core.fail", effect="pure")
def fail(ctx: Context, settings: FailSettings) -> NoReturn:
    """Fail with a message."""
    raise PermanentError(settings.message)
