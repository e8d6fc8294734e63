"""Options and arguments that several commands share, and what they stand for."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer
from django.contrib.auth import get_user_model
from django.core.exceptions import FieldError, ObjectDoesNotExist

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import MOST_KEEP_OLD_HOURS
from automations.access.members import find_user
from automations.conf import config
from automations.errors import NotFound
from automations.flows.editing import export_flow
from automations.flows.finding import find_flow
from automations.graph.file import read_document
from automations.models import Flow
from automations.values import Json

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
AsUser = Annotated[str | None, typer.Option("--as", metavar="USER", help="Act as this user, not the first superuser.")]
InOrganization = Annotated[str | None, typer.Option("--org", metavar="ID", help="Act in this organization.")]
KeepOld = Annotated[
    float, typer.Option(metavar="HOURS", min=0, max=MOST_KEEP_OLD_HOURS, help="Accept the old one this long too.")
]
OfFlow = Annotated[str | None, typer.Option("--flow", metavar="FLOW", help="Only this flow's.")]
WithStatus = Annotated[str | None, typer.Option(help="Only those with this status.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only those created at or after this ISO time.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only those created before this ISO time.")]
FlowName = Annotated[str, typer.Argument(metavar="FLOW", help="A flow's id or name.")]
FileOrFlow = Annotated[str, typer.Argument(metavar="FILE|FLOW", help="A flow file, or a flow's id or name.")]


def acting_user(name: str | None = None) -> User:
    if name is not None:
        return find_user(name)
    with suppress(ObjectDoesNotExist, FieldError):
        return get_user_model()._default_manager.filter(is_superuser=True, is_active=True).order_by("pk")[:1].get()
    raise NotFound("There is no superuser. Use --as USER.")


def named_flow(user: User, flow: str, organization_id: str | None) -> Flow:
    try:
        return find_flow(user, flow, rules.named_organization(user, organization_id))
    except NotFound:
        if flow.endswith(".json"):
            raise NotFound(f'There is no file or flow "{flow}".') from None
        raise


def organization_to_change(user: User, organization_id: str | None, flow: str | None) -> AnyOrganization | None:
    """A change by filter keeps to one organization. A flow's id says which by itself."""
    with suppress(ValueError):
        UUID(flow or "")
        return rules.named_organization(user, organization_id)
    return rules.choose_organization(user, organization_id)


def is_file(name: str) -> bool:
    # Not pathlib, which raises for a flow's name that is too long to be a file's.
    return name == "-" or (os.path.exists(name) and not os.path.isdir(name))  # noqa: PTH110, PTH112


def read_file(name: str) -> bytes:
    """One byte past the limit at most, which is enough to refuse it. "-" is standard input."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            return file.read(config().max_body_bytes + 1)
    except OSError as error:
        raise NotFound(f"Cannot read {name}: {error.strerror}.") from None


def read_flow_file(name: str) -> Json:
    return read_document(read_file(name), config())


def read_file_or_draft(source: str, as_user: str | None, organization_id: str | None) -> Json:
    if is_file(source):
        return read_flow_file(source)
    return export_flow(named_flow(acting_user(as_user), source, organization_id))


def read_input(given: str) -> Json:
    source = read_file(given[1:]) if given.startswith("@") else given.encode()
    config().check("max_body_bytes", len(source), "The size of the input")
    return values.parse(source, config(), "the input")


def user_and_organization(as_user: str | None, organization_id: str | None) -> tuple[User, AnyOrganization]:
    user = acting_user(as_user)
    return user, rules.choose_organization(user, organization_id)


def user_and_flow(as_user: str | None, flow: str, organization_id: str | None) -> tuple[User, Flow]:
    user = acting_user(as_user)
    return user, named_flow(user, flow, organization_id)
