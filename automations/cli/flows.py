from typing import Annotated

import typer

from automations import values
from automations.access import rules
from automations.cli import options
from automations.cli.options import AsJson, AsUser, FileOrFlow, FlowName, InOrganization
from automations.cli.output import print_issues, print_json, print_utf8, say
from automations.conf import config
from automations.flows import editing, finding, webhooks
from automations.graph import compiler


def validate(source: FileOrFlow, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Report every issue in a file or a flow's draft. Saves and runs nothing."""
    document = options.read_file_or_draft(source, as_user, org)
    issues = compiler.validate(document, config())
    if as_json:
        print_json(issues.report())
    else:
        print_issues(issues)
        say("Not valid." if issues.errors else "Valid.")
    raise typer.Exit(3 if issues.errors else 0)


def import_file(
    file: Annotated[str, typer.Argument(help="A flow file, or - for standard input.")],
    publish: Annotated[bool, typer.Option("--publish", help="Also make it the version that runs.")] = False,
    revision: Annotated[int | None, typer.Option(help="Refuse if the draft has moved on from this one.")] = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Save a file as the draft of the flow with its name."""
    user, document = options.acting_user(as_user), options.read_flow_file(file)
    imported = editing.import_flow(
        user, document, rules.choose_organization(user, org), publish=publish, revision=revision
    )
    flow, webhook = finding.summary(imported.flow), webhooks.describe(imported.flow, imported.new_secret)
    if as_json:
        return print_json({**flow, "webhook": webhook, "issues": list(imported.issues)})
    print_issues(imported.issues)
    done = f"published as version {flow['version']}" if publish else f"saved as draft revision {flow['revision']}"
    say(f'"{flow["name"]}" ({flow["id"]}) is {done}.')
    return print_webhook(webhook)


def export(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Print a flow's draft as a flow file."""
    document = editing.export_flow(options.user_and_flow(as_user, flow, org)[1])
    print_utf8(values.pretty(document))


def print_webhook(webhook: dict[str, str | None] | None) -> None:
    if webhook:
        say("Webhook:", webhook["url"])
        if webhook["secret"]:
            say("Secret: ", webhook["secret"], "(shown only now)")
