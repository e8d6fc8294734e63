import os
from typing import Annotated

import typer

from automations.cli.options import AsJson
from automations.errors import Unauthenticated
from automations.extras import require_extra

TOKEN_VARIABLE = "AUTOMATIONS_TOKEN"


def mcp(
    allow_mutations: Annotated[
        bool, typer.Option("--allow-mutations", help="Also save, publish, run and decide.")
    ] = False,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP, with a token in each request.")] = False,
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65_535)] = 9322,
    as_json: AsJson = False,
) -> None:
    """Serve AI agents, as the user of the token in AUTOMATIONS_TOKEN."""
    require_extra("mcp", "The MCP server")
    from automations.mcp import server  # the SDK takes a second to load

    if http:
        return server.serve_http(host, port, allow_mutations=allow_mutations)
    if not (token := os.environ.get(TOKEN_VARIABLE)):
        raise Unauthenticated(f"Set {TOKEN_VARIABLE} to a token from `automations token create`.")
    return server.serve_stdio(token, allow_mutations=allow_mutations)
