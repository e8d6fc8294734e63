"""Posting to X as a user."""

import logging
import re
import unicodedata
from typing import Annotated

from pydantic import BaseModel, Field, computed_field

import automations
from automations import Context
from automations.graph.fields import SecretName, Text
from automations.net.http import Response
from automations.nodes.integrations.base import Service, given
from automations.nodes.integrations.text import Filled, Mentions, matching, without_mentions

API = "https://api.x.com/2"
MAX_TEXT = 280
LINK_LENGTH = 23

_LIMITS = ("x-rate-limit", "x-user-limit-24hour", "x-app-limit-24hour")
_LINK = re.compile(r"https?://[!-~]*[A-Za-z0-9/=#_-]")
_PICTURE = r"[\u2190-\u2bff\U0001f000-\U0001faff][\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_EMOJI = re.compile(rf"[\U0001f1e6-\U0001f1ff]{{2}}|{_PICTURE}(?:\u200d{_PICTURE})*|.\ufe0f\u20e3?")
_DOUBLE = re.compile(r"[^\u0000-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")


class X(Service):
    name = "X"

    def wait(self, response: Response) -> float | None:
        return max(self.until_reset(response, each) for each in _LIMITS) if response.status == 429 else None


class Post(BaseModel):
    api_key: SecretName = Field(title="API key")
    api_secret: SecretName = Field(title="API secret")
    access_token: SecretName
    access_token_secret: SecretName
    text: Filled
    reply_to: Annotated[Text, matching(r"\d*", "the post's id, which is all digits")] = ""
    mentions: Mentions = False


class Posted(BaseModel):
    id: str
    text: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def url(self) -> str:
        return f"https://x.com/i/status/{self.id}"


@automations.node("x.post", extra="oauth")
def post(ctx: Context, settings: Post) -> Posted:
    """Publish a post on X, or a reply to one."""
    from oauthlib.oauth1 import Client

    # Below this level it logs what it signs, the access token included.
    logging.getLogger(Client.__module__).setLevel(logging.INFO)
    x = X(ctx, API)
    text = settings.text if settings.mentions else without_mentions(settings.text)
    x.check_length("text", weighted_length(text), MAX_TEXT)
    names = (settings.api_key, settings.api_secret, settings.access_token, settings.access_token_secret)
    _, x.headers, _ = Client(*map(x.secret, names)).sign(f"{API}/tweets", "POST")  # a JSON body is not signed
    x.conceal(x.headers["Authorization"].partition('oauth_signature="')[2].partition('"')[0])
    reply = {"in_reply_to_tweet_id": settings.reply_to} if settings.reply_to else None
    return x.read(Posted, x.call("POST", "/tweets", given(text=text, reply=reply)), "data")


def weighted_length(text: str) -> int:
    """As X counts: a link is 23, an emoji 2 however it is composed, and so is a letter of most Asian scripts."""
    text, links = _LINK.subn("", unicodedata.normalize("NFC", text))
    text, emoji = _EMOJI.subn("", text)
    return links * LINK_LENGTH + emoji * 2 + len(text) + len(_DOUBLE.findall(text))
