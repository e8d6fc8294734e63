"""Nodes that call a project's own code: a function, a Celery task, or a method of an exposed model."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, get_args

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, ValidationError
from django.db.models import Model
from pydantic import BaseModel

from automations.access import rules
from automations.engine.context import Context
from automations.errors import Denied, FailedAfterEffect, Invalid, NotFound, suggestion
from automations.graph.registry import NODE_TYPES, Effect, node
from automations.graph.shapes import SHAPES, Shape
from automations.records import databases
from automations.records.fields import label_of
from automations.records.model_source import ModelSource, permission_to
from automations.records.results import result_of
from automations.records.shapes import stored_shape
from automations.records.signatures import Signature, source_for
from automations.records.sources import Reach


class Returned(BaseModel):
    result: Any


class Acted(BaseModel):
    id: Any
    record: dict[str, Any] | None
    result: Any


@dataclass(frozen=True)
class Offer:
    """Raises Invalid, with the end of a sentence, if it cannot be a node."""

    name: str
    description: str
    function: Callable[..., object]
    signature: Signature
    effect: Effect
    permission: str | None
    repeatable: bool = False
    source: ModelSource | None = None  # for a method, that of its model

    def __post_init__(self) -> None:
        if self.effect not in get_args(Effect):
            raise Invalid(f"effect is one of {', '.join(get_args(Effect))}, not {self.effect!r}")
        if self.name in NODE_TYPES:
            raise Invalid(f"there is already a node type {self.name}")

    def register(self) -> None:
        def execute(ctx: Context, settings: BaseModel) -> BaseModel:
            with databases.on_primary():
                if self.effect == "database":
                    return databases.write(ctx, self._models, lambda: self._call(ctx, settings))
                return self._call(ctx, settings)

        execute.__doc__ = self.description
        execute.__annotations__ |= {"settings": self.signature.settings, "return": Acted if self.source else Returned}
        is_database = self.effect == "database"
        node(
            self.name,
            effect=self.effect,
            permission=self.permission,
            passes="record" if self.source else "result",
            once=self._is_changing_call,
            variant=(lambda kind, _: databases.for_writing(kind, self._models, once=True)) if is_database else None,
        )(execute)
        ACTIONS[self.name], SHAPES[self.name] = self, lambda _: self._shapes()

    def require(self, reach: Reach) -> None:
        """All but `permission`, which the engine checks."""
        if not (self.permission or rules.may_grant_rights(reach.user)):
            raise Denied(f"{self.name} is offered without a permission, so only a superuser's flows may use it.")
        if self.source:
            self.source._require_organization(reach)
        for source in filter(None, map(source_for, self.signature.models)):
            source.require(reach, "view")

    @property
    def _is_changing_call(self) -> bool:
        return self.effect == "external" and not self.repeatable

    @property
    def _models(self) -> list[Any]:
        return [*([self.source.model] if self.source else ()), *self.signature.models]

    def _shapes(self) -> dict[str, Shape]:
        record = {"record": stored_shape(self.source.name)} if self.source else {}
        return {**record, "result": self.signature.result_shape()}

    def _call(self, ctx: Context, settings: Any) -> BaseModel:
        self.require(reach := Reach(ctx.owner, ctx.organization))
        rows = [self.source.to_change(reach, settings.id, lock=self.effect == "database")] if self.source else []
        pk = rows[0].pk if rows else None  # the method may delete the row
        arguments = self.signature.arguments(ctx, settings)
        for given in (*rows, *arguments.values()):
            for row in given if isinstance(given, list) else [given]:
                if isinstance(row, Model):
                    ctx.note_record(label_of(row.__class__), row.pk)
        ctx.changes = self._is_changing_call
        with _refusals(may_have_effect=ctx.changes):
            returned = self.function(*rows, **arguments)
        try:
            result = result_of(reach, returned, ctx.note_listed)
        except Invalid as error:  # no refusal, as the call has been made
            raise (FailedAfterEffect(str(error)) if self._is_changing_call else error) from None
        if not self.source:
            return Returned(result=result)
        id, record = self.source.stored(reach, pk) or (settings.id, None)
        return Acted(id=id, record=record, result=result)


ACTIONS: dict[str, Offer] = {}


def method_offer(source: ModelSource, name: str, effect: Effect) -> Offer:
    method = inspect.getattr_static(source.model, name, None) if isinstance(name, str) else None
    if not inspect.isfunction(method):
        methods = (each for each, _ in inspect.getmembers_static(source.model, inspect.isfunction))
        raise Invalid(f"it has no method {name!r} that takes a row.{suggestion(str(name), methods)}")
    if effect not in ("database", "external"):
        raise Invalid(f'the effect of {name} is "database" or "external", not {effect!r}')
    try:
        signature = Signature(method, is_method=True)
    except Invalid as error:
        raise Invalid(f"{name} cannot be an action, as {error}") from None
    description = inspect.getdoc(method) or f"Call {name} on a {source.model._meta.verbose_name}."
    permission = permission_to(source.model, "change")
    return Offer(f"{source.name}.{name}", description, method, signature, effect, permission, source=source)


def unexposed_arguments() -> Iterator[str]:
    for offer in ACTIONS.values():
        for model in offer.signature.models:
            try:
                source_for(model)
            except Invalid as error:
                yield f"The action {offer.name} cannot be called. {error}"


@contextmanager
def _refusals(*, may_have_effect: bool) -> Iterator[None]:
    """Django's ways of saying no are refusals here too, which no retry would change."""
    try:
        yield
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    except PermissionDenied as error:
        raise Denied(str(error) or "Permission denied.") from None
    except ObjectDoesNotExist as error:
        if may_have_effect:  # nobody raises it to refuse, so it may come after the effect
            raise
        raise NotFound(str(error)) from None
