"""Types for the fields of a node's settings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler
from pydantic_core import CoreSchema

from automations.errors import Error
from automations.references.grammar import Path
from automations.references.templates import Escaping, is_one_reference
from automations.values import Json, to_text


class _Hint:
    """A marker that the editor learns of, through the settings' JSON Schema."""

    def hints(self) -> dict[str, Json]:
        raise NotImplementedError

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Json]:
        return handler(schema) | self.hints()


@dataclass(frozen=True)
class Verbatim(_Hint):
    """Marks a setting in which `{{ }}` is plain text. `reads` finds the paths that it uses by other means."""

    reads: Callable[[Json], Iterable[Path]] | None = None
    rename: Callable[[str, Mapping[str, str]], str] | None = None

    def hints(self) -> dict[str, Json]:
        return {"x-literal": True}


@dataclass(frozen=True)
class Picker(_Hint):
    """What the editor offers for a setting, for a list's elements, or for an object's keys."""

    kind: Literal[
        "approver", "event", "field", "flow", "model", "python", "relation", "role", "secret", "template", "user"
    ]

    def hints(self) -> dict[str, Json]:
        return {"x-picker": self.kind}


class AsJson(_Hint):
    """Marks a setting that is edited as JSON text, as a form would be harder to read."""

    def hints(self) -> dict[str, Json]:
        return {"x-json": True}


class Seldom(_Hint):
    """Marks a setting that is seldom changed, and so comes last in the form."""

    def hints(self) -> dict[str, Json]:
        return {"x-seldom": True}


def one_of(*names: str) -> ConfigDict:
    """For a settings model: the editor has the user choose among these fields."""
    return ConfigDict(json_schema_extra={"x-one-of": list(names)})


class NamedAfterNode:
    """Marks a setting that defaults to the node's name, and that a rename must therefore write out."""


@dataclass(frozen=True)
class Escaped:
    """Marks a setting whose references are escaped. In a URL, one at the very start is not."""

    how: Escaping


class ForSigning(_Hint):
    """Marks the name of a secret that must be marked for signing."""

    def hints(self) -> dict[str, Json]:
        return {"x-signing": True}


class PerItem:
    """Marks a setting that the node evaluates itself with `ctx.each`, where `$json` is each element in turn."""


class OnTrigger(_Hint):
    """Marks a trigger's setting that is evaluated against the payload, before there is a run."""

    def hints(self) -> dict[str, Json]:
        return {"x-literal": False}


@contextmanager
def as_value_error() -> Iterator[None]:
    """Lets one of our own checks speak inside a pydantic validator."""
    try:
        yield
    except Error as error:
        raise ValueError(str(error)) from None


def as_validator(check: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(as_value_error()(lambda text: check(text)))


def _not_bool(value: Json) -> Json:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _one_reference(text: str) -> str:
    # Anything more would be text, and even the text "false" is true.
    if text and not is_one_reference(text):
        raise ValueError('write one reference and nothing else, such as {{ eq $json.status "paid" }}')
    return text


Filter = Annotated[
    str,
    AfterValidator(_one_reference),
    OnTrigger(),
    Field(description='Start a run only if this is true, as in {{ eq $json.status "paid" }}.'),
]
Text = Annotated[str, BeforeValidator(to_text)]
SecretName = Annotated[str, Verbatim(), Picker("secret")]
Url = Annotated[str, Escaped("url")]
Html = Annotated[str, Escaped("html")]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_bool)]
Integer = Annotated[int, BeforeValidator(_not_bool)]


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def current_item() -> Any:
    """The default of a setting that reads the node's item unless told otherwise."""
    return Field(default="{{ $json }}")
