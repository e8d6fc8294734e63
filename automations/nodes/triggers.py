"""Triggers as nodes. A trigger's output is the payload of its run, so these functions are never called."""

# mypy: disable-error-code="empty-body"

from datetime import datetime
from typing import Any

from pydantic import BaseModel

import automations
from automations import Context
from automations.graph.registry import NoSettings
from automations.triggers.events import EventSettings
from automations.triggers.http import HttpSettings
from automations.triggers.record_dates import RecordDateSettings
from automations.triggers.records import RecordSettings
from automations.triggers.schedules import ScheduleSettings


class Request(BaseModel):
    body: Any
    query: dict[str, Any]
    headers: dict[str, str]
    method: str
    params: dict[str, str] = {}  # only if the path has some


@automations.node("trigger.manual", kind="trigger", effect="pure")
def manual(ctx: Context, settings: NoSettings) -> None:
    """Start by hand, with any input."""


@automations.node("trigger.http", kind="trigger", effect="pure", passes="body")
def http(ctx: Context, settings: HttpSettings) -> Request:
    """Start when a request comes to the flow's webhook."""


class Change(BaseModel):
    model: str
    operation: str
    id: Any
    record: dict[str, Any]
    previous: dict[str, Any] | None
    changed: list[str]


class Due(BaseModel):
    scheduled_for: datetime
    fired_at: datetime


class DueRecord(BaseModel):
    model: str
    id: Any
    record: dict[str, Any]


@automations.node("trigger.event", kind="trigger", effect="pure")
def event(ctx: Context, settings: EventSettings) -> None:
    """Start when an event is emitted."""


@automations.node("trigger.record", kind="trigger", effect="pure", passes="record")
def record(ctx: Context, settings: RecordSettings) -> Change:
    """Start when a record is created, updated or deleted."""


@automations.node("trigger.schedule", kind="trigger", effect="pure")
def schedule(ctx: Context, settings: ScheduleSettings) -> Due:
    """Start when a time comes round."""


@automations.node("trigger.record_date", kind="trigger", effect="pure", passes="record")
def record_date(ctx: Context, settings: RecordDateSettings) -> DueRecord:
    """Start some time before or after a date on a record."""
