import os
from pathlib import Path
from typing import Annotated

import typer
from django.db import transaction

from automations import values
from automations.cli import folders, options
from automations.cli.options import AsJson, AsUser, FileOrFlow, InOrganization
from automations.cli.output import coloured, print_issues, print_json, print_utf8, say
from automations.conf import config
from automations.flows import editing, finding, webhooks
from automations.flows.folders import import_all
from automations.flows.matching import Source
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
    prune: Annotated[bool, typer.Option("--prune", help="Archive the folder's flows whose file is gone.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check it all and say what would change.")] = False,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Know the folder by this, not its path.")] = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Save a file as the draft of the flow with its key or name. A folder is imported whole or not at all."""
    user, organization = options.user_and_organization(as_user, org)
    is_folder = os.path.isdir(file)  # noqa: PTH112 (pathlib raises for a name that is too long)
    if is_folder and revision is not None:
        raise typer.BadParameter("--revision is for one file.")
    if not is_folder and (prune or source):
        raise typer.BadParameter("--prune and --source are for a folder.")
    content = folders.read(Path(file)) if is_folder else options.read_flow_file(file)
    # Links are not followed, as a deploy's `current` is a steadier name than the release that it points at.
    path = Path(values.storable(os.path.abspath(file)))  # noqa: PTH100
    known_as = Source(source) if source else Source(str(path), is_path=True)
    with transaction.atomic():
        if is_folder:
            done = import_all(user, content, organization, publish=publish, source=known_as, prune=prune)
        else:
            done = [editing.import_flow(user, content, organization, publish=publish, revision=revision, path=path)]
        summaries = finding.summaries([each.flow for each in done])
        reports = [_report(*pair, with_secret=not dry_run) for pair in zip(done, summaries, strict=True)]
        transaction.set_rollback(dry_run)
    for each, report in zip(done, reports, strict=True):
        if report["change"] == "left":
            remedy = "You may not change it." if prune else "--prune archives it."
            if (earlier := each.flow.source) != known_as.name:
                remedy = f"It came from {earlier}. If this is that folder, --source {earlier} --prune archives it."
            say(coloured("warning"), f'"{report["name"]}" has no file in the folder now. {remedy}', stderr=True)
        elif not as_json:
            _print_report(report, published=publish, dry_run=dry_run)
    if as_json:
        print_json([each for each in reports if each["change"] != "left"] if is_folder else reports[0])
    elif dry_run:
        say("This was a dry run. Nothing has changed.")


def _report(imported: editing.Imported, summary: Json, *, with_secret: bool) -> Json:
    return {
        **summary,
        "change": imported.change,
        "previous_name": imported.previous_name,
        "webhook": webhooks.describe(imported.flow, imported.new_secret if with_secret else None),
        "issues": list(imported.issues),
    }


def _print_report(report: Json, *, published: bool, dry_run: bool) -> None:
    print_issues(report["issues"])
    done = f"published as version {report['version']}" if published else f"saved as draft revision {report['revision']}"
    change = f'renamed from "{report["previous_name"]}"' if report["previous_name"] else report["change"]
    if report["previous_name"] == report["name"]:
        change = "renamed once it is published"
    elif change == "pruned":
        done, change = "archived", "its file is gone"
    say(f'"{report["name"]}" would be' if dry_run else f'"{report["name"]}" ({report["id"]}) is', f"{done}: {change}.")
    if report["change"] != "pruned":
        print_problems(report)
        print_webhook(report["webhook"])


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
