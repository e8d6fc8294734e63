"""Answering a webhook that came in, and delivering one that goes out."""

import re
from typing import Any

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, TemporaryError, values
from automations.access import rules
from automations.access.encryption import decrypt
from automations.conf import config
from automations.flows.listening import require_hearing
from automations.flows.subscriptions import DELIVER
from automations.graph.fields import Integer, Text
from automations.graph.registry import ITEM, NoSettings
from automations.models import Subscription
from automations.net import http
from automations.nodes.http import BodySettings, checked_headers, one_body
from automations.records.sources import Reach
from automations.triggers.answers import RESPOND
from automations.triggers.signatures import standard_signature

# The answer comes from the project's own origin, where any other header could act on the visitor's session.
_ANSWER_HEADER = re.compile(
    r"content-(type|disposition|language)|location|cache-control|etag|retry-after|vary"
    r"|access-control-(allow-(origin|methods|headers)|expose-headers|max-age)"
    r"|x-(?!accel|sendfile|lighttpd|frame|content)[\w-]+"
)


class RespondSettings(BodySettings):
    status: Integer = Field(default=200, ge=200, le=599)
    headers: dict[str, Text] = {}


class Answer(BaseModel):
    status: int
    headers: dict[str, str]
    body: str


# External, so that it is committed, and so seen by the waiting request, before the next node starts.
@automations.node(RESPOND, passes=ITEM, check=one_body)
def respond(ctx: Context, settings: RespondSettings) -> Answer:
    """Answer the request that started the run, if it is still waiting. The run goes on."""
    body, headers = settings.body()
    headers |= checked_headers(settings.headers)
    if refused := [name for name in headers if not _ANSWER_HEADER.fullmatch(name)]:
        raise PermanentError(f"A flow cannot answer with the header {refused[0]}.")
    return Answer(status=settings.status, headers=headers, body=(body or b"").decode())


@automations.node(DELIVER, permission=rules.SUBSCRIBE, listed=False)
def deliver(ctx: Context, settings: NoSettings) -> dict[str, Any]:
    """Send an event to its subscriber. Only a subscription's own flow can use it."""
    subscription = Subscription.objects.filter(pk=ctx.flow_id).first()
    if subscription is None:
        raise PermanentError("The subscription does not exist.")
    event = ctx.item
    require_hearing(Reach(ctx.owner, ctx.organization), event["type"])
    body = values.encode(event).encode()
    message_id, timestamp = f"msg_{ctx.run_id}", str(int(ctx.now().timestamp()))
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": standard_signature(decrypt(subscription.ciphertext), message_id, timestamp, body),
    }
    response = http.request("POST", subscription.url, headers, body, config().http_seconds, follow=False)
    if response.status == 410:
        subscription.flow.listeners.all().delete()
        raise PermanentError(f"HTTP 410 from {response.url.host}: it wants no more, so the subscription has stopped.")
    if response.status >= 300:  # even a 4xx, which is often a receiver in the middle of a deploy
        raise TemporaryError(response.failure(), retry_after=response.retry_after())
    return {"status": response.status}
