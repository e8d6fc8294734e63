"""The check of Host and Origin, so that a web page cannot reach the server through a name of its own."""

from urllib.parse import urlsplit

from django.conf import settings
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from automations.conf import config
from automations.net.urls import PORTS, bracketed, without_usual_port

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")


def own_names_only(listening_on: str) -> TransportSecuritySettings:
    """By itself, the SDK checks nothing off loopback, and on it refuses a proxy that passes our public name on."""
    public = urlsplit(config().base_url)
    listed = [each.strip("[]").lstrip(".") for each in map(str, settings.ALLOWED_HOSTS) if each != "*"]
    names = [name for name in (*_LOOPBACK, listening_on, public.hostname or "", *listed) if name]
    origins = [f"{scheme}://{host}" for host in _on_any_port(*_LOOPBACK) for scheme in PORTS]
    if public.netloc:
        origins.append(without_usual_port(f"{public.scheme}://{public.netloc}"))
    hosts = _on_any_port(*(name for name in names if name not in _EVERY_ADDRESS))
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def _on_any_port(*names: str) -> list[str]:
    return [bracketed(name) + port for name in names for port in ("", ":*")]


def checked_first(app: ASGIApp, security: TransportSecuritySettings) -> ASGIApp:
    """The specification wants 403 for any request from another origin. The SDK would first ask for a token."""
    guard = TransportSecurityMiddleware(security)

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await guard.validate_request(Request(scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return checked
