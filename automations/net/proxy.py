"""The company's proxy. It is asked for a tunnel to an address that the guard has checked, and so resolves no name."""

import base64
import socket
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import unquote_to_bytes, urlsplit

from automations.conf import config
from automations.errors import PermanentError, TemporaryError
from automations.net import guard
from automations.net.urls import Url, bracketed


def for_host(host: str) -> str:
    """The proxy's host and port, or "" if the host is reached directly."""
    url = config().proxy
    is_used = url and not _is_exempt(host.strip("[]").lower().rstrip("."))
    return urlsplit(url).netloc.rpartition("@")[2] if is_used else ""


def sign_in() -> dict[str, str]:
    """As a header, since libcurl quotes a proxy's whole URL in its errors, which a flow's owner reads."""
    through = urlsplit(config().proxy)
    credential = base64.b64encode(unquote_to_bytes(f"{through.username}:{through.password or ''}"))
    return {"Proxy-Authorization": f"Basic {credential.decode()}"} if through.username else {}


def _is_exempt(host: str) -> bool:
    exempt = config().no_proxy
    if any(f".{host}".endswith(f".{entry.lower().lstrip('*.')}") for entry in exempt):
        return True
    with suppress(ValueError):  # a name
        return guard.is_within(host, exempt)
    return False


def routes(url: Url) -> list[str]:
    """Where to ask for a tunnel, each as host:port, in the order in which to try."""
    _, host, port = url.origin
    try:
        addresses = guard.allowed_addresses(host.strip("[]"), port)
    except socket.gaierror as error:
        if guard.is_listed(host):  # any address would do, so the proxy may find it
            return [f"{host}:{port}"]
        remedy = "If only the proxy can, list the name in AUTOMATIONS_ALLOW_HOSTS"
        raise TemporaryError(f"Cannot look up {host}: {error.strerror}. {remedy}.") from None
    return [f"{bracketed(each)}:{port}" for each in addresses]


def refusal(host: str, status: int) -> PermanentError | TemporaryError:
    remedy = " Check the user and password in AUTOMATIONS_PROXY." if status == 407 else ""
    failure = PermanentError if 400 <= status < 500 and status not in (408, 429) else TemporaryError
    return failure(f"The proxy answered {status} when it was asked for {host}.{remedy}")


def tunnel(route: str, seconds: float) -> socket.socket:
    """A plain socket through the proxy, for the browser."""
    through = urlsplit(config().proxy)
    connection = HTTPConnection(str(through.hostname), through.port, seconds)
    connection.set_tunnel(route, headers=sign_in())
    try:
        connection.connect()
    except HTTPException as error:
        raise OSError(f"the proxy's answer cannot be read: {error}") from None
    return connection.sock
