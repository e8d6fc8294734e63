"""Who sees and changes which records. Roles narrow what permissions allow, except for those who define models."""

from typing import Literal

from django.db.models import Q, QuerySet

import automations
from automations import permissions
from automations_site.modules.data.models import Field, Guarded, Model, Record
from automations_site.modules.rows import Organization, User, within

VIEW, ADD, CHANGE, DELETE = (f"data.{action}_record" for action in ("view", "add", "change", "delete"))
DEFINE = "data.change_model"

Access = dict[str, Literal["read", "write"]]


def models(user: User, only: Organization | None = None) -> QuerySet[Model]:
    return Model.objects.filter(_readable(user, only, "access")).prefetch_related("fields")


def fields(user: User) -> QuerySet[Field]:
    return Field.objects.filter(_readable(user, None, "model__access"))


def records(user: User, only: Organization | None = None) -> QuerySet[Record]:
    return Record.objects.filter(_readable(user, only, "model__access", "access")).prefetch_related("model__fields")


def require_write(user: User, permission: str, *rows: Guarded) -> None:
    permissions.require(user, permission, rows[0].organization)
    for row in rows:
        if not role_writes(user, row):
            raise automations.Denied(f'{user} has no role that may write to "{row}".')


def role_writes(user: User, row: Guarded) -> bool:
    if not row.access or permissions.allowed(user, DEFINE, row.organization):
        return True
    return any(row.access.get(role) == "write" for role in permissions.backend().role_names(user, row.organization))


def _readable(user: User, only: Organization | None, *paths: str) -> Q:
    reading, defining = within(user, VIEW, only), within(user, DEFINE, only)
    found = Q(organization__in=defining)
    for organization in set(reading) - set(defining):
        here = Q(organization=organization)
        roles = [name for name in permissions.backend().role_names(user, organization) if '"' not in name]
        for path in paths:
            here &= Q(**{path: {}}) | (Q(**{f"{path}__has_any_keys": roles}) if roles else Q())
        found |= here
    return found
