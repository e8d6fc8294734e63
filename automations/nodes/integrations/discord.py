"""Discord, as a bot or through a channel's webhook."""

import re
from typing import Annotated

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.graph.fields import SecretName, Text
from automations.net.http import Response
from automations.nodes.integrations.base import Service, seconds_in
from automations.nodes.integrations.text import Filled, Markup, Mentions, matching, without_markdown

API = "https://discord.com/api/v10"
MAX_TEXT = 2_000
MAX_NONCE = 25
NONCE_SECONDS = 120  # Discord remembers one for "a few minutes"

_MENTION = r"<(?:@[!&]?|#)[0-9]+>"  # of a user, a role or a channel
_WEBHOOK = re.compile(
    r"https://(?:ptb\.|canary\.)?discord(?:app)?\.com/api(?:/v\d+)?"
    r"(?P<path>/webhooks/\d+/(?P<token>[\w-]+))/?(?:\?(?P<thread>thread_id=\d+))?"
)


class Discord(Service):
    name = "Discord"

    def wait(self, response: Response) -> float | None:
        return seconds_in(response, "retry_after") if response.status == 429 else None


class Message(BaseModel):
    secret: SecretName = Field(description="A bot's token, or a webhook's URL.")
    channel: Annotated[Text, matching(r"\d*", "the channel's id, which is all digits")] = Field(
        default="", description="With a bot's token: the id of the channel or thread."
    )
    text: Filled
    markup: Markup = False
    mentions: Mentions = False


class Sent(BaseModel):
    id: str
    channel_id: str


@automations.node("discord.send_message")
def send_message(ctx: Context, settings: Message) -> Sent:
    """Post a message in a Discord channel."""
    discord = Discord(ctx, API)
    discord.headers["user-agent"] = "DiscordBot (django-celery-automations, 1)"  # the form that Discord asks for
    secret = discord.secret(settings.secret)
    kept = [_MENTION] if settings.mentions else []
    text = settings.text if settings.markup else without_markdown(settings.text, *kept)
    discord.check_length("text", len(text), MAX_TEXT)
    body = {"content": text, "allowed_mentions": {"parse": ["users", "roles", "everyone"] if settings.mentions else []}}
    if settings.channel and "://" not in secret:
        discord.headers["authorization"] = f"Bot {secret}"
        nonce = {"nonce": ctx.idempotency_key.replace("-", "")[:MAX_NONCE], "enforce_nonce": True}
        path = f"/channels/{settings.channel}/messages"
        return discord.read(Sent, discord.call("POST", path, body | nonce, safe_for=NONCE_SECONDS))
    if settings.channel or not (webhook := _WEBHOOK.fullmatch(secret)):
        raise PermanentError("Give a bot's token with a channel, or the URL of a Discord webhook without one.")
    discord.conceal(webhook["token"])
    # Without `wait`, Discord answers before it knows whether the message was saved.
    query = "&".join(filter(None, ["wait=true", webhook["thread"]]))
    return discord.read(Sent, discord.call("POST", f"{webhook['path']}?{query}", body))
