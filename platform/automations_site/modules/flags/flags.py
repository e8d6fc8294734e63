"""Reading and changing flags."""

from django.db import transaction
from django.db.models import QuerySet

import automations
from automations import permissions
from automations_site.modules.flags.models import Flag
from automations_site.modules.rows import Organization, User, lock, save, within
from automations_site.modules.shapes import Shape

VIEW, CHANGE = "flags.view_flag", "flags.change_flag"
CREATED, UPDATED, DELETED = "feature_flag.created", "feature_flag.updated", "feature_flag.deleted"


class FlagSummary(Shape):
    id: int
    organization: str
    name: str
    description: str
    enabled: bool


def summary(flag: Flag) -> FlagSummary:
    return FlagSummary(
        id=flag.pk,
        organization=str(flag.organization_id),
        name=flag.name,
        description=flag.description,
        enabled=flag.enabled,
    )


def visible(user: User, only: Organization | None = None) -> QuerySet[Flag]:
    return Flag.objects.filter(organization__in=within(user, VIEW, only))


@transaction.atomic
def create(user: User, organization: Organization, **values: object) -> Flag:
    permissions.require(user, CHANGE, organization)
    flag = Flag(organization=organization)
    save(flag, **values)
    _announce(CREATED, user, flag)
    return flag


@transaction.atomic
def update(user: User, flag: Flag, **values: object) -> Flag:
    permissions.require(user, CHANGE, flag.organization)
    lock(flag)
    if save(flag, **values):
        _announce(UPDATED, user, flag)
    return flag


@transaction.atomic
def delete(user: User, flag: Flag) -> None:
    permissions.require(user, CHANGE, flag.organization)
    lock(flag)
    _announce(DELETED, user, flag)
    flag.delete()


def _announce(event: str, user: User, flag: Flag) -> None:
    automations.emit(event, summary(flag), organization=flag.organization, actor=user)
