"""An action as JSON: its inputs, steps and outputs."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from automations.errors import suggestion
from automations.graph.fields import Integer, Number, Text, as_validator
from automations.references.templates import JsonTemplate, is_one_reference
from automations.values import Json

MOST_STEPS = 500
MOST_ROUNDS = 1_000

_INPUT_TYPES: dict[str, Any] = {"text": Text, "integer": Integer, "boolean": bool, "list": list[Any]}


def _one_reference(text: str) -> str:
    if not is_one_reference(text):  # anything more would be text, and even the text "false" is true
        raise ValueError("write one reference and nothing else")
    return text


Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$")]
Reference = Annotated[str, as_validator(_one_reference)]
Selector = Annotated[str, Field(min_length=1, max_length=2_000)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Input(Part):
    type: Literal["text", "integer", "boolean", "list"] = "text"
    description: str | None = None
    default: Any = None

    def as_field(self, alias: str) -> tuple[Any, Any]:
        default = self.default if "default" in self.model_fields_set else ...
        return _INPUT_TYPES[self.type], Field(default, alias=alias, description=self.description)


class Target(Part):
    """What each of the three tiers needs to find an element."""

    locator: str | None = None
    selectors: list[Selector] = Field(default=[], max_length=20)
    intent: str | None = None
    wait_seconds: Number = Field(default=10, ge=0)

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if not (self.locator or self.selectors):
            raise ValueError("give selectors or a locator")
        return self


class Presence(Target):
    intent: None = None  # that an element is absent is an answer here, and no failure to mend
    wait_seconds: Number = Field(default=0, ge=0)


Test = Annotated[
    Annotated[Reference, Tag("reference")] | Annotated[Presence, Tag("element")],
    Discriminator(lambda test: "reference" if isinstance(test, str) else "element"),
]


class GoTo(Part):
    do: Literal["go_to"]
    url: str


class Click(Target):
    do: Literal["click"]


class Type(Target):
    do: Literal["type"]
    text: str | None = None
    secret: str | None = None
    enter: bool = False

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if (self.text is None) == (self.secret is None):
            raise ValueError("give either text or secret")
        return self


class Select(Target):
    do: Literal["select"]
    option: str


class WaitFor(Target):
    do: Literal["wait_for"]
    gone: bool = False


class Column(Part):
    selectors: list[Selector] = Field(default=[], max_length=20)
    attribute: str | None = None


class Extract(Target):
    do: Literal["extract"]
    name: Name = Field(alias="as")
    attribute: str | None = None
    fields: dict[str, Column] | None = None
    many: bool = False
    append: bool = False
    optional: bool = False


class Screenshot(Part):
    do: Literal["screenshot"]
    name: Name = Field(alias="as")


class Condition(Part):
    do: Literal["if"]
    test: Test
    then: list["Step"] = []
    otherwise: list["Step"] = Field(default=[], alias="else")


class Repeat(Part):
    do: Literal["repeat"]
    steps: list["Step"]
    times: Integer | None = Field(default=None, ge=1, le=MOST_ROUNDS)
    over: Reference | None = None
    name: Name = Field(default="item", alias="as")
    test: Test | None = Field(default=None, alias="while")

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if (self.times is None) == (self.over is None):
            raise ValueError("give either times or over")
        return self


Step = Annotated[
    GoTo | Click | Type | Select | WaitFor | Extract | Screenshot | Condition | Repeat, Field(discriminator="do")
]


class Definition(Part):
    description: str = ""
    inputs: dict[Name, Input] = {}
    steps: list[Step] = Field(min_length=1)
    outputs: dict[Name, Any] = {}
    repeatable: bool = False

    @model_validator(mode="after")
    def _reads_what_exists(self) -> Self:
        steps = list(_flatten(self.steps))
        if len(steps) > MOST_STEPS:
            raise ValueError(f"an action has at most {MOST_STEPS} steps")
        saved = [step.name for step in steps if isinstance(step, Extract | Screenshot | Repeat)]
        known, template = {"$json": list(self.inputs), "vars": saved}, JsonTemplate()
        for key, value in self.model_dump(by_alias=True, include={"steps", "outputs"}).items():
            template.add(key, value)
        for path in template.reads:
            if path.root not in known:
                template.problems.append(f"An action reads $json (its inputs) and vars, and not {path.text}.")
            elif path.keys and (key := str(path.keys[0])) not in known[path.root]:
                template.problems.append(f"Nothing gives {path.text}.{suggestion(key, known[path.root])}")
        if template.problems:
            raise ValueError(" ".join(template.problems))
        return self

    @property
    def secrets(self) -> list[str]:
        return [step.secret for step in _flatten(self.steps) if isinstance(step, Type) and step.secret is not None]

    @property
    def may_repeat(self) -> bool:
        return self.repeatable or not any(isinstance(step, Click | Type | Select) for step in _flatten(self.steps))

    def input_fields(self) -> dict[str, Json]:
        """For `pydantic.create_model`. By alias, as an input may be named like a model's method."""
        return {f"input_{name}": each.as_field(name) for name, each in self.inputs.items()}


def _flatten(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Condition):
            yield from _flatten([*step.then, *step.otherwise])
        elif isinstance(step, Repeat):
            yield from _flatten(step.steps)
