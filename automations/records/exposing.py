"""`automations.expose`."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ImproperlyConfigured
from django.db.models import BinaryField

from automations.records.model_source import ModelSource, Narrow
from automations.records.sources import SOURCES


def expose(
    model: Any,
    *,
    fields: Sequence[str],
    writable: Sequence[str] = (),
    organization: str | None = None,
    visible: Narrow | None = None,
    changeable: Narrow | None = None,
) -> None:
    """Let flows react to a model and read these `fields`, and write those in `writable`.

    `organization` is the path from a row to its organization. `visible(user, rows)` narrows a queryset
    to what a flow's owner may see, and `changeable` further, to what they may change.
    """
    name = model._meta.label_lower
    columns = {field.name for field in model._meta.concrete_fields}
    is_user = issubclass(model, AbstractBaseUser)
    problem = None
    if name in SOURCES or model._meta.proxy:
        problem = "expose each model once, and not through a proxy"
    elif unknown := {*fields, *writable} - columns:
        problem = f"it has no column for {', '.join(sorted(unknown))}"
    elif hidden := set(writable) - set(fields):
        problem = f"{', '.join(sorted(hidden))} must be in `fields` to be writable"
    elif any(isinstance(model._meta.get_field(each), BinaryField) for each in fields):
        problem = "a binary field has no form in JSON"
    elif model._meta.pk.name in writable:
        problem = "the primary key cannot be writable"
    elif is_user and ("password" in fields or writable):
        problem = "flows never read a password, and change users only through the user nodes"
    if problem:
        raise ImproperlyConfigured(f"Cannot expose {name}: {problem}.")
    if organization:
        model._base_manager.values(organization)  # raises if the path leads nowhere
    SOURCES[name] = ModelSource(name, model, tuple(fields), tuple(writable), organization, visible, changeable)
