"""Nodes that wait for a person or a signal. They are called again each time that their run wakes."""

from datetime import datetime, timedelta
from typing import Annotated, Any
from uuid import UUID, uuid5

from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context, values
from automations.access import rules
from automations.approvals import asking
from automations.conf import config
from automations.graph.fields import Number, Picker, Text, as_list, current_item
from automations.graph.file import YEAR_SECONDS
from automations.graph.registry import ITEM
from automations.models import Review, Run
from automations.nodes.records import Id
from automations.runs import signals
from automations.values import Json

# Not nullable, or a misspelt reference would wait for ever.
Timeout = Annotated[
    Number, Field(default=None, ge=0, le=100 * YEAR_SECONDS, description="Without one, it waits for ever.")
]


def _deadline(ctx: Context, seconds: float | None) -> datetime | None:
    return None if seconds is None else ctx.began + timedelta(seconds=seconds)


class ReviewSettings(BaseModel):
    items: Any = current_item()
    title: Text = Field(default="", description="The node's name, if left out.")
    fields: list[str] = Field(default=[], description="What approvers see of an item. All of it, if left out.")
    editable: list[str] = Field(default=[], description="The fields of an item that approvers may change.")
    approvers: Annotated[list[Id | None], BeforeValidator(as_list), Picker("approver")] = Field(
        default=[], description='Users, and roles as "role:name". The owner, if left out.'
    )
    self_approval: bool = Field(default=True, description="Whether whoever started the run may decide.")
    timeout_seconds: Timeout


class Reviewed(BaseModel):
    approved: list[Any]
    rejected: list[Any]


def _decided_items(name: str, output: Json, settings: Json) -> Json:
    items = output.get(name) if isinstance(output, dict) else None
    was_one = settings and not isinstance(settings["items"], list)
    return items[0] if was_one and isinstance(items, list) and items else items


@automations.node(
    "core.human_in_loop", effect="database", outputs=["approved", "rejected"], passes=_decided_items, steady_now=True
)
def human_in_loop(ctx: Context, settings: ReviewSettings) -> Reviewed | None:
    """Ask people to approve or reject each item, and go on when all are decided."""
    items = as_list(settings.items)
    config().check("max_items", len(items), "The number of items")
    config().check("max_output_bytes", values.size(values.encode(items)), "The size of the items")
    # A retry finds what was decided, unless it asks something else.
    review_id = uuid5(UUID(ctx.idempotency_key), settings.model_dump_json())
    review = Review(id=review_id, expires_at=_deadline(ctx, settings.timeout_seconds))
    if Review.objects.filter(pk=review_id).exists():
        asking.reopen(review)
    elif items:
        _ask(ctx, settings, review, items)
    if asking.is_open(review):
        ctx.wait_for(Run.Wait.APPROVAL, review.expires_at)
        return None
    decided = {name: asking.decided(review_id, name) for name in Reviewed.model_fields}
    ctx.fire(*(name for name, some in decided.items() if some))
    return Reviewed(**decided)


def _ask(ctx: Context, settings: ReviewSettings, review: Review, items: list[Json]) -> None:
    given, actor = settings.model_fields_set, ctx.scope.execution["actor"]
    review.run_id, review.organization, review.node = UUID(ctx.run_id), ctx.organization, ctx.node_name
    review.title, review.created_at = (settings.title or ctx.node_name).replace("\0", ""), ctx.began
    review.fields = values.encode(settings.fields if "fields" in given else None)
    review.editable = values.encode(settings.editable)
    review.barred = "" if settings.self_approval or actor is None else str(actor)
    approvers = settings.approvers if "approvers" in given else [ctx.owner]
    asking.ask(review, items, [who for who in approvers if who is not None], ctx.log)


class WaitSettings(BaseModel):
    key: Annotated[Text, Field(min_length=1)]
    timeout_seconds: Timeout


class Signalled(BaseModel):
    payload: Any


@automations.node("core.wait_for_signal", effect="database", outputs=["out", "timeout"], passes="payload")
def wait_for_signal(ctx: Context, settings: WaitSettings) -> Signalled | None:
    """Wait until another flow, your code or the REST API sends a signal with this key."""
    run_id, name = UUID(ctx.run_id), signals.name_of(ctx.organization.pk, settings.key)
    deadline = _deadline(ctx, settings.timeout_seconds)
    is_over = deadline is not None and deadline <= ctx.now()
    signal = signals.take_handed(run_id, name) or signals.take_kept(run_id, name, deadline if ctx.resumed else None)
    if not (signal or is_over):
        signals.begin_waiting(run_id, name)
        ctx.wait_for(Run.Wait.SIGNAL, deadline, name)
        return None
    ctx.fire("out" if signal else "timeout")
    return Signalled(payload=signal and signals.read_payload(ctx.owner, ctx.organization, signal))


class SendSettings(BaseModel):
    key: Annotated[Text, Field(min_length=1)]
    payload: Any = None


class Sent(BaseModel):
    woken: int


@automations.node("core.send_signal", effect="database", permission=rules.SIGNAL, passes=ITEM)
def send_signal(ctx: Context, settings: SendSettings) -> Sent:
    """Wake every run that waits on a key."""
    return Sent(woken=signals.signal_as(ctx.owner, ctx.organization, settings.key, settings.payload))
