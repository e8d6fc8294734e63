"""From a function's signature to a node's settings, and from those settings to the function's arguments."""

import inspect
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from datetime import UTC, datetime
from inspect import Parameter
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from django.contrib.auth import get_user_model
from django.db.models import Model, QuerySet
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PydanticUserError, StrictInt, create_model
from pydantic.fields import FieldInfo

from automations.access.members import find_member
from automations.engine.context import Context
from automations.errors import Invalid, explained
from automations.graph.fields import Integer, Number, Picker
from automations.graph.shapes import ListOf, Object, Shape
from automations.records.cells import as_invalid, as_json, own_time
from automations.records.fields import label_of
from automations.records.model_source import ModelSource, exposed
from automations.records.shapes import stored_shape
from automations.records.sources import Reach
from automations.references.templates import has_reference
from automations.values import Json

RecordId = StrictInt | Annotated[str, Field(min_length=1)]

MOST_RECORDS = 1_000  # in one argument
_UNIONS = (Union, types.UnionType)
_CONFIG = ConfigDict(coerce_numbers_to_str=True)
_Time = Annotated[datetime, AfterValidator(lambda time: own_time(time if time.tzinfo else time.replace(tzinfo=UTC)))]
_STRICTER = {int: Integer, float: Number, datetime: _Time}


@dataclass(frozen=True)
class _Argument:
    name: str
    attribute: str | None  # of the settings. None for the context
    model: Any = None


class Signature:
    """Raises Invalid, with the end of a sentence, for a function that cannot have a form.

    A method's settings have an `id` in place of `self`. A method or a Celery task may be a library's, so its
    parameters need no annotation.
    """

    def __init__(self, function: Callable[..., Any], *, is_method: bool = False, is_task: bool = False) -> None:
        self._function = function
        self._arguments: list[_Argument] = []
        fields: dict[str, Any] = {"id": (RecordId, Field(description="The record's id."))} if is_method else {}
        for parameter in _parameters(function, is_method):
            if parameter.annotation is Parameter.empty and not is_task:
                if parameter.default is not Parameter.empty:
                    continue
                if not is_method:
                    raise Invalid(f'its parameter "{parameter.name}" has no annotation. Write Any for any JSON value')
            if is_method and parameter.name == "id":
                raise Invalid('its parameter "id" has the name of the setting for the record')
            annotation = Any if parameter.annotation is Parameter.empty else self._resolved(parameter)
            if annotation is Context:
                self._arguments.append(_Argument(parameter.name, None))
                continue
            # Under another name, as a parameter may be called `json`, `copy` or `_x`, and a pydantic field may not.
            attribute, models = f"argument_{len(fields)}", list[Any]()
            fields[attribute] = _field(parameter, _for_form(annotation, models), models)
            self._arguments.append(_Argument(parameter.name, attribute, next(iter(models), None)))
        self.settings: type[BaseModel] = create_model("Settings", __config__=_CONFIG, **fields)

    @property
    def models(self) -> list[Any]:
        return [each.model for each in self._arguments if each.model]

    def arguments(self, ctx: Context, settings: BaseModel) -> dict[str, object]:
        reach, found = Reach(ctx.owner, ctx.organization), dict[str, object]()
        for each in self._arguments:
            value = getattr(settings, each.attribute) if each.attribute else ctx
            found[each.name] = _instances(reach, each.model, value) if each.model and value is not None else value
        return found

    def result_shape(self) -> Shape:
        with suppress(Exception):  # a name that is imported only for the type checker
            return _shape(_hint(self._function, inspect.signature(self._function).return_annotation))
        return None

    def _resolved(self, parameter: Parameter) -> Any:
        try:
            return _hint(self._function, parameter.annotation)
        except Exception as error:
            raise Invalid(
                f'the annotation of "{parameter.name}" cannot be read at run time. {explained(error)}'
            ) from None


def source_for(model: Any) -> ModelSource | None:
    """Where an argument of this model comes from. None for users, who are found among the members."""
    if issubclass(model, get_user_model()):
        return None
    if not (source := exposed(model)):
        raise Invalid(f"It takes a {label_of(model)}, which is not exposed.")
    return source


