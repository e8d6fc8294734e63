"""The events that GitHub sends to a webhook."""

from typing import Annotated, Any, ClassVar

from django.http import HttpRequest
from pydantic import BaseModel, Field

import automations
from automations import Context
from automations.errors import Invalid
from automations.nodes.integrations.text import matching
from automations.triggers import bodies
from automations.triggers.http import Delivery, ServiceSettings
from automations.triggers.receiving import signed_body
from automations.values import Json, to_text


class Event(BaseModel):
    event: str
    action: str | None
    delivery: str
    body: dict[str, Any]


EventName = Annotated[str, matching(r"[a-z0-9_]+(\.\S+)?", 'an event such as "issues" or "issues.opened"')]


class EventSettings(ServiceSettings):
    is_github: ClassVar[bool] = True

    events: list[EventName] = Field(
        default=[], description='Such as "issues" or "issues.opened". With none, every event.'
    )

    def verified_body(self, request: HttpRequest, headers: dict[str, str], stored: list[str]) -> bytes:
        return signed_body("github", request, headers, stored)

    def accept(self, request: HttpRequest, headers: dict[str, str], raw: bytes) -> Delivery | None:
        name, delivery = headers.get("x-github-event"), headers.get("x-github-delivery")
        if name == "ping":
            return None
        if not (name and delivery):
            raise Invalid("The headers X-GitHub-Event and X-GitHub-Delivery are both needed.")
        body = bodies.parse(request, raw).value
        if request.content_type == bodies.FORM and isinstance(body, dict) and isinstance(body.get("payload"), str):
            body = bodies.parse_json(body["payload"])
        if not isinstance(body, dict):
            raise Invalid("The request body is not a GitHub event: it is no JSON object.")
        action = to_text(body.get("action")) or None
        if self.events and name not in self.events and f"{name}.{action}" not in self.events:
            return None
        return Delivery(Event(event=name, action=action, delivery=delivery, body=body).model_dump(), delivery)

    def sample(self) -> Json:
        name, _, action = (self.events or ["push"])[0].partition(".")
        body = {"repository": {"full_name": ""}, "sender": {"login": ""}} | ({"action": action} if action else {})
        return Event(event=name, action=action or None, delivery="", body=body).model_dump()


@automations.node("trigger.github", kind="trigger", effect="pure", passes="body")
def trigger(ctx: Context, settings: EventSettings) -> Event:  # type: ignore[empty-body]
    """Start when something happens on GitHub."""
