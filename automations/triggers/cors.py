"""Letting pages on other origins call a webhook. Cookies are never allowed, as no webhook reads them."""

import re
from collections.abc import Collection
from typing import Annotated

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers
from pydantic import AfterValidator

from automations.errors import Denied
from automations.net.http import HEADER_NAME
from automations.net.urls import without_usual_port

PREFLIGHT_SECONDS = 600

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


def _as_browsers_send_it(text: str) -> str:
    origin = text.strip().lower().removesuffix("/")
    if origin != "*" and not _ORIGIN.fullmatch(origin):
        raise ValueError('write an origin in ASCII and without a path, such as "https://example.com", or "*" for all')
    return without_usual_port(origin)


Origin = Annotated[str, AfterValidator(_as_browsers_send_it)]


def is_preflight(request: HttpRequest) -> bool:
    return request.method == "OPTIONS" and "access-control-request-method" in request.headers


def preflight(origins: Collection[str], methods: Collection[str], request: HttpRequest) -> HttpResponse:
    if not _allowed(origins, request):
        raise Denied("The page's origin is not listed in the webhook's cors.")
    asked = HEADER_NAME.findall(request.headers.get("access-control-request-headers", ""))
    headers = {
        "Access-Control-Allow-Methods": ", ".join(methods),
        "Access-Control-Allow-Headers": ", ".join(asked),
        "Access-Control-Max-Age": PREFLIGHT_SECONDS,
    }
    return HttpResponse(status=204, headers=headers)


def allow(origins: Collection[str], request: HttpRequest, response: HttpResponse) -> None:
    """Let the page read an answer, whatever its status. A header that the flow has set stays."""
    if origins:
        patch_vary_headers(response, ["Origin"])
    if allowed := _allowed(origins, request):
        response.setdefault("Access-Control-Allow-Origin", allowed)
        response.setdefault("Access-Control-Expose-Headers", "*")


def _allowed(origins: Collection[str], request: HttpRequest) -> str | None:
    if "*" in origins:
        return "*"
    return next((each for each in origins if each == request.headers.get("origin")), None)
