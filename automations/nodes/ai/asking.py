"""Asking a model, which may call flows before it answers.

The step goes in stages, each saved before the next: a call of the model outside any transaction, then the start of
the tools' runs and the wait for them, then the model again.
"""

from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.graph.fields import Integer, Text, Verbatim
from automations.models import Run
from automations.nodes.ai import tools
from automations.nodes.ai.conversation import Question, Tool, ToolCall, Turn
from automations.nodes.ai.schemas import Schema
from automations.nodes.ai.settings import ModelSettings, Usage


def _distinct(given: list[Tool]) -> list[Tool]:
    names = [tool.name for tool in given]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two tools are called "{twice[0]}"')
    return given


class AskSettings(ModelSettings):
    prompt: Text = Field(min_length=1)
    system: Text = Field(
        default="", title="System prompt", description="Standing instructions. Keep what others wrote out of it."
    )
    output_schema: Annotated[Schema | None, Verbatim()] = Field(
        default=None, alias="schema", description="A JSON Schema of an object, to get one instead of text."
    )
    tools: Annotated[list[Tool], Field(max_length=100), AfterValidator(_distinct), Verbatim()] = Field(
        default=[], description="Flows of your own that the model may run."
    )
    max_tool_calls: Integer = Field(default=10, ge=1, le=100, description="The step fails if the model wants more.")


class Called(BaseModel):
    tool: str
    input: Any
    run_id: UUID | None
    error: str | None


class Answered(BaseModel):
    value: Any
    usage: Usage
    tool_calls: list[Called]


class Progress(BaseModel):
    turns: list[Turn] = []
    usage: Usage = Usage()

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.calls]


@automations.node("agent.ask", passes="value", extra="ai")
def ask(ctx: Context, settings: AskSettings) -> Answered | None:
    """Ask a language model for text or an object. It may run other flows as its tools."""
    progress = Progress.model_validate(ctx.progress or {})
    if ctx.effect == "external":
        return _ask_model(ctx, settings, progress)
    runs = tools.ToolRuns(ctx, progress.turns)
    if not runs.have_started:
        runs.start()
        ctx.go_on(progress, "database")
    elif runs.gather():
        ctx.go_on(progress, "external")
    else:
        ctx.wait_for(Run.Wait.FLOW)
    return None


def _ask_model(ctx: Context, settings: AskSettings, progress: Progress) -> Answered | None:
    from automations.nodes.ai import client

    if not progress.turns:
        for tool in settings.tools:  # before any token is paid for
            tools.target(ctx, tool.flow)
    question = Question(settings.system, settings.prompt, settings.output_schema, settings.tools, progress.turns)
    reply = client.ask(ctx, settings, question)
    progress.usage += reply.usage
    if not reply.turn:
        called = [Called.model_validate(call, from_attributes=True) for call in progress.calls]
        return Answered(value=reply.value, usage=progress.usage, tool_calls=called)

    progress.turns.append(reply.turn)
    if len(progress.calls) > settings.max_tool_calls:
        raise PermanentError(f"The model wants more tool calls than max_tool_calls ({settings.max_tool_calls}) allows.")
    for call in reply.turn.calls:
        tools.admit(call, settings.tools)
        ctx.log(f"It calls {call.tool}. {call.error or ''}".strip())
    ctx.go_on(progress, "database")
    return None
