"""Node types, and the decorator with which any app adds one."""

import inspect
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_type_hints

from pydantic import BaseModel

from automations.extras import EXTRAS
from automations.values import Json

Effect = Literal["pure", "database", "external"]
Kind = Literal["action", "trigger", "loop", "variable"]
RawSettings = dict[str, Json]
Function = TypeVar("Function", bound=Callable[..., Any])

# From the name of an output that fired, the step's output and its settings, to the item that leaves by it.
PerOutput = Callable[[str, Json, Json], Json]

ITEM = "$json"


class NoSettings(BaseModel):
    pass


@dataclass(frozen=True)
class NodeType:
    name: str
    description: str
    kind: Kind
    effect: Effect
    permission: str | None
    settings: type[BaseModel]
    result: type[BaseModel] | None
    outputs: Sequence[str] | Callable[[RawSettings], Sequence[str]]
    passes: str | PerOutput | None
    check: Callable[[RawSettings], None] | None
    takes_secrets: bool
    remembers: bool
    steady_now: bool
    listed: bool
    extra: str | None
    once: bool
    optional_outputs: tuple[str, ...]
    variant: "Variant | None"
    execute: Callable[[Any, Any], object]

    @property
    def is_paged(self) -> bool:
        """A loop that fetches its items as it goes: it is called for each, and gives {items, next}."""
        return self.kind == "loop" and self.effect != "pure"

    def passed_on(self, output: Json, item: Json) -> Json:
        if not isinstance(self.passes, str):
            return output
        if self.passes == ITEM:
            return item
        return output.get(self.passes) if isinstance(output, dict) else None


# From a node type and a node's settings as written, which may not be valid, to the type as that node has it.
Variant = Callable[[NodeType, RawSettings], NodeType]

NODE_TYPES: dict[str, NodeType] = {}


def node(
    name: str,
    *,
    effect: Effect = "external",
    permission: str | None = None,
    outputs: Sequence[str] | Callable[[RawSettings], Sequence[str]] = ("out",),
    passes: str | PerOutput | None = None,
    check: Callable[[RawSettings], None] | None = None,
    kind: Kind = "action",
    takes_secrets: bool = False,
    remembers: bool = False,
    steady_now: bool = False,
    listed: bool = True,
    extra: str | None = None,
    once: bool = False,
    optional_outputs: Sequence[str] = (),
    variant: Variant | None = None,
) -> Callable[[Function], Function]:
    """Register `function(ctx, settings)` as a node type.

    The annotation of `settings` is the pydantic model that validates them, and a model as the return
    annotation declares the output's fields. `passes` names the field that becomes the next node's item,
    or is "$json" to pass the node's own item on. `check` sees the settings as written, references and
    all, and raises ValueError if they do not go together. Without its `extra` installed, a flow that
    uses the node is not valid. With `steady_now`, `{{ now }}` in the settings stays the start of the
    step's first attempt, so that a retry asks for the same thing. With `once`, every node of the type
    is as if its flow had set `once`. A node has those of `outputs` that are in `optional_outputs` only if
    an edge leaves by them.
    """
    if effect not in get_args(Effect):
        raise ValueError(f"{name}: effect is one of {', '.join(get_args(Effect))}, not {effect!r}.")
    if once and effect != "external":
        raise ValueError(f"{name}: once is for nodes that call outside, and this one is {effect}.")
    if extra and extra not in EXTRAS:
        raise ValueError(f"{name}: extra is one of {', '.join(EXTRAS)}, not {extra!r}.")

    def register(function: Function) -> Function:
        hints = get_type_hints(function)
        parameters = list(inspect.signature(function).parameters)
        settings = _model(hints.get(parameters[1])) if len(parameters) == 2 else None
        if settings is None or inspect.iscoroutinefunction(function):
            raise TypeError(f"{name}: write a plain function of (ctx, settings: a pydantic model).")
        if name in NODE_TYPES:
            raise ValueError(f"The node type {name} is already registered.")
        NODE_TYPES[name] = NodeType(
            name=name,
            description=inspect.getdoc(function) or "",
            kind=kind,
            effect=effect,
            permission=permission,
            settings=settings,
            result=_model(hints.get("return")),
            outputs=outputs,
            passes=passes,
            check=check,
            takes_secrets=takes_secrets,
            remembers=remembers,
            steady_now=steady_now,
            listed=listed,
            extra=extra,
            once=once,
            optional_outputs=tuple(optional_outputs),
            variant=variant,
            execute=function,
        )
        return function

    return register


def _model(annotation: object) -> type[BaseModel] | None:
    match get_args(annotation):
        case (model, types.NoneType):  # a node that waits has no output yet
            annotation = model
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
