"""Who belongs where, with which permissions. A project with tenants of its own swaps this part."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, TypeAlias

from django.db.models import Q, QuerySet
from django.utils.module_loading import import_string

from automations.conf import config
from automations.models import Membership, Organization, Role

# Both models are swappable, so nothing more can be said of them.
User: TypeAlias = Any
AnyOrganization: TypeAlias = Any


class AccessBackend(ABC):
    @abstractmethod
    def organizations(self, user: User) -> QuerySet[Any]:
        """Those of which the user is a member."""

    @abstractmethod
    def has_permission(self, user: User, permission: str, organization: AnyOrganization) -> bool:
        """Whether this member holds a permission, such as "shop.change_order", there."""

    def default_organization(self) -> AnyOrganization | None:
        """Where a flow goes when no organization is named."""
        return None

    def is_member(self, user: User, organization_id: object) -> bool:
        return self.organizations(user).filter(pk=organization_id).exists()


class RoleBackend(AccessBackend):
    """Members have roles. Everyone is in the default organization, where Django's own permissions count too."""

    def organizations(self, user: User) -> QuerySet[Any]:
        if _is_superuser(user):
            return Organization.objects.all()
        joined = Membership.objects.filter(user=user).values("organization")
        return Organization.objects.filter(Q(pk=Organization.DEFAULT_ID) | Q(pk__in=joined))

    def has_permission(self, user: User, permission: str, organization: AnyOrganization) -> bool:
        if _is_superuser(user) or (organization.pk == Organization.DEFAULT_ID and user.has_perm(permission)):
            return True
        app_label, _, codename = permission.partition(".")
        return Role.objects.filter(
            organization=organization,
            memberships__user=user,
            memberships__organization=organization,
            permissions__content_type__app_label=app_label,
            permissions__codename=codename,
        ).exists()

    def default_organization(self) -> Organization:
        return Organization.objects.get_or_create(pk=Organization.DEFAULT_ID, defaults={"name": "Default"})[0]

    def is_member(self, user: User, organization_id: object) -> bool:
        return organization_id == Organization.DEFAULT_ID or super().is_member(user, organization_id)


def _is_superuser(user: User) -> bool:
    return bool(getattr(user, "is_superuser", False))


def backend() -> AccessBackend:
    return _load(config().access_backend)


@cache
def _load(path: str) -> AccessBackend:
    loaded: AccessBackend = import_string(path)()
    return loaded
