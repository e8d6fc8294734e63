"""A Telegram bot: the messages that it sends, and those that it gets."""

import html
import re
from typing import Any, Literal

from django.http import HttpRequest
from pydantic import AliasPath, BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.access import credentials
from automations.errors import Invalid
from automations.graph.fields import Integer, SecretName
from automations.net.http import Response
from automations.nodes.integrations.base import Service, given, seconds_in
from automations.nodes.integrations.text import Filled, Markup, Mentions, without_mentions
from automations.triggers import bodies
from automations.triggers.http import Delivery, ServiceSettings
from automations.values import Json

API = "https://api.telegram.org"
MAX_TEXT = 4_096

_TOKEN = re.compile(r"\d+:([\w-]+)")
_TAG = re.compile(r"<[^<>]*>")
_LINK_TO_USER = re.compile(r"tg://user\b", re.IGNORECASE)

Kind = Literal["message", "edited_message", "channel_post", "edited_channel_post"]


class Telegram(Service):
    name = "Telegram"

    def wait(self, response: Response) -> float | None:
        return seconds_in(response, "parameters", "retry_after") if response.status == 429 else None


class Message(BaseModel):
    secret: SecretName = Field(description="The bot's token.")
    chat: Filled = Field(description="The chat's id, or a channel's @name.")
    text: Filled
    reply_to: Integer | None = Field(default=None, description="The id of a message in that chat.")
    topic: Integer | None = Field(default=None, description="In a forum: the message_thread_id.")
    markup: Markup = False
    mentions: Mentions = False


class Sent(BaseModel):
    message_id: int
    chat_id: int = Field(validation_alias=AliasPath("chat", "id"))


@automations.node("telegram.send_message")
def send_message(ctx: Context, settings: Message) -> Sent:
    """Send a message from a Telegram bot."""
    telegram = Telegram(ctx, API)
    if not (token := _TOKEN.fullmatch(telegram.secret(settings.secret))):
        raise PermanentError(f'The secret "{settings.secret}" is not a bot\'s token: digits, a colon and a key.')
    telegram.conceal(token[1])  # the digits before it are only the bot's public id
    text = settings.text if settings.mentions else without_mentions(settings.text)
    if settings.markup and not settings.mentions and _LINK_TO_USER.search(html.unescape(text)):
        raise PermanentError("text links to a user, which is a mention. Set mentions to allow that.")
    telegram.check_length("text", len(html.unescape(_TAG.sub("", text)) if settings.markup else text), MAX_TEXT)
    body = given(
        chat_id=settings.chat,
        text=text,
        parse_mode="HTML" if settings.markup else None,
        message_thread_id=settings.topic,
        reply_parameters=given(message_id=settings.reply_to) or None,
    )
    return telegram.read(Sent, telegram.call("POST", f"/bot{token[0]}/sendMessage", body), "result")


class Update(BaseModel):
    update_id: int
    kind: Kind
    message: dict[str, Any]


class UpdateSettings(ServiceSettings):
    updates: list[Kind] = Field(default=["message"], min_length=1)

    def verified_body(self, request: HttpRequest, headers: dict[str, str], stored: list[str]) -> bytes:
        credentials.check_secret(headers.get("x-telegram-bot-api-secret-token", ""), map(credentials.digest, stored))
        return bodies.read(request)

    def accept(self, request: HttpRequest, headers: dict[str, str], raw: bytes) -> Delivery | None:
        update = bodies.parse_json(raw)
        if not isinstance(update, dict) or type(update_id := update.get("update_id")) is not int:
            raise Invalid("The request body is not a Telegram update: it has no update_id.")
        for kind in self.updates:
            if isinstance(message := update.get(kind), dict):
                return Delivery(Update(update_id=update_id, kind=kind, message=message).model_dump(), str(update_id))
        return None

    def sample(self) -> Json:
        message = {"message_id": 1, "chat": {"id": 1}, "from": {"id": 1, "first_name": ""}, "text": ""}
        return Update(update_id=1, kind=self.updates[0], message=message).model_dump()


@automations.node("trigger.telegram", kind="trigger", effect="pure", passes="message")
def trigger(ctx: Context, settings: UpdateSettings) -> Update:  # type: ignore[empty-body]
    """Start when a Telegram bot gets a message."""
