"""Reading web pages and acting on them, in a real browser."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field, WithJsonSchema, create_model

import automations
from automations import Context, values
from automations.browser.definition import Definition, Selector, Target
from automations.browser.finding import Finder
from automations.browser.interpreter import Interpreter
from automations.browser.session import SessionSettings, open_page, refuse_secrets_on_bridge
from automations.errors import Invalid
from automations.extras import missing_extra
from automations.graph.fields import AsJson, Seldom, Url, Verbatim, as_value_error
from automations.graph.issues import parse
from automations.graph.registry import RawSettings
from automations.nodes.ai import ModelSettings, choose
from automations.runs.files import FileRef, save_file
from automations.values import Json

LEAST_CONFIDENCE = 0.5

_PICK = "The data lists elements of a web page by number. Choose the one that is this: {intent}"


@as_value_error()
def _fits_its_browser(settings: RawSettings, action: Definition | None = None) -> None:
    with suppress(Invalid):  # validation reports that by itself
        action = action or parse(Definition, settings.get("definition"))
    refuse_secrets_on_bridge(settings.get("bridge"), settings.get("session") or (action and action.secrets))
    if settings.get("picker") and (remedy := missing_extra("ai", "picker")):
        raise Invalid(remedy)


class ReadSettings(SessionSettings):
    url: Url = Field(min_length=1, title="URL")
    wait_for: Annotated[Selector | None, Verbatim()] = Field(
        default=None, description="A CSS or XPath selector of something that comes late."
    )
    screenshot: bool = True


class Link(BaseModel):
    text: str
    url: str


class Rendered(BaseModel):
    url: str
    title: str
    text: str
    links: list[Link]
    screenshot: FileRef | None


@automations.node("browser.read", check=_fits_its_browser, extra="browser")
def read(ctx: Context, settings: ReadSettings) -> Rendered:
    """Open a page in a browser, and give its text, its links and a screenshot."""
    with open_page(ctx, settings, {}) as page:
        page.go(settings.url)
        if settings.wait_for:
            literal = settings.wait_for.replace("{{", '{{ "{{" }}')
            Finder(page, ctx.scope, None).find(Target(selectors=[literal], wait_seconds=settings.timeout_seconds), None)
        picture = save_file(ctx, page.screenshot(), "page.png") if settings.screenshot else None
        return Rendered(**page.read("content"), screenshot=picture)


class ActingSettings(SessionSettings):
    picker: Annotated[ModelSettings | None, Verbatim(), Seldom()] = Field(
        default=None, description="A model that picks an element by a step's intent, where the selectors find none."
    )


class ActionSettings(ActingSettings):
    definition: Annotated[Definition, WithJsonSchema({}), AsJson(), Verbatim()] = Field(
        description='Such as {"steps": [{"do": "go_to", "url": "https://example.com"}]}, with "inputs" and "outputs" if'
        " needed. A step does go_to, click, type, select, wait_for, extract, screenshot, if or repeat."
    )
    inputs: dict[str, Any] = Field(default={}, description="Which the definition reads as $json.")


@automations.node("browser.action", check=_fits_its_browser, extra="browser")
def act(ctx: Context, settings: ActionSettings) -> Json:
    """Click, type and extract on web pages, as an action definition says."""
    try:
        inputs = parse(create_model("Inputs", **settings.definition.input_fields()), settings.inputs)
    except Invalid as error:
        raise Invalid(f"inputs: {error}") from None
    return _perform(ctx, settings, settings.definition, inputs)


def browser_action(name: str, definition: Mapping[str, Json], *, permission: str | None = None) -> None:
    """Register an action definition as a node type, whose settings are the inputs and those of the session."""
    try:
        action = parse(Definition, definition)
    except Invalid as error:
        raise ValueError(f"{name}: {error}") from None
    if taken := action.inputs.keys() & ActingSettings.model_fields:
        raise ValueError(f"{name}: an input cannot be called {min(taken)}, as the node has that setting already.")

    def execute(ctx: Context, settings: ActingSettings) -> Json:
        return _perform(ctx, settings, action, settings)

    outputs: dict[str, Any] = {f"output_{key}": (Any, Field(alias=key)) for key in action.outputs}
    execute.__doc__ = action.description
    execute.__annotations__ |= {
        "settings": create_model("Settings", __base__=ActingSettings, **action.input_fields()),
        "return": create_model("Outputs", **outputs),
    }
    check = partial(_fits_its_browser, action=action)
    automations.node(name, permission=permission, check=check, extra="browser")(execute)


def _perform(ctx: Context, settings: ActingSettings, action: Definition, given: BaseModel) -> Json:
    inputs = values.copy(given.model_dump(by_alias=True, include=set(action.input_fields())))
    picker = partial(_pick, ctx, settings.picker) if settings.picker else None
    with open_page(ctx, settings, inputs, action.secrets, action.may_repeat) as page:
        return Interpreter(ctx, page, picker).run(action)


def _pick(ctx: Context, model: ModelSettings, intent: str, elements: Sequence[str], seconds: float) -> int | None:
    # What the page says goes as data, and only numbers go with the instruction.
    numbered = {str(number): each for number, each in enumerate(elements, 1)}
    in_time = model.model_copy(update={"timeout_seconds": min(seconds, model.timeout_seconds)})
    choice = choose(ctx, in_time, _PICK.format(intent=intent), dict.fromkeys(numbered, ""), numbered)
    return int(choice.case) - 1 if choice.case and choice.confidence >= LEAST_CONFIDENCE else None
