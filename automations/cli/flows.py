import json
from typing import Annotated

import typer

from automations.access import rules
from automations.cli import options
from automations.cli.options import AsJson, AsUser, FileOrFlow, FlowName, InOrganization
from automations.cli.output import print_issues, print_json, print_table, print_utf8, say
from automations.conf import config
from automations.flows import editing, finding, webhooks
from automations.graph import compiler


def validate(source: FileOrFlow, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Report every issue in a file or a flow's draft. Saves and runs nothing."""
    if options.is_file(source):
        document = options.read_flow_file(source)
    else:
        document = editing.export_flow(options.named_flow(options.acting_user(as_user), source, org))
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
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Save a file as the draft of the flow with its name."""
    user, document = options.acting_user(as_user), options.read_flow_file(file)
    imported = editing.import_flow(user, document, rules.choose_organization(user, org), publish=publish)
    flow, webhook = finding.summary(imported.flow), webhooks.describe(imported.flow, imported.new_secret)
    if as_json:
        return print_json({**flow, "webhook": webhook, "issues": list(imported.issues)})
    print_issues(imported.issues)
    done = f"published as version {flow['version']}" if publish else "saved as a draft; --publish makes it run"
    say(f'"{flow["name"]}" ({flow["id"]}) is {done}.')
    return _print_webhook(webhook)


def export(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Print a flow's draft as a flow file."""
    document = editing.export_flow(options.named_flow(options.acting_user(as_user), flow, org))
    print_utf8(json.dumps(document, indent=2, ensure_ascii=False))


def list_flows(as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List the flows."""
    user = options.acting_user(as_user)
    flows = finding.list_flows(user, options.named_organization(user, org)).order_by("name")
    rows = [finding.summary(flow) for flow in flows]
    if as_json:
        return print_json(rows)
    return print_table(
        ["Id", "Name", "Version", "Enabled"],
        ([row["id"], row["name"], row["version"] or "-", "yes" if row["enabled"] else "no"] for row in rows),
    )


def rotate_secret(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Give a flow's webhook a new secret. The old one stops working at once."""
    user = options.acting_user(as_user)
    found = options.named_flow(user, flow, org)
    webhook = webhooks.describe(found, webhooks.rotate_secret(user, found))
    return print_json(webhook) if as_json else _print_webhook(webhook)


def _print_webhook(webhook: dict[str, str | None] | None) -> None:
    if webhook:
        say("Webhook:", webhook["url"])
        if webhook["secret"]:
            say("Secret: ", webhook["secret"], "(shown only now)")
