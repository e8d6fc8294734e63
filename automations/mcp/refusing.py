"""Every refusal is one JSON object that says what to change."""

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from pydantic import ValidationError

from automations import values
from automations.errors import Error, Invalid, suggestion
from automations.graph.issues import explain
from automations.mcp import changing
from automations.mcp.guide import NEXT_STEPS, READ_ONLY


def refusal(error: Error) -> ToolError:
    advice = {"next": NEXT_STEPS[error.code]} if error.code in NEXT_STEPS else {}
    return ToolError(values.encode(error.report() | advice))


class StrictServer(MCPServer[None]):
    """The SDK drops an argument that it does not know, so a misspelt `draft` would run the published version."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        known = {tool.name: list(tool.input_schema["properties"]) for tool in await self.list_tools()}
        if name not in known:
            is_off = any(tool.__name__ == name for tool in changing.TOOLS)
            raise refusal(Invalid(READ_ONLY if is_off else f'There is no tool "{name}".{suggestion(name, known)}'))
        if unknown := ", ".join(each for each in arguments if each not in known[name]):
            raise refusal(Invalid(f"{name} takes no {unknown}. It takes: {', '.join(known[name]) or 'nothing'}."))
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError:
            raise
        except ToolError as error:
            if isinstance(cause := error.__cause__, ValidationError):
                raise refusal(Invalid(" ".join(map(explain, cause.errors())))) from None
            raise cause or error from None  # ours, without the SDK's words before it
