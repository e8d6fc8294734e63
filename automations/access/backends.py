"""Who belongs where, with which permissions. A project with tenants of its own swaps this part."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, TypeAlias

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.backends import ModelBackend
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.module_loading import import_string

from automations.conf import config
from automations.models import Membership, Organization, Removal, Role

# Both models are swappable, so nothing more can be said of them.
User: TypeAlias = Any
AnyOrganization: TypeAlias = Any

_MANAGES = "automations.change_membership"


class AccessBackend(ABC):
    # Where flows, events and rows belong that name no organization.
    default_organization_id: Any = None

    @abstractmethod
    def organizations(self, user: User) -> QuerySet[Any]:
        """Those of which the user is a member."""

    @abstractmethod
    def has_permission(self, user: User, permission: str, organization: AnyOrganization) -> bool:
        """Whether this member holds a permission, such as "shop.change_order", there."""

    def own_organizations(self, user: User) -> QuerySet[Any]:
        """Those to which the user's events go."""
        return self.organizations(user)

    def role_names(self, user: User, organization: AnyOrganization) -> Collection[str]:
        return ()

    def role_holders(self, name: str, organization: AnyOrganization) -> Iterable[User]:
        """For approvals that are asked of a role."""
        return ()

    def admins(self, organization: AnyOrganization) -> Iterable[User]:
        """Who is told, besides its owner, that a flow cannot work."""
        return self.role_holders("admin", organization)

    def has_any_role(self, user: User, names: Collection[str], organization: AnyOrganization) -> bool:
        """For secrets that are limited to roles."""
        return any(name in names for name in self.role_names(user, organization))

    def default_organization(self) -> AnyOrganization | None:
        if self.default_organization_id is None:
            return None
        return organization_by_id(self.default_organization_id)

    def is_member(self, user: User, organization_id: object) -> bool:
        return self.organizations(user).filter(pk=organization_id).exists()

    def active_members(self, organization_id: object) -> QuerySet[Any] | None:
        """Optional: users who are surely active members, so that workers can check an owner in one query."""
        return None


class RoleBackend(AccessBackend):
    """Members have roles. All but the removed are in the default organization, where Django's permissions count."""

    default_organization_id = Organization.DEFAULT_ID

    def organizations(self, user: User) -> QuerySet[Any]:
        if _is_superuser(user):
            return Organization.objects.all()
        removed = Exists(Removal.objects.filter(user=user))
        default = Organization.objects.filter(~removed, pk=Organization.DEFAULT_ID)
        return default | self.own_organizations(user).exclude(pk=Organization.DEFAULT_ID)

    def members(self, organization_id: object) -> QuerySet[Any]:
        """All who count as members, active or not. Superusers do everywhere."""
        if organization_id == Organization.DEFAULT_ID:
            belongs = ~Q(Exists(Removal.objects.filter(user=OuterRef("pk"))))
        else:
            belongs = Q(Exists(Membership.objects.filter(Q(organization=organization_id), user=OuterRef("pk"))))
        if _users_have("is_superuser"):
            belongs |= Q(is_superuser=True)
        return get_user_model()._default_manager.filter(belongs)

    def own_organizations(self, user: User) -> QuerySet[Any]:
        return Organization.objects.filter(pk__in=Membership.objects.filter(user=user).values("organization"))

    def has_permission(self, user: User, permission: str, organization: AnyOrganization) -> bool:
        if _is_superuser(user) or (organization.pk == Organization.DEFAULT_ID and user.has_perm(permission)):
            return True
        app_label, _, codename = permission.partition(".")
        roles = roles_of(user, organization)
        return roles.filter(permissions__content_type__app_label=app_label, permissions__codename=codename).exists()

    def role_names(self, user: User, organization: AnyOrganization) -> Collection[str]:
        return list(roles_of(user, organization).values_list("name", flat=True))

    def role_holders(self, name: str, organization: AnyOrganization) -> Iterable[User]:
        holding = Membership.objects.filter(roles__name=name, roles__organization=organization)
        return [each.user for each in holding.filter(organization=organization).select_related("user")]

    def admins(self, organization: AnyOrganization) -> Iterable[User]:
        """Those who manage its members. Superusers count in the default organization, and in one that has nobody."""
        manages = Q(permissions__content_type__app_label="automations", permissions__codename="change_membership")
        roles = Role.objects.filter(manages, organization=organization)
        seats = Membership.objects.filter(organization=organization, roles__in=roles)
        members = self.members(organization.pk)
        found = {user for user in members.filter(pk__in=seats.values("user")) if user.is_active}
        if hasattr(members.model, "user_permissions") and (organization.pk == Organization.DEFAULT_ID or not found):
            holders = ModelBackend().with_perm(_MANAGES, is_active=None)  # type: ignore[arg-type]
            found |= {user for user in holders if user.is_active and self.has_permission(user, _MANAGES, organization)}
        return found

    def has_any_role(self, user: User, names: Collection[str], organization: AnyOrganization) -> bool:
        return _is_superuser(user) or super().has_any_role(user, names, organization)

    def default_organization(self) -> Organization:
        return Organization.objects.get_or_create(pk=Organization.DEFAULT_ID, defaults={"name": "Default"})[0]

    def is_member(self, user: User, organization_id: object) -> bool:
        if organization_id == Organization.DEFAULT_ID:  # whose row may not exist yet
            return _is_superuser(user) or not Removal.objects.filter(user=user).exists()
        return super().is_member(user, organization_id)

    def active_members(self, organization_id: object) -> QuerySet[Any] | None:
        # A subclass may have other rules of membership.
        is_known = type(self) is RoleBackend and _users_have("is_active")
        return self.members(organization_id).filter(is_active=True) if is_known else None


def organization_by_id(organization_id: object) -> AnyOrganization:
    return apps.get_model(config().organization_model)._default_manager.get(pk=organization_id)


def roles_of(user: User, organization: AnyOrganization) -> QuerySet[Role]:
    # Both conditions, so that a role of another organization counts for nothing even if it was attached.
    roles = Role.objects.filter(organization=organization)
    return roles.filter(memberships__user=user, memberships__organization=organization).order_by("name")


def _users_have(column: str) -> bool:
    return any(field.name == column for field in get_user_model()._meta.concrete_fields)


def _is_superuser(user: User) -> bool:
    return bool(getattr(user, "is_superuser", False))


def backend() -> AccessBackend:
    return _load(config().access_backend)


@cache
def _load(path: str) -> AccessBackend:
    loaded: AccessBackend = import_string(path)()
    return loaded
