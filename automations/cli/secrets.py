"""The `secret` commands."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from automations.access import encryption, secrets
from automations.cli.options import AsJson, AsUser, InOrganization, KeepOld, read_file, user_and_organization
from automations.cli.output import print_done, print_rows
from automations.runs.clock import hours_from_now


def set_secret(
    name: str,
    hosts: Annotated[list[str] | None, typer.Option("--host", help="Where it may be sent. Repeat for more.")] = None,
    roles: Annotated[list[str] | None, typer.Option("--role", help="Limit it to this role. Repeat for more.")] = None,
    signing: Annotated[
        bool | None, typer.Option("--signing/--no-signing", help="Whether crypto.hmac may sign with it.")
    ] = None,
    keep_old: KeepOld = 0,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Store a secret. Its value is asked for, or read from standard input, so that no shell history keeps it."""
    if sys.stdin.isatty():
        value = typer.prompt("Value", hide_input=True, err=True)
    else:
        value = read_file("-").decode("utf-8-sig", errors="surrogateescape").rstrip("\r\n")
    user, organization = user_and_organization(as_user, org)
    until = hours_from_now(keep_old)
    stored = secrets.set_secret(
        user, organization, name, value, hosts=hosts, roles=roles, signing=signing, keep_old_until=until
    )
    summary = secrets.summary(stored)
    uses = f"be sent to {', '.join(summary['hosts']) or 'no host'}" + ", and flows may sign with it" * stored.signing
    print_done(summary, f"{name} is stored. It may {uses}.", as_json)


def list_secrets(as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List the secrets' names and limits. Nothing shows a value."""
    print_rows([secrets.summary(each) for each in secrets.list_secrets(*user_and_organization(as_user, org))], as_json)


def delete(name: str, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Delete a secret."""
    secrets.delete_secret(*user_and_organization(as_user, org), name)
    print_done({"name": name}, f"{name} is deleted.", as_json)


def rotate_keys(as_json: AsJson = False) -> None:
    """Encrypt everything again with the first of AUTOMATIONS_ENCRYPTION_KEYS."""
    count = encryption.rotate_keys()
    print_done({"encrypted": count}, f"{count} values now use the first key.", as_json)


COMMANDS: dict[str, Callable[..., None]] = {
    "set": set_secret,
    "list": list_secrets,
    "delete": delete,
    "rotate-keys": rotate_keys,
}
