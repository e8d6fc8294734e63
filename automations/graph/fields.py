"""Types for the fields of a node's settings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from automations.errors import Error
from automations.references.grammar import Path
from automations.references.templates import is_one_reference
from automations.values import Json, to_text


@dataclass(frozen=True)
class Verbatim:
    """Marks a setting in which `{{ }}` is plain text. `reads` finds the paths that it uses by other means."""

    reads: Callable[[Json], Iterable[Path]] | None = None


class InUrl:
    """Marks a setting whose references are percent-encoded, except one at the very start."""


class OnTrigger:
    """Marks a trigger's setting that is evaluated against the payload, before there is a run."""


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


Filter = Annotated[str, AfterValidator(_one_reference), OnTrigger()]
Text = Annotated[str, BeforeValidator(to_text)]
SecretName = Annotated[str, Verbatim()]
Url = Annotated[str, InUrl()]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_bool)]
Integer = Annotated[int, BeforeValidator(_not_bool)]


def current_item() -> Any:
    """The default of a setting that reads the node's item unless told otherwise."""
    return Field(default="{{ $json }}")
