import os
from pathlib import Path
from typing import Annotated

import typer

from automations import values
from automations.cli import folders, options
from automations.cli.options import AsJson, AsUser, FileOrFlow, InOrganization
from automations.cli.output import coloured, print_issues, print_json, print_utf8, say
from automations.conf import config
from automations.flows import editing, finding, webhooks
from automations.flows.folders import import_all
from automations.graph import compiler
from automations.values import Json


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
    file: Annotated[str, typer.Argument(help="A flow file, a folder of them, or - for standard input.")],
    publish: Annotated[bool, typer.Option("--publish", help="Also make it the version that runs.")] = False,
    revision: Annotated[int | None, typer.Option(help="Refuse if the draft has moved on from this one.")] = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Save a file as the draft of the flow with its name. A folder is imported whole or not at all."""
    user, organization = options.user_and_organization(as_user, org)
    if os.path.isdir(file):  # noqa: PTH112 (pathlib raises for a name that is too long)
        if revision is not None:
            raise typer.BadParameter("--revision is for one file.")
        all_imported = import_all(user, folders.read(Path(file)), organization, publish=publish)
        reports = [_report(each, publish, as_json) for each in all_imported]
        return print_json(reports) if as_json else None
    imported = editing.import_flow(user, options.read_flow_file(file), organization, publish=publish, revision=revision)
    report = _report(imported, publish, as_json)
    return print_json(report) if as_json else None


def _report(imported: editing.Imported, published: bool, as_json: bool) -> dict[str, object]:
    flow, webhook = finding.summary(imported.flow), webhooks.describe(imported.flow, imported.new_secret)
    if not as_json:
        print_issues(imported.issues)
        done = f"published as version {flow['version']}" if published else f"saved as draft revision {flow['revision']}"
        say(f'"{flow["name"]}" ({flow["id"]}) is {done}.')
        print_problems(flow)
        print_webhook(webhook)
    return {**flow, "webhook": webhook, "issues": list(imported.issues)}


def export(
    flow: Annotated[str | None, typer.Argument(metavar="FLOW", help="A flow's id or name.")] = None,
    folder: Annotated[Path | None, typer.Option(help="Write every flow to a file of its own in here.")] = None,
    published: Annotated[
        bool, typer.Option("--published", help="With --folder: the versions that run, not the drafts.")
    ] = False,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Print a flow's draft as a flow file. No file holds a secret's value."""
    if folder and flow is None:
        user, organization = options.user_and_organization(as_user, org)
        return folders.export(user, organization, folder, published=published, as_json=as_json)
    if flow is None or folder or published:
        raise typer.BadParameter("Give either FLOW, or --folder.")
    _, found = options.user_and_flow(as_user, flow, org)
    return print_utf8(values.pretty(editing.export_flow(found)))


def print_problems(flow: Json) -> None:
    if flow["problems"]:
        say()
        say(f'"{flow["name"]}"', coloured("cannot work:"))
        for sentence in flow["problems"]:
            say(" ", sentence)


def print_webhook(webhook: dict[str, str | None] | None) -> None:
    if webhook:
        say("Webhook:", webhook["url"])
        if webhook["secret"]:
            say("Secret: ", webhook["secret"], "(shown only now)")
