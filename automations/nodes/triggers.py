"""Triggers as nodes. A trigger's output is the payload of its run, so these functions are never called."""

from typing import Any

from pydantic import BaseModel

import automations
from automations import Context
from automations.graph.registry import NoSettings
from automations.triggers.http import HttpSettings


class Request(BaseModel):
    body: Any
    query: dict[str, Any]
    headers: dict[str, str]
    method: str


@automations.node("trigger.manual", kind="trigger", effect="pure")
def manual(ctx: Context, settings: NoSettings) -> None:
    """Start by hand, with any input."""


@automations.node("trigger.http", kind="trigger", effect="pure", passes="body")
def http(ctx: Context, settings: HttpSettings) -> Request:  # type: ignore[empty-body]
    """Start when a request comes to the flow's webhook."""
