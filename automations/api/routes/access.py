from pydantic import Field

from automations.access import audit, credentials, members, roles, secrets
from automations.access.backends import User, backend
from automations.api import shapes
from automations.api.routing import InOrganization, KeepingOld, Paging, PagingIn, Rows, route
from automations.api.shapes import Page
from automations.runs import clock
from automations.values import Json


@route("GET", "secrets/", Page[shapes.Secret])
def list_secrets(user: User, query: PagingIn) -> Rows:
    """Names and limits. Nothing shows a value."""
    return Rows(secrets.list_secrets(user, query.organization_of(user)), secrets.summary)


class SecretValue(InOrganization, KeepingOld):
    value: str
    hosts: list[str] | None = Field(default=None, description="Where it may be sent. Unchanged if left out.")
    roles: list[str] | None = Field(default=None, description="Whose flows may use it. Unchanged if left out.")
    signing: bool | None = Field(default=None, description="Whether crypto.hmac may use it. Unchanged if left out.")


@route("PUT", "secrets/<str:name>/", shapes.Secret)
def set_secret(user: User, name: str, body: SecretValue) -> Json:
    """Store or replace a secret."""
    until, organization = clock.hours_from_now(body.keep_old_hours), body.organization_of(user)
    stored = secrets.set_secret(
        user,
        organization,
        name,
        body.value,
        hosts=body.hosts,
        roles=body.roles,
        signing=body.signing,
        keep_old_until=until,
    )
    return secrets.summary(stored)


@route("DELETE", "secrets/<str:name>/", shapes.Gone)
def delete_secret(user: User, name: str, query: InOrganization) -> Json:
    """Delete a secret."""
    secrets.delete_secret(user, query.organization_of(user), name)
    return {"deleted": name}


@route("GET", "organizations/", Page[shapes.Organization])
def list_organizations(user: User, query: Paging) -> Rows:
    """Those of which you are a member."""
    return Rows(backend().organizations(user), members.describe_organization)


@route("POST", "organizations/", shapes.Organization, status=201)
def create_organization(user: User, body: shapes.Named) -> Json:
    """Make an organization, with the ready-made roles."""
    return members.describe_organization(members.create_organization(user, body.name))


@route("GET", "members/", Page[shapes.Member])
def list_members(user: User, query: PagingIn) -> Rows:
    """An organization's members and their roles."""
    return Rows(members.list_members(user, query.organization_of(user)), members.summary)


class WithRoles(InOrganization):
    roles: list[str] = []


class NewMember(WithRoles):
    user: str
    service: bool = Field(default=False, description="Make a new user, who cannot sign in.")


@route("POST", "members/", shapes.Member, status=201)
def add_member(user: User, body: NewMember) -> Json:
    """Add a user to an organization."""
    organization = body.organization_of(user)
    members.add_by_name(user, organization, body.user, body.roles, service=body.service)
    return members.describe(organization, members.find_user(body.user))


class NewRoles(InOrganization):
    roles: list[str]


@route("PUT", "members/<str:name>/", shapes.Member)
def set_member_roles(user: User, name: str, body: NewRoles) -> Json:
    """Give a member just these roles."""
    organization = body.organization_of(user)
    member = members.find_managed(user, organization, name)
    members.set_roles(user, organization, member, body.roles)
    return members.describe(organization, member)


@route("DELETE", "members/<str:name>/", shapes.Gone)
def remove_member(user: User, name: str, query: InOrganization) -> Json:
    """Remove a member."""
    organization = query.organization_of(user)
    members.remove_member(user, organization, members.find_managed(user, organization, name))
    return {"deleted": name}


@route("GET", "roles/", Page[shapes.Role])
def list_roles(user: User, query: PagingIn) -> Rows:
    """An organization's roles."""
    return Rows(roles.list_roles(user, query.organization_of(user)), roles.summary)


class Permissions(InOrganization):
    permissions: list[str] = Field(description='Such as "automations.view_run".')


@route("PUT", "roles/<str:name>/", shapes.Role)
def set_role(user: User, name: str, body: Permissions) -> Json:
    """Make a role, or give it just these permissions."""
    return roles.summary(roles.set_by_name(user, body.organization_of(user), name, body.permissions))


@route("DELETE", "roles/<str:name>/", shapes.Gone)
def delete_role(user: User, name: str, query: InOrganization) -> Json:
    """Delete a role."""
    roles.delete_by_name(user, query.organization_of(user), name)
    return {"deleted": name}


@route("GET", "tokens/", Page[shapes.Token])
def list_tokens(user: User, query: Paging) -> Rows:
    """Your tokens. No token makes another, or a stolen one would outlive its revoking."""
    return Rows(credentials.tokens(user), credentials.summary)


@route("DELETE", "tokens/<int:token>/", shapes.Gone)
def revoke_token(user: User, token: int) -> Json:
    """Revoke a token."""
    credentials.revoke_token(user, token)
    return {"deleted": str(token)}


class AuditFilters(PagingIn):
    action: str | None = Field(default=None, pattern=r"^[\w.]+$")


@route("GET", "audit/", Page[shapes.AuditEntry])
def list_audit(user: User, query: AuditFilters) -> Rows:
    """Who did what in an organization."""
    entries = audit.entries(user).filter(organization=query.organization_of(user))
    return Rows(entries.filter(action=query.action) if query.action else entries, audit.summary)
