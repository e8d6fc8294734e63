"""The database triggers that hear writes."""

from typing import Annotated

import typer
from django.db import DEFAULT_DB_ALIAS, connections

from automations.cli.options import AsJson
from automations.cli.output import print_json
from automations.errors import Conflict, NotFound
from automations.records.outbox import installing
from automations.records.outbox.databases import database, is_supported


def remove_triggers(
    alias: Annotated[str, typer.Option("--database", help="Its name in DATABASES.")] = DEFAULT_DB_ALIAS,
    force: Annotated[bool, typer.Option(help="Also drop the writes that have not started their runs yet.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take our triggers and their outbox out of the database. `migrate` puts them back."""
    if alias not in connections or not is_supported(alias):
        raise NotFound(f'There is no PostgreSQL or SQLite database "{alias}".')
    if (waiting := database(alias).count_entries()) and not force:
        raise Conflict(f"{waiting:,} writes have not started their runs yet. Let a worker finish, or pass --force.")
    installing.remove_all(alias)
    if as_json:
        print_json({"database": alias, "dropped": waiting})
    else:
        typer.echo(f'Removed the triggers from "{alias}". No write starts a run until `migrate` puts them back.')
