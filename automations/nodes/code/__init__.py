"""Transform and Code: Python, in a sandbox."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

import automations
from automations import Context
from automations.graph.fields import Picker, Verbatim
from automations.nodes.code import sandbox
from automations.nodes.code.renaming import rename_steps
from automations.nodes.code.script import check_expression, check_script, prepare
from automations.nodes.data import Value

Source = Annotated[
    str, Field(max_length=100_000), Verbatim(lambda source: prepare(source).reads, rename_steps), Picker("python")
]


class TransformSettings(BaseModel):
    expression: Annotated[Source, AfterValidator(check_expression)]


class CodeSettings(BaseModel):
    code: Annotated[Source, AfterValidator(check_script)]


@automations.node("core.transform", effect="pure", passes="value", extra="code")
def transform(ctx: Context, settings: TransformSettings) -> Value:
    """Compute a value with a Python expression."""
    return Value(value=sandbox.run(prepare(settings.expression), ctx.scope))


@automations.node("core.code", effect="pure", passes="value", extra="code")
def code(ctx: Context, settings: CodeSettings) -> Value:
    """Run a Python script. Its last expression is the value."""
    return Value(value=sandbox.run(prepare(settings.code), ctx.scope))
