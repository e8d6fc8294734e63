"""The command tree, and what an error does to the exit code."""

import sys
from collections.abc import Callable, Sequence
from io import TextIOWrapper

import typer
from django.db import OperationalError, ProgrammingError

from automations.cli import (
    approvals,
    control,
    doctor,
    events,
    flows,
    mcp,
    members,
    nodes,
    outbox,
    publishing,
    replay,
    runs,
    secrets,
    tokens,
)
from automations.cli.output import print_json, report_error
from automations.errors import Denied, Error, Invalid, NotFound, Unauthenticated
from automations.values import storable

_EXIT_CODES = {NotFound: 2, Denied: 4, Unauthenticated: 4}


def _group(help: str, *, is_root: bool = False) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, add_completion=is_root, pretty_exceptions_enable=False)


app = _group("Durable workflow automation for Django.", is_root=True)
app.command("run")(runs.run)
app.command("validate")(flows.validate)
app.command("import")(flows.import_file)
app.command("export")(flows.export)
app.command("emit")(events.emit)
app.command("signal")(events.signal)
app.command("replay")(replay.replay)
app.command("audit")(members.audit_log)
app.command("schema")(nodes.schema)
app.command("doctor")(doctor.doctor)
app.command("remove-triggers")(outbox.remove_triggers)
app.command("mcp")(mcp.mcp)


def _add_group(name: str, help: str, commands: dict[str, Callable[..., None]]) -> None:
    group = _group(help)
    app.add_typer(group, name=name)
    for command, function in commands.items():
        group.command(command)(function)


_add_group("flow", "Look after flows.", publishing.COMMANDS)
_add_group("runs", "Read and control runs.", {"list": runs.list_runs, "show": runs.show, **control.COMMANDS})
_add_group("approvals", "Decide what flows ask of you.", approvals.COMMANDS)
_add_group("secret", "Store credentials for flows.", secrets.COMMANDS)
_add_group("subscription", "Send events to other systems.", events.SUBSCRIPTION_COMMANDS)
_add_group("org", "Organizations.", {"create": members.create_organization, "list": members.list_organizations})
_add_group("member", "An organization's members and their roles.", members.COMMANDS)
_add_group("role", "An organization's roles.", members.ROLE_COMMANDS)
_add_group("token", "Tokens for the REST API and MCP.", tokens.COMMANDS)
_add_group("nodes", "The node types.", {"list": nodes.list_nodes, "show": nodes.show})


def _run(arguments: Sequence[str], program: str) -> None:
    command = typer.main.get_command(app)
    if " " in program:  # a shell completes for a program of one word only
        command.params = [each for each in command.params if not str(each.name).endswith("_completion")]
    try:
        command(list(arguments), prog_name=program)
    except (OperationalError, ProgrammingError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise Error(f"The database cannot be used: {cause}. `{program} doctor` says how to mend it.") from None


def main(arguments: Sequence[str], program: str = "automations") -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # the locale's encoding may lack a letter of a flow's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if any(storable(each) != each for each in arguments):
            raise Invalid("An argument is not UTF-8 text.")
        _run(arguments, program)
    except SystemExit as end:
        if end.code == 2 and "--json" in arguments:  # the parser exits while it handles its own error
            cause = getattr(end.__context__, "format_message", lambda: "Wrong usage. See --help.")()
            print_json({"error": cause, "code": "usage"})
        raise
    except Error as error:
        report_error(error, as_json="--json" in arguments)
        raise SystemExit(_EXIT_CODES.get(type(error), 3)) from None
