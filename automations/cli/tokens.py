from typing import Annotated

import typer

from automations.access.credentials import create_token
from automations.cli.options import AsJson, AsUser, acting_user
from automations.cli.output import print_json, say


def create(
    name: Annotated[str, typer.Option(help="What it is for.")] = "",
    as_json: AsJson = False,
    as_user: AsUser = None,
) -> None:
    """Make a token that acts as you. It is shown only now."""
    token = create_token(acting_user(as_user), name)
    return print_json({"token": token}) if as_json else say(token)
