"""Rows that belong to an organization: finding, locking and saving them."""

from typing import Any, TypeAlias, TypeVar

from django.conf import settings
from django.db import IntegrityError, models, transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils.translation import gettext_lazy as _

import automations
from automations import permissions, sources

# Both models are swappable, so nothing more can be said of them.
User: TypeAlias = Any
Organization: TypeAlias = Any
Row = TypeVar("Row", bound="Owned")

ORGANIZATION: str = getattr(settings, "AUTOMATIONS_ORGANIZATION_MODEL")  # noqa: B009  (unknown to the stubs)


class Owned(models.Model):
    id = models.BigAutoField(primary_key=True)
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))

    class Meta:
        abstract = True


def within(user: User, permission: str, only: Organization | None) -> list[Organization]:
    """Where the user holds a permission. A run passes `only`, as it stays in its flow's organization."""
    if only is None:
        return permissions.where(user, permission)
    return [only] if permissions.allowed(user, permission, only) else []


def find(rows: QuerySet[Row], key: int | str) -> Row:
    """By id, or by name if the key is text."""
    lookup = "name" if isinstance(key, str) else "pk"
    found = None if "\0" in str(key) else rows.filter(**{lookup: key}).first()
    if found is None:
        raise automations.NotFound(f'There is no {rows.model._meta.model_name} "{str(key)[:100]}".')
    return found


def lock(row: Any) -> None:
    """Read the row afresh, and keep other writers from it until the transaction ends."""
    try:
        row.refresh_from_db(from_queryset=type(row)._base_manager.select_for_update(no_key=True))
    except row.DoesNotExist:
        raise automations.NotFound(f"The {row._meta.model_name} has just been deleted.") from None


def save(row: Owned, **values: object) -> bool:
    """Whether the row is new, or any of these values is."""
    if row.pk and all(getattr(row, name) == value for name, value in values.items()):
        return False
    for name, value in values.items():
        setattr(row, name, value)
    sources.clean(row)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise automations.Conflict(f"Someone else has just made that {row._meta.model_name}.") from None
    return True


def unique_name(within: str, name: str) -> models.UniqueConstraint:
    return models.UniqueConstraint(fields=[within, "name"], name=name, violation_error_message="That name is taken.")


def counted(rows: QuerySet[Any]) -> str:
    count = rows.count()
    return f"{count:,} {rows.model._meta.model_name}{pluralize(count)}"


def refuse_loss(rows: QuerySet[Any], holder: Owned, *, discard: bool) -> None:
    if not discard and rows.exists():
        raise automations.Conflict(f'"{holder}" is in use by {counted(rows)}. Set "discard" to delete it even so.')
