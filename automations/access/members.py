"""Organizations, their members and their roles. Nobody grants a right that they do not hold."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db import transaction
from django.db.models import QuerySet

from automations import values
from automations.access import audit, rules, secrets
from automations.access.backends import AnyOrganization, User, backend, roles_of
from automations.access.roles import (
    are_ours,
    find_role,
    limited_secrets,
    permission_names,
    require_manager,
    require_ours,
    require_reader,
    require_rights_of,
)
from automations.errors import Denied, NotFound
from automations.models import Membership, Organization, Removal
from automations.models.cleaning import clean


def create_organization(user: User, name: str) -> Organization:
    return save_organization(user, Organization(), name)


@transaction.atomic
def save_organization(user: User, organization: Organization, name: str) -> Organization:
    require_ours()
    if not rules.may_grant_rights(user):
        raise Denied("Only a superuser creates and renames organizations.")
    action = "created" if organization._state.adding else "renamed"
    organization.name = name
    clean(organization)
    organization.save()
    audit.note(user, organization.pk, f"organization.{action}", name)
    return organization


def add_by_name(user: User, organization: AnyOrganization, name: str, roles: Sequence[str], *, service: bool) -> None:
    if service:
        add_service_user(user, organization, name, roles)
    elif rules.may_grant_rights(user):
        add_member(user, organization, find_user(name), roles)
    else:
        add_member(user, organization, find_managed(user, organization, name), roles)


def find_managed(user: User, organization: AnyOrganization, name: str) -> User:
    """Rights first and members only, so that nobody learns which accounts exist elsewhere."""
    require_manager(user, organization)
    member = find_member(organization, name)
    if member.get_username() != name:  # it was taken for an id
        raise NotFound(f"{organization} has no member {values.describe(name)}.")
    return member


def find_user(name: str) -> User:
    with suppress(ObjectDoesNotExist):
        if "\0" not in name:
            return get_user_model()._default_manager.get_by_natural_key(name)
    raise NotFound(f'There is no user "{name}".')


@transaction.atomic
def add_member(user: User, organization: AnyOrganization, member: User, roles: Sequence[str] = ()) -> None:
    require_manager(user, organization)
    lock_member(member)
    # An account brings its events along, so an organization's own admin cannot just claim a stranger's.
    if not (rules.may_grant_rights(user) or _belongs(member, organization)):
        raise Denied(f"Only a superuser adds an existing account to {organization}.")
    _, is_new = Membership.objects.get_or_create(organization=organization, user=member)
    was_removed = _is_open_to_all(organization) and Removal.objects.filter(user=member).delete()[0]
    if is_new or was_removed:
        audit.note(user, organization.pk, "member.added", member.get_username())
    for role in roles:
        set_role(user, organization, member, role, held=True)


@transaction.atomic
def add_service_user(user: User, organization: AnyOrganization, name: str, roles: Sequence[str] = ()) -> User:
    """A user who cannot sign in, so that flows need not depend on any one person staying."""
    model = get_user_model()
    service = model(**{model.USERNAME_FIELD: name})
    service.set_unusable_password()
    require_manager(user, organization)
    clean(service, only=[model.USERNAME_FIELD])
    service.save()
    Membership.objects.create(organization=organization, user=service, is_service=True)
    audit.note(user, organization.pk, "member.added", name, service=True)
    add_member(user, organization, service, roles)
    return service


@transaction.atomic
def remove_member(user: User, organization: AnyOrganization, member: User) -> None:
    require_manager(user, organization)
    lock_member(member)
    if not _belongs(member, organization):
        raise NotFound(f"{member} is not a member of {organization}.")
    for role in roles_of(member, organization):
        require_rights_of(role, user)
    if _is_open_to_all(organization):
        # Django's own permissions count here as a role does, so the same rule holds for them.
        for name in sorted(_django_permissions(member)):
            if not rules.allowed(user, name, organization):
                raise Denied(f"{member} has the permission {name}, which {user} lacks.")
        Removal.objects.create(user=member)
    Membership.objects.filter(organization=organization, user=member).delete()
    audit.note(user, organization.pk, "member.removed", member.get_username())


@transaction.atomic
def set_role(user: User, organization: AnyOrganization, member: User, name: str, *, held: bool, **details: str) -> None:
    require_manager(user, organization)
    role = find_role(organization, name)
    lock_member(member)
    if not _belongs(member, organization):
        raise NotFound(f"{member} is not a member of {organization}.")
    require_rights_of(role, user)
    membership, _ = Membership.objects.get_or_create(organization=organization, user=member)
    if held:
        membership.roles.add(role)
    else:
        membership.roles.remove(role)
    action = "role.assigned" if held else "role.removed"
    audit.note(user, organization.pk, action, member.get_username(), role=name, **details)


@transaction.atomic
def set_roles(user: User, organization: AnyOrganization, member: User, names: Sequence[str]) -> None:
    require_manager(user, organization)
    held = set(backend().role_names(member, organization))
    # Giving comes first, as users may take from themselves the very role that lets them.
    for name in (*sorted(set(names) - held), *sorted(held - set(names))):
        set_role(user, organization, member, name, held=name not in held)


def list_members(user: User, organization: AnyOrganization) -> QuerySet[Membership]:
    require_reader(user, organization)
    rows = Membership.objects.filter(organization=organization).select_related("user").prefetch_related("roles")
    return rows.order_by("id")


def summary(row: Membership) -> dict[str, object]:
    return {
        "user": row.user.get_username(),
        "service": row.is_service,
        "roles": [role.name for role in row.roles.all()],
    }


def describe(organization: AnyOrganization, member: User) -> dict[str, object]:
    row = Membership.objects.filter(organization=organization, user=member).first()
    return summary(row) if row else {"user": member.get_username(), "service": False, "roles": []}


def describe_organization(organization: AnyOrganization) -> dict[str, object]:
    return {"id": organization.pk, "name": str(organization)}


def member_names(organization: AnyOrganization, most: int) -> list[str]:
    """A project's own backend cannot be asked for them."""
    users = get_user_model()._default_manager.all()
    if _is_open_to_all(organization):
        users = users.exclude(pk__in=Removal.objects.values("user"))
    else:
        users = users.filter(pk__in=Membership.objects.filter(organization=organization).values("user"))
    return [user.get_username() for user in users.order_by("pk")[:most] if user.is_active]