def _parameters(function: Callable[..., Any], is_method: bool) -> Iterator[Parameter]:
    kinds = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    if any(is_kind(each) for is_kind in kinds for each in (function, inspect.unwrap(function))):
        raise Invalid("it is async or a generator, and has to be a plain function")
    parameters = list(inspect.signature(function).parameters.values())
    if parameters and parameters[0].kind is Parameter.VAR_POSITIONAL:
        raise Invalid("it names no parameter. If it has a decorator, that needs functools.wraps")
    for parameter in parameters[is_method:]:
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            raise Invalid(f'its parameter "{parameter.name}" cannot be passed by name')
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            yield parameter


def _hint(function: Callable[..., Any], annotation: object) -> Any:
    """One annotation by itself, so that another which names an unknown type does no harm."""
    holder: Any = types.SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}), include_extras=True)["it"]


def _is_model(annotation: object) -> bool:
    return isinstance(annotation, type) and not get_origin(annotation) and issubclass(annotation, Model)


def _for_form(annotation: Any, models: list[Any]) -> Any:
    """The annotation with ids in place of models, which are added to `models`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if _is_model(annotation):
        models.append(annotation)
        return RecordId
    if origin is Annotated:
        return Annotated[_for_form(parts[0], models), *parts[1:]]
    if origin in _UNIONS and len(parts) == 2 and types.NoneType in parts:
        return _for_form(next(each for each in parts if each is not types.NoneType), models) | None
    if origin is list and parts and _is_model(parts[0]):
        return Annotated[list[_for_form(parts[0], models)], Field(max_length=MOST_RECORDS)]  # type: ignore[misc]
    return _STRICTER.get(annotation, annotation) if isinstance(annotation, type) else annotation


def _field(parameter: Parameter, annotation: Any, models: list[Any]) -> tuple[Any, Any]:
    default, before = parameter.default, list[object]()
    if models and issubclass(models[0], get_user_model()):
        before = [Picker("user")]
    elif models:
        before = [Field(description=f"By id, from {label_of(models[0])}.")]
    inner, *own = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    if isinstance(default, FieldInfo):
        own, default = [*own, default], Parameter.empty
    elif isinstance(default, str | list | dict) and has_reference(default):  # the function's own text, and no reference
        own, default = [*own, Field(default_factory=lambda: parameter.default)], Parameter.empty
    annotated = Annotated[inner, *before, *own, Field(alias=parameter.name)]  # type: ignore[valid-type]
    field: tuple[Any, Any] = annotated, ... if default is Parameter.empty else default
    try:
        create_model("Settings", __config__=_CONFIG, it=field).model_json_schema()
    except (PydanticUserError, TypeError):
        kind = inspect.formatannotation(parameter.annotation)
        advice = "Take JSON types, a pydantic model, a Django model or a list of one"
        raise Invalid(f'no form can give its parameter "{parameter.name}" a {kind}. {advice}') from None
    return field


def _instances(reach: Reach, model: Any, given: Json) -> object:
    ids = given if isinstance(given, list) else [given]
    if source := source_for(model):
        with as_invalid():
            rows = model._base_manager.filter(pk__in=source.rows(reach, "view").filter(pk__in=ids).values("pk"))
            by_id = {as_json(each.pk): each for each in rows}
            found = [by_id.get(as_json(model._meta.pk.to_python(id))) for id in ids]
        for id, instance in zip(ids, found, strict=True):
            if instance is None:
                raise source.missing(reach, "view", id)
    else:
        found = [find_member(reach.organization, id) for id in ids]
    return found if isinstance(given, list) else found[0]


def _shape(annotation: Any, depth: int = 0) -> Shape:
    origin, parts = get_origin(annotation), [each for each in get_args(annotation) if each is not types.NoneType]
    if depth > 4:
        return None
    if origin is Annotated or (origin in _UNIONS and len(parts) == 1):
        return _shape(parts[0], depth)
    if origin in (list, set, QuerySet) and parts:
        return ListOf(_shape(parts[0], depth + 1))
    if _is_model(annotation):
        stored = stored_shape(label_of(annotation), "A returned record")
        return Object(stored.name, {"id": None, **stored.fields}, stored.absent) if isinstance(stored, Object) else None
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if annotation.model_config.get("extra") == "allow" or annotation.__pydantic_root_model__:
            return None
        hints = {name: info.annotation for name, info in annotation.model_fields.items()}
        hints |= dict.fromkeys(annotation.model_computed_fields)
    elif is_dataclass(annotation) or is_typeddict(annotation):
        hints = get_type_hints(annotation)
    else:
        return None
    return Object("The result", {name: _shape(each, depth + 1) for name, each in hints.items()})
