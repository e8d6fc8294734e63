"""Roles. Nobody makes, changes or gives one that has a right that they do not hold."""

from collections.abc import Collection, Iterable

from django.contrib.auth.models import Permission
from django.db import transaction
from django.db.models import QuerySet

from automations import values
from automations.access import audit, rules, secrets
from automations.access.backends import AnyOrganization, RoleBackend, User, backend
from automations.errors import Denied, Invalid
from automations.models import Role, Secret
from automations.models.cleaning import clean


@transaction.atomic
def save_role(user: User, role: Role, name: str, permissions: Iterable[Permission]) -> None:
    require_manager(user, role.organization)
    if not (is_new := role.pk is None):
        require_rights_of(role, user)
    role.name = name
    clean(role)
    role.save()
    role.permissions.set(permissions)
    require_rights_of(role, user)
    held = list(role.permissions.values_list("codename", flat=True))
    audit.note(user, role.organization_id, "role.created" if is_new else "role.changed", name, permissions=held)


@transaction.atomic
def delete_role(user: User, role: Role) -> None:
    require_manager(user, role.organization)
    require_rights_of(role, user)
    role.delete()
    audit.note(user, role.organization_id, "role.deleted", role.name)


def names_in(organizations: Collection[AnyOrganization]) -> list[str]:
    return sorted(Role.objects.filter(organization__in=organizations).values_list("name", flat=True).distinct())


def require_rights_of(role: Role, user: User) -> None:
    for name in permission_names(role.permissions.all()):
        if not rules.allowed(user, name, role.organization):
            raise Denied(f'The role "{role}" has the permission {name}, which {user} lacks.')
    for secret in limited_secrets(role.organization):
        if role.name in values.decode(secret.roles) and not secrets.may_use(user, role.organization, secret):
            raise Denied(f'The role "{role}" opens the secret "{secret}", which {user} may not use.')


def permission_names(permissions: QuerySet[Permission]) -> list[str]:
    return [".".join(parts) for parts in permissions.values_list("content_type__app_label", "codename")]


def limited_secrets(organization: AnyOrganization) -> QuerySet[Secret]:
    return Secret.objects.filter(organization=organization).exclude(roles="[]")


def require_manager(user: User, organization: AnyOrganization) -> None:
    require_ours()
    rules.require(user, rules.CHANGE_MEMBERS, organization)


def are_ours() -> bool:
    return isinstance(backend(), RoleBackend)


def require_ours() -> None:
    if not are_ours():
        raise Invalid("This project keeps members and roles itself, through its access backend.")
