"""What is known of a value before any run, such as a record's fields. None stands for a value that may be anything."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from automations.errors import suggestion
from automations.graph.registry import RawSettings
from automations.references.scope import Key, is_index
from automations.values import Json


@dataclass(frozen=True)
class Object:
    name: str
    fields: Mapping[str, "Shape"]
    absent: Mapping[str, str] = field(default_factory=dict)  # fields that it could have, and how to get each


@dataclass(frozen=True)
class ListOf:
    element: "Shape"


@dataclass(frozen=True)
class Id:
    advice: str  # how to get the record that it stands for


Shape: TypeAlias = Object | ListOf | Id | None
OutputShapes = Callable[[RawSettings], Mapping[str, Shape]]

# By node type: from a node's settings as written, which may not be valid, to the shapes of some of its output's fields.
SHAPES: dict[str, OutputShapes] = {}


def follow(shape: Shape, keys: Sequence[Key]) -> tuple[Shape, str | None]:
    """The shape at the end of a path, and why the path leads nowhere, if so."""
    for key in keys:
        match shape:
            case Object(fields=fields) if str(key) in fields:
                shape = fields[str(key)]
            case Object(name, fields, absent):
                hint = suggestion(str(key), [*fields, *absent])
                return None, absent.get(str(key)) or f'{name} has no field "{key}".{hint}'
            case ListOf(element) if is_index(key):
                shape = element
            case ListOf() if key != "length":
                return None, f'A list has no field "{key}". Name an element, as in .0.{key}, or loop over the list.'
            case Id(advice):
                return None, advice
            case _:
                return None, None
    return shape, None


def sample_of(shape: Shape) -> Json:
    match shape:
        case Object(fields=fields):
            return {name: sample_of(each) for name, each in fields.items()}
        case ListOf(element):
            return [sample_of(element)] if isinstance(element, Object | ListOf) else []
    return None