def _is_open_to_all(organization: AnyOrganization) -> bool:
    return are_ours() and organization.pk == backend().default_organization_id


def lock_member(member: User) -> None:
    """Or a role that is given at the moment of a removal would make them a member again."""
    get_user_model()._base_manager.select_for_update(no_key=True).filter(pk=member.pk).values_list("pk").first()


def _belongs(member: User, organization: AnyOrganization) -> bool:
    """A superuser may act in any organization, but that lets no organization reach them."""
    if _is_open_to_all(organization):
        return not Removal.objects.filter(user=member).exists()
    if organization.pk == backend().default_organization_id:
        return backend().is_member(member, organization.pk)
    return backend().own_organizations(member).filter(pk=organization.pk).exists()


def find_member(organization: AnyOrganization, who: int | str) -> User:
    """By user name, else by id. A JSON number is always an id."""
    users = get_user_model()._default_manager
    lookups = [users.model.USERNAME_FIELD, "pk"] if isinstance(who, str) else ["pk"]
    for lookup in lookups:
        with suppress(ObjectDoesNotExist, ValidationError, ValueError):
            if "\0" not in str(who) and _belongs(user := users.get(**{lookup: who}), organization):
                return user
    raise NotFound(f"{organization} has no member {values.describe(who)}.")


def find_ordinary_member(organization: AnyOrganization, who: int | str) -> User:
    member = find_member(organization, who)
    if getattr(member, "is_staff", False) or getattr(member, "is_superuser", False):
        raise Denied("A flow cannot reach staff or superusers.")
    return member


def _as_active(member: User) -> User:
    """An inactive user holds nothing, until someone brings them back."""
    active = copy(member)
    active.is_active = True
    return active


def _django_permissions(member: User) -> set[str]:
    return set(_as_active(member).get_all_permissions()) if hasattr(member, "get_all_permissions") else set()


def require_above(user: User, organization: AnyOrganization, member: User) -> None:
    """For changing an account: whoever sets its email address can take it, with all its rights everywhere."""
    if backend().own_organizations(member).exclude(pk=organization.pk).exists():
        raise Denied(f"{member} also belongs to another organization.")
    active = _as_active(member)
    if (held := _django_permissions(member)) and not user.has_perms(held):
        raise Denied(f"{member} has permissions that {user} lacks.")
    candidates = Permission.objects.all()  # a project's backend can only be asked about one permission at a time
    if are_ours():
        candidates = candidates.filter(pk__in=roles_of(member, organization).values("permissions"))
    for name in permission_names(candidates):
        if rules.allowed(active, name, organization) and not rules.allowed(user, name, organization):
            raise Denied(f"{member} has permissions that {user} lacks.")
    for secret in limited_secrets(organization):
        if secrets.may_use(active, organization, secret) and not secrets.may_use(user, organization, secret):
            raise Denied(f'{member} may use the secret "{secret}", and {user} may not.')
