"""Our tools on the official SDK. Each call checks its token afresh, and acts as that token's user."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

import uvicorn
from anyio import to_thread
from django.db import connections
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from automations import values
from automations.access.backends import User
from automations.access.credentials import token_user
from automations.conf import config
from automations.errors import Error, Unauthenticated
from automations.mcp import changing, reading
from automations.mcp.guide import GUIDE, READ_ONLY
from automations.mcp.origins import checked_first, own_names_only
from automations.mcp.refusing import StrictServer, refusal


def serve_stdio(token: str, *, allow_mutations: bool) -> None:
    _user(token)
    _server(lambda: token, allow_mutations).run("stdio")


def serve_http(host: str, port: int, *, allow_mutations: bool) -> None:
    def token() -> str:
        return sent.token if (sent := get_access_token()) else ""

    auth = AuthSettings.model_validate(
        {"issuer_url": config().base_url or "http://localhost", "resource_server_url": None}
    )
    server = _server(token, allow_mutations, token_verifier=_Verifier(), auth=auth)
    security = own_names_only(host)
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=config().max_body_bytes,
        transport_security=security,
    )
    uvicorn.run(checked_first(app, security), host=host, port=port, log_level="warning")


class _Verifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            user = await to_thread.run_sync(_closing, lambda: _user(token))
        except Unauthenticated:
            return None
        return AccessToken(token=token, client_id=str(user.pk), scopes=[])


def _server(token: Callable[[], str], allow_mutations: bool, **options: Any) -> MCPServer[None]:
    closing_words = "" if allow_mutations else f"\n{READ_ONLY}"
    server = StrictServer(
        "automations",
        instructions=GUIDE + closing_words,
        version=version("django-celery-automations"),
        log_level="WARNING",
        **options,
    )
    for tool in [*reading.TOOLS, *changing.TOOLS] if allow_mutations else reading.TOOLS:
        writes = tool in changing.TOOLS
        hints = ToolAnnotations(read_only_hint=not writes)
        server.add_tool(_as_user(tool, token, writes), annotations=hints, structured_output=False)
    return server


def _as_user(tool: Callable[..., object], token: Callable[[], str], writes: bool) -> Callable[..., str]:
    @wraps(tool)
    def call(**arguments: object) -> str:
        try:
            for name, given in arguments.items():  # the SDK lets through what could be stored and never read, like NaN
                values.admit(given, config(), "max_body_bytes", name)
            return values.encode(_closing(lambda: tool(_user(token(), writes), **arguments)))
        except Error as error:
            raise refusal(error) from None

    _, *parameters = inspect.signature(tool).parameters.values()
    call.__signature__ = inspect.Signature(parameters, return_annotation=str)  # type: ignore[attr-defined]
    return call


def _user(token: str, writing: bool = False) -> User:
    return token_user(f"Bearer {token}", writing=writing)


def _closing(act: Callable[[], Any]) -> Any:
    """The SDK's threads come and go, and each would leave its connection open."""
    try:
        return act()
    finally:
        connections.close_all()
