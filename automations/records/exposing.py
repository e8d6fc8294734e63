"""`automations.expose`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Prefetch

from automations.errors import Invalid, suggestion
from automations.records.actions import method_offer
from automations.records.fields import Compute, ExposedFields, sort_fields
from automations.records.model_source import ModelSource, Narrow, Write
from automations.records.sources import SOURCES

_PASSWORDS = {"password", "get_session_auth_hash", "get_session_auth_fallback_hash"}


def expose(
    model: Any,
    *,
    fields: Sequence[str | Compute],
    writable: Sequence[str] = (),
    operations: Sequence[Write | Literal["read"]] | None = None,
    actions: Sequence[str] | Mapping[str, Literal["database", "external"]] = (),
    prefetch: Sequence[Any] = (),
    organization: str | None = None,
    visible: Narrow | None = None,
    changeable: Narrow | None = None,
) -> None:
    """Let flows react to a model and read these `fields`, and write those in `writable`.

    A field is the name of a column, a relation, a property or a method, or is a function of the row. `prefetch`
    loads what the computed ones use. `operations` are by default "create" and "update", if anything is writable.
    `actions` are methods that become nodes, each with its effect or else "external".

    `organization` is the path from a row to its organization. `visible(user, rows)` narrows a queryset
    to what a flow's owner may see, and `changeable` further, to what they may change.
    """
    name = model._meta.label_lower
    try:
        if name in SOURCES or model._meta.proxy:
            raise Invalid("expose each model once, and not through a proxy")
        if any(isinstance(each, str) for each in (fields, writable, operations, actions, prefetch)):
            raise Invalid("fields, writable, operations, actions and prefetch are lists, and one of them is text")
        found = sort_fields(model, fields)
        _check_writable(model, found, writable)
        writes = _writes(operations, writable)
        if issubclass(model, AbstractBaseUser) and (_PASSWORDS & found.names() or writable or writes or actions):
            raise Invalid("flows never read a password, and change users only through the user nodes")
        for lookup in prefetch:
            _check_prefetch(model, lookup)
        source = ModelSource(
            name=name,
            model=model,
            fields=tuple(found.stored),
            writable=tuple(writable),
            organization=organization,
            visible=visible,
            changeable=changeable,
            operations=writes,
            relations=found.relations,
            computed=found.computed,
            prefetch=tuple(prefetch),
        )
        effects: Mapping[str, Any] = actions if isinstance(actions, Mapping) else dict.fromkeys(actions, "external")
        offers = [method_offer(source, method, effect) for method, effect in effects.items()]
    except Invalid as error:
        raise improperly_configured(f"Cannot expose {name}", error) from None
    if organization:
        model._base_manager.values(organization)  # raises if the path leads nowhere
    SOURCES[name] = source
    for offer in offers:
        offer.register()


def improperly_configured(start: str, end: Invalid) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"{start}: {end}{'' if str(end).endswith(('.', '?')) else '.'}")


def _check_writable(model: Any, found: ExposedFields, writable: Sequence[str]) -> None:
    if unknown := set(writable) - {field.name for field in model._meta.concrete_fields}:
        raise Invalid(f"it has no column for {', '.join(sorted(unknown))}, and only a column can be writable")
    if hidden := set(writable) - set(found.stored):
        raise Invalid(f"{', '.join(sorted(hidden))} must be in `fields` to be writable")
    if model._meta.pk.name in writable:
        raise Invalid("the primary key cannot be writable")


def _writes(operations: Sequence[str] | None, writable: Sequence[str]) -> tuple[Write, ...]:
    if operations is None:
        return ("create", "update") if writable else ()
    known = ("read", *get_args(Write))
    for each in operations:
        if each not in known:
            raise Invalid(f"operations are {', '.join(known)}, and not {each!r}.{suggestion(str(each), known)}")
    if "update" in operations and not writable:
        raise Invalid('"update" needs a field in `writable`')
    return tuple(each for each in get_args(Write) if each in operations)


def _check_prefetch(model: Any, lookup: Any) -> None:
    path = lookup.prefetch_through if isinstance(lookup, Prefetch) else str(lookup)
    if not hasattr(model, first := path.partition("__")[0]):
        raise Invalid(f'it has no relation "{first}" to prefetch.{suggestion(first, dir(model))}')
