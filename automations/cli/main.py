"""The command tree, and what an error does to the exit code."""

from collections.abc import Sequence

import typer

from automations.cli import flows, runs, tokens
from automations.cli.output import report_error
from automations.errors import Denied, Error, NotFound

_EXIT_CODES = {NotFound: 2, Denied: 4}


def _group(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


app = _group("Durable workflow automation for Django.")
app.command("run")(runs.run)
app.command("validate")(flows.validate)
app.command("import")(flows.import_file)
app.command("export")(flows.export)

app.add_typer(flow_group := _group("Look after flows."), name="flow")
flow_group.command("list")(flows.list_flows)
flow_group.command("rotate-secret")(flows.rotate_secret)

app.add_typer(runs_group := _group("Read runs."), name="runs")
runs_group.command("list")(runs.list_runs)
runs_group.command("show")(runs.show)

app.add_typer(token_group := _group("Tokens for the REST API."), name="token")
token_group.command("create")(tokens.create)


def main(arguments: Sequence[str], program: str = "automations") -> None:
    try:
        app(list(arguments), prog_name=program)
    except Error as error:
        report_error(error, as_json="--json" in arguments)
        raise SystemExit(_EXIT_CODES.get(type(error), 3)) from None
