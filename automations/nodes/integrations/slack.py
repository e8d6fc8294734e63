"""Slack's Web API."""

import html
import re

from pydantic import BaseModel, Field

import automations
from automations import Context, OutcomeUnknown, PermanentError
from automations.graph.fields import SecretName, Text
from automations.net.http import Response
from automations.nodes.integrations.base import Service, field, given
from automations.nodes.integrations.text import Filled, Markup, Mentions

API = "https://slack.com/api"
MAX_TEXT = 40_000  # Slack would cut the rest off without a word

_PASSING = ("ratelimited", "rate_limited", "service_unavailable", "request_timeout")
_PARTLY_DONE = ("internal_error", "fatal_error")  # Slack says that some of the operation may have succeeded
_MENTION_START = re.compile(r"<(?=@|!(?!date\^))")
_ESCAPED_MENTION = re.compile(r"&lt;([@!][\w^]+)&gt;")


class Slack(Service):
    name = "Slack"

    def wait(self, response: Response) -> float | None:
        return 0 if field(response, "error") in _PASSING else super().wait(response)

    def check(self, response: Response) -> None:
        super().check(response)
        if field(response, "error") in _PARTLY_DONE:
            raise OutcomeUnknown(response.failure(), retry_after=response.retry_after())
        if field(response, "ok") is False:
            raise PermanentError(f"Slack refused the message: {field(response, 'error')}.")


class Message(BaseModel):
    secret: SecretName = Field(description="A bot token with the scope chat:write.")
    channel: Filled = Field(description="Its id or name.")
    text: Filled
    thread: Text = Field(default="", description="The ts of the message to reply to.")
    markup: Markup = False
    mentions: Mentions = False


class Sent(BaseModel):
    channel: str
    ts: str


@automations.node("slack.send_message")
def send_message(ctx: Context, settings: Message) -> Sent:
    """Post a message in a Slack channel or thread."""
    slack = Slack(ctx, API)
    slack.headers["authorization"] = f"Bearer {slack.secret(settings.secret)}"
    text = _escaped(settings)
    slack.check_length("text", len(text), MAX_TEXT)
    body = given(channel=settings.channel, text=text, mrkdwn=settings.markup, thread_ts=settings.thread or None)
    return slack.read(Sent, slack.call("POST", "/chat.postMessage", body))


def _escaped(message: Message) -> str:
    if message.markup:
        return message.text if message.mentions else _MENTION_START.sub("&lt;", message.text)
    text = html.escape(message.text, quote=False)
    return _ESCAPED_MENTION.sub(r"<\1>", text) if message.mentions else text
