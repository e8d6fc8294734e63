"""The `token` commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from automations.access import credentials
from automations.access.credentials import MOST_TOKEN_DAYS, TOKEN_DAYS, create_token
from automations.cli.options import AsJson, AsUser, acting_user
from automations.cli.output import print_done, print_rows
from automations.errors import Denied


def create(
    name: Annotated[str, typer.Option(help="What it is for.")] = "",
    days: Annotated[int, typer.Option(min=1, max=MOST_TOKEN_DAYS, help="How long it lasts.")] = TOKEN_DAYS,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change and start nothing.")] = False,
    as_json: AsJson = False,
    as_user: AsUser = None,
) -> None:
    """Make a token that acts as you. It is shown only now."""
    if not (user := acting_user(as_user)).is_active:
        raise Denied(f"{user} is not active, so no token of theirs would be accepted.")
    token = create_token(user, name, days=days, read_only=read_only)
    print_done({"token": token}, token, as_json)


def list_tokens(as_json: AsJson = False, as_user: AsUser = None) -> None:
    """List your tokens. A superuser sees everyone's."""
    print_rows([credentials.summary(each) for each in credentials.tokens(acting_user(as_user))], as_json)


def revoke(id: int, as_json: AsJson = False, as_user: AsUser = None) -> None:
    """Revoke a token."""
    credentials.revoke_token(acting_user(as_user), id)
    print_done({"id": id}, "The token is revoked.", as_json)


COMMANDS: dict[str, Callable[..., None]] = {"create": create, "list": list_tokens, "revoke": revoke}
