"""What is put to a model and what comes back, in terms that need no library."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from django.utils.text import slugify
from pydantic import BaseModel, Field, model_validator

from automations.graph.fields import Picker
from automations.nodes.ai.schemas import Schema
from automations.nodes.ai.settings import Usage
from automations.values import Json

# The tool through which some models give an object.
ANSWER = "final_answer"


class Tool(BaseModel):
    flow: Annotated[str, Field(min_length=1, description="Its name or id."), Picker("flow")]
    description: str = Field(min_length=1, description="Tells the model what the flow does, and when to use it.")
    input_schema: Schema = Field(
        default={"type": "object", "properties": {}, "additionalProperties": False},
        description="A JSON Schema of the flow's input. By default the model gives none.",
    )
    name: str = Field(default="", description="What the model calls it. By default, made from the flow's name.")

    @model_validator(mode="after")
    def _named(self) -> "Tool":
        self.name = self.name or slugify(self.flow).replace("-", "_")[:64]
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", self.name) or self.name == ANSWER:
            raise ValueError(f"give the tool a name of a letter and up to 63 letters, digits or _, other than {ANSWER}")
        return self


class ToolCall(BaseModel):
    id: str
    tool: str
    input: Any
    flow: str | None = None  # unless the call was turned down
    run_id: UUID | None = None
    output: Any = None
    error: str | None = None


class Turn(BaseModel):
    """A reply that calls tools. `said` is the whole of it, as providers want their reasoning sent back."""

    said: Any
    calls: list[ToolCall]


@dataclass(frozen=True)
class Question:
    system: str
    prompt: str
    schema: Json = None
    tools: Sequence[Tool] = ()
    turns: Sequence[Turn] = ()
    opens_files: bool = True


@dataclass(frozen=True)
class Reply:
    """The answer, or else a turn."""

    usage: Usage
    value: Json = None
    turn: Turn | None = None
