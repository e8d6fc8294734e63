"""Running other flows. The parent wakes as children end, and starts more until all have run."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.access import rules
from automations.conf import config
from automations.errors import FailedAfterEffect
from automations.flows.running import called_from
from automations.graph.fields import Integer, Picker, Text, one_of
from automations.graph.registry import RawSettings
from automations.models import Run
from automations.runs import enqueue
from automations.runs.calls import Children
from automations.runs.items import Items, may_have_records
from automations.runs.plans import Target, compiled
from automations.runs.record_links import Given
from automations.values import Json

# In one transaction, which on SQLite keeps every other writer waiting.
STARTS_AT_ONCE = 200


class CallSettings(BaseModel):
    model_config = one_of("input", "items")

    flow: Annotated[Text, Field(min_length=1, description="Its name or id."), Picker("flow")]
    input: Any = {}
    items: list[Any] = Field(default=[], description="One run for each, with it as the input.")
    concurrency: Integer = Field(default=10, ge=1, le=1_000, description="How many are under way at once.")
    wait: bool = True

    @property
    def has_items(self) -> bool:
        return "items" in self.model_fields_set

    @property
    def payloads(self) -> list[Json]:
        return self.items if self.has_items else [self.input]


class Called(BaseModel):
    value: Any
    run_ids: list[UUID]


def _go_together(settings: RawSettings) -> None:
    if "input" in settings and "items" in settings:
        raise ValueError("Give either input or items.")
    if "concurrency" in settings and settings.get("wait") is False:
        raise ValueError("concurrency needs wait. Without it, give the called flow a concurrency limit.")


@automations.node("core.call_flow", effect="database", passes="value", check=_go_together, steady_now=True)
def call_flow(ctx: Context, settings: CallSettings) -> Called | None:
    """Run another flow, once or for each item, and take its output or its error."""
    total = len(settings.payloads)
    config().check("max_items", total, "The number of items")
    children = Children(UUID(ctx.run_id), UUID(ctx.idempotency_key))
    started = children.started()
    target = None if ctx.resumed and not ctx.retried else _target(ctx, settings)
    under_way, failed = 0, None
    if started and target and (ctx.retried or not settings.wait):  # never after a mere backoff
        children.retry_failed(target, settings.payloads, ctx.scope.execution["actor"], awaited=settings.wait)
    if started and settings.wait:
        # In this order: a child that fails in between is then counted as one or the other.
        under_way, failed = children.under_way(), children.first_failed()
    if failed and not under_way:
        unknown = children.first_unknown()
        failed, failure = (unknown, FailedAfterEffect) if unknown else (failed, PermanentError)
        which = f"item {failed.call_index}, " if settings.has_items else ""
        raise failure(f'{values.decode(failed.error)} (in "{settings.flow}", {which}run {failed.id})')

    room = settings.concurrency - under_way if settings.wait else total
    if failed:
        room = 0
    batch = range(started, min(started + min(room, STARTS_AT_ONCE), total))
    if batch:
        _start(ctx, settings, children, target or _target(ctx, settings), batch)
    if batch and batch.stop < total and len(batch) < room:
        ctx.wait_for(Run.Wait.FLOW, ctx.now())
        return None
    if settings.wait and (under_way or batch):
        ctx.wait_for(Run.Wait.FLOW)
        return None
    return _gather(ctx, settings, children)


def _target(ctx: Context, settings: CallSettings) -> Target:
    target = called_from(ctx, settings.flow)
    if settings.wait and target.owner_id != ctx.owner.pk:
        rules.require(ctx.owner, rules.VIEW_RUN_DATA, ctx.organization)  # its output is another's data
    return target


def _start(ctx: Context, settings: CallSettings, children: Children, target: Target, batch: range) -> None:
    actor_id = ctx.scope.execution["actor"]
    with enqueue.batch():
        for index, given in zip(batch, _given(ctx, settings, batch), strict=True):
            children.start(index, target, settings.payloads[index], actor_id, awaited=settings.wait, given=given)


def _given(ctx: Context, settings: CallSettings, batch: range) -> list[list[Given]]:
    """For each child, the records in its input, where that is sure."""
    if not may_have_records(ctx.scope):
        return [[] for _ in batch]
    items = Items(compiled(Run.objects.values_list("version", flat=True).get(pk=ctx.run_id)).plan, ctx.scope)
    if settings.has_items:
        return [items.in_value(settings.items[index]) for index in batch]
    return [items.in_setting(ctx.node_name, "input")]


def _gather(ctx: Context, settings: CallSettings, children: Children) -> Called | None:
    ids, outputs, size = [], [], 0
    for run_id, status, output, _ in children.results():
        ids.append(run_id)
        if settings.wait:
            if not status.startswith("succeeded"):  # someone has just retried it
                ctx.wait_for(Run.Wait.FLOW)
                return None
            size += values.size(output)
            config().check("max_output_bytes", size, "The size of the children's outputs")
            outputs.append(values.decode(output))
    if len(ids) < len(settings.payloads):
        raise PermanentError("Some of the called runs have been pruned. Start the run over.")
    if not settings.wait:
        return Called(value=None, run_ids=ids)
    return Called(value=outputs if settings.has_items else outputs[0], run_ids=ids)
