"""The requests by which a service checks a webhook's address. They are answered here, and start no run."""

import re
from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse, JsonResponse

from automations.access import credentials
from automations.errors import Denied, Unauthenticated
from automations.values import Json

_SLACK_CHALLENGE = re.compile(r"[\w.=+/-]{1,500}", re.ASCII)


def is_from_meta(request: HttpRequest) -> bool:
    return request.method == "GET" and request.GET.get("hub.mode") == "subscribe"


def answer_meta(request: HttpRequest, verify_tokens: Iterable[str]) -> HttpResponse:
    """This request is not signed, so the token is its only proof."""
    try:
        credentials.check_secret(request.GET.get("hub.verify_token", ""), map(credentials.digest, verify_tokens))
    except Unauthenticated:
        raise Denied("hub.verify_token is missing or wrong.") from None
    return HttpResponse(request.GET.get("hub.challenge", ""), "text/plain; charset=utf-8")


def answer(auth: str, body: Json) -> HttpResponse | None:
    """For a request that has passed the trigger's `auth`. None if it is no check."""
    match auth, body:
        case _, {"type": "url_verification", "challenge": str(text)}:
            # Without Slack's signature, only what looks like its challenge is echoed.
            if auth == "slack" or _SLACK_CHALLENGE.fullmatch(text):
                return JsonResponse({"challenge": text})
        case "slack", {"ssl_check": "1"}:
            return HttpResponse(content_type="text/plain")
        case "discord", {"type": 0}:  # at the address for events
            return HttpResponse(status=204, content_type="application/json")
        case "discord", {"type": 1} if not is_discord_event(body):  # at the address for interactions
            return JsonResponse({"type": 1})
    return None


def is_discord_event(body: Json) -> bool:
    """An event has the same `type` as the PING among interactions."""
    return isinstance(body, dict) and isinstance(body.get("event"), dict)
