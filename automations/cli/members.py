"""The `org`, `member`, `role` and `audit` commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from automations.access import audit, members, roles
from automations.access.backends import backend
from automations.cli.options import AsJson, AsUser, InOrganization, acting_user, user_and_organization
from automations.cli.output import print_done, print_rows


def create_organization(name: str, as_json: AsJson = False, as_user: AsUser = None) -> None:
    """Make an organization, with the roles admin, builder, approver and viewer."""
    made = members.create_organization(acting_user(as_user), name)
    print_done({"id": made.pk, "name": name}, f'"{name}" has the id {made.pk}.', as_json)


def list_organizations(as_json: AsJson = False, as_user: AsUser = None) -> None:
    """List your organizations."""
    print_rows([members.describe_organization(each) for each in backend().organizations(acting_user(as_user))], as_json)


def add(
    name: str,
    held: Annotated[list[str] | None, typer.Option("--role", help="Repeat for more.")] = None,
    service: Annotated[bool, typer.Option("--service", help="Make a new user, who cannot sign in.")] = False,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Add a user to the organization, or give a member more roles."""
    user, organization = user_and_organization(as_user, org)
    members.add_by_name(user, organization, name, held or (), service=service)
    print_done({"user": name}, f"{name} is a member of {organization}.", as_json)


def remove(
    name: str,
    role: Annotated[str | None, typer.Option(help="Take away only this role.")] = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Remove a member, or one of their roles."""
    user, organization = user_and_organization(as_user, org)
    member = members.find_user(name)
    if role is not None:
        members.set_role(user, organization, member, role, held=False)
    else:
        members.remove_member(user, organization, member)
    print_done({"user": name}, f"{name} is no longer {role or 'a member'} in {organization}.", as_json)


def list_members(as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List the members and their roles."""
    print_rows([members.summary(each) for each in members.list_members(*user_and_organization(as_user, org))], as_json)


def audit_log(
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Show who published, enabled or took over a flow, or changed a secret or a role."""
    user, organization = user_and_organization(as_user, org)
    print_rows([audit.summary(each) for each in audit.entries(user).filter(organization=organization)[:limit]], as_json)


def set_role(
    name: str, permissions: list[str], as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None
) -> None:
    """Make a role, or give it just these permissions, such as automations.view_run."""
    role = roles.set_by_name(*user_and_organization(as_user, org), name, permissions)
    print_done(roles.summary(role), f"{name} is saved.", as_json)


def list_roles(as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List the roles and their permissions."""
    print_rows([roles.summary(each) for each in roles.list_roles(*user_and_organization(as_user, org))], as_json)


def delete_role(name: str, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Delete a role."""
    roles.delete_by_name(*user_and_organization(as_user, org), name)
    print_done({"name": name}, f"{name} is deleted.", as_json)


COMMANDS: dict[str, Callable[..., None]] = {"add": add, "remove": remove, "list": list_members}
ROLE_COMMANDS: dict[str, Callable[..., None]] = {"set": set_role, "list": list_roles, "delete": delete_role}
