"""Roles. Nobody makes, changes or gives one that has a right that they do not hold."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from django.contrib.auth.models import Permission
from django.db import transaction
from django.db.models import QuerySet

from automations import values
from automations.access import audit, rules, secrets
from automations.access.backends import AnyOrganization, RoleBackend, User, backend
from automations.errors import Conflict, Denied, Invalid, NotFound, suggestion
from automations.models import Approver, Role, Secret
from automations.models.cleaning import clean


@transaction.atomic
def save_role(user: User, role: Role, name: str, permissions: Iterable[Permission]) -> None:
    require_manager(user, role.organization)
    is_new = role.pk is None
    if not is_new:
        require_rights_of(role, user)
        if name != role.name:
            _require_unnamed(role)
    role.name, permissions = name, list(permissions)
    clean(role)
    # Before saving, or a holder of this very role would pass on the rights that it has just been given.
    _require_rights(user, role, map(_full_name, permissions))
    role.save()
    role.permissions.set(permissions)
    held = list(role.permissions.values_list("codename", flat=True))
    audit.note(user, role.organization_id, "role.created" if is_new else "role.changed", name, permissions=held)


@transaction.atomic
def delete_role(user: User, role: Role) -> None:
    require_manager(user, role.organization)
    require_rights_of(role, user)
    _require_unnamed(role)
    role.delete()
    audit.note(user, role.organization_id, "role.deleted", role.name)


def set_by_name(user: User, organization: AnyOrganization, name: str, permissions: Collection[str]) -> Role:
    require_manager(user, organization)
    known = {_full_name(each): each for each in Permission.objects.select_related("content_type")}
    if unknown := [each for each in permissions if each not in known]:
        raise Invalid(f"There is no permission {values.describe(unknown[0])}.{suggestion(unknown[0], known)}")
    role = Role(organization=organization)
    with suppress(NotFound):
        role = find_role(organization, name)
    save_role(user, role, name, [known[each] for each in permissions])
    return role


def delete_by_name(user: User, organization: AnyOrganization, name: str) -> None:
    require_manager(user, organization)
    delete_role(user, find_role(organization, name))


def find_role(organization: AnyOrganization, name: str) -> Role:
    if "\0" in name or not (role := Role.objects.filter(organization=organization, name=name).first()):
        raise NotFound(f'{organization} has no role "{name}".')
    return role


def list_roles(user: User, organization: AnyOrganization) -> QuerySet[Role]:
    require_reader(user, organization)
    return Role.objects.filter(organization=organization).prefetch_related("permissions__content_type").order_by("name")


def summary(role: Role) -> dict[str, object]:
    return {"name": role.name, "permissions": [_full_name(each) for each in role.permissions.all()]}


def _full_name(permission: Permission) -> str:
    return f"{permission.content_type.app_label}.{permission.codename}"


def names_in(organizations: Collection[AnyOrganization]) -> list[str]:
    return sorted(Role.objects.filter(organization__in=organizations).values_list("name", flat=True).distinct())


def require_rights_of(role: Role, user: User) -> None:
    _require_rights(user, role, permission_names(role.permissions.all()))


def _require_unnamed(role: Role) -> None:
    """Secrets and approvals know a role by its name, which must neither lapse nor pass to another."""
    for secret in limited_secrets(role.organization):
        if role.name in values.decode(secret.roles):
            raise Conflict(f'The secret "{secret}" is limited to the role "{role}". Change that first.')
    asked = Approver.objects.filter(role=role.name, review__organization=role.organization)
    if asked.filter(review__approvals__status="pending").exists():
        raise Conflict(f'Approvals are waiting for the role "{role}".')


def _require_rights(user: User, role: Role, permissions: Iterable[str]) -> None:
    for name in permissions:
        if not rules.allowed(user, name, role.organization):
            raise Denied(f'The role "{role}" has the permission {name}, which {user} lacks.')
    for secret in limited_secrets(role.organization):
        if role.name in values.decode(secret.roles) and not secrets.may_use(user, role.organization, secret):
            raise Denied(f'The role "{role}" opens the secret "{secret}", which {user} may not use.')


def permission_names(permissions: QuerySet[Permission]) -> list[str]:
    return [".".join(parts) for parts in permissions.values_list("content_type__app_label", "codename")]


def limited_secrets(organization: AnyOrganization) -> QuerySet[Secret]:
    return Secret.objects.filter(organization=organization).exclude(roles="[]")


def require_reader(user: User, organization: AnyOrganization) -> None:
    if not rules.allowed(user, rules.CHANGE_MEMBERS, organization):
        rules.require(user, rules.VIEW_MEMBERS, organization)


def require_manager(user: User, organization: AnyOrganization) -> None:
    require_ours()
    rules.require(user, rules.CHANGE_MEMBERS, organization)


def are_ours() -> bool:
    return isinstance(backend(), RoleBackend)


def require_ours() -> None:
    if not are_ours():
        raise Invalid("This project keeps members and roles itself, through its access backend.")
