"""The `flow` commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from automations.access import rules
from automations.cli import options
from automations.cli.flows import print_problems, print_webhook
from automations.cli.options import AsJson, AsUser, FileOrFlow, FlowName, InOrganization, KeepOld, user_and_flow
from automations.cli.output import print_done, print_json, print_rows, say
from automations.flows import finding, publishing, versions, webhooks
from automations.models import Flow
from automations.runs import clock
from automations.values import Json

Number = Annotated[int | None, typer.Argument(help="A version's number.")]


def list_flows(as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List the flows."""
    user = options.acting_user(as_user)
    flows = finding.list_flows(user, rules.named_organization(user, org)).order_by("name")
    found = list(flows.select_related("owner", "organization"))
    summaries = finding.summaries(found)
    if as_json:
        return print_json(summaries)
    several = len({flow.organization_id for flow in found}) > 1
    print_rows([_row(*pair, with_organization=several) for pair in zip(found, summaries, strict=True)], as_json)
    for each in summaries:
        print_problems(each)
    return None


def _row(flow: Flow, summary: Json, *, with_organization: bool) -> dict[str, Json]:
    row = {**summary, "owner": flow.owner and flow.owner.get_username(), "problems": len(summary["problems"]) or ""}
    return row | {"organization": str(flow.organization)} if with_organization else row


def show(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """Show a flow's state, and why it cannot work, if it cannot."""
    user, found = user_and_flow(as_user, flow, org)
    details, webhook = finding.details(user, found), webhooks.describe(found)
    if as_json:
        return print_json({**details, "webhook": webhook})
    print_rows([_row(found, finding.summary(found), with_organization=True)], as_json)
    print_webhook(webhook)
    return print_problems(details)


def publish(
    flow: FlowName,
    revision: Annotated[int, typer.Argument(help="The draft's revision that you reviewed, as `flow diff` names it.")],
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Make the draft the version that runs."""
    user, found = user_and_flow(as_user, flow, org)
    _report(found, "published", as_json, publishing.publish(user, found, revision))


def rollback(
    flow: FlowName, version: int, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None
) -> None:
    """Publish an earlier version again."""
    user, found = user_and_flow(as_user, flow, org)
    _report(found, f"back at the content of version {version}", as_json, publishing.roll_back(user, found, version))


def history(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
    """List a flow's versions."""
    _, found = user_and_flow(as_user, flow, org)
    print_rows([versions.summary(each) for each in versions.history(found)], as_json)


def diff(
    flow: FlowName,
    old: Number = None,
    new: Number = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Compare two versions. By default, the published one and the draft."""
    _, found = user_and_flow(as_user, flow, org)
    text = versions.diff(found, old, new)
    print_done({"diff": text, "revision": found.revision}, text or "No difference.", as_json)


def next_times(
    source: FileOrFlow,
    count: Annotated[int, typer.Option(min=1, max=1_000)] = 5,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Show when a file's or a draft's schedule would fire."""
    times = versions.next_times(options.read_file_or_draft(source, as_user, org), count)
    print_done(times, "\n".join(times), as_json)


def _simple(help: str, done: str, act: Callable[..., None], *arguments: object) -> Callable[..., None]:
    def command(flow: FlowName, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None) -> None:
        user, found = user_and_flow(as_user, flow, org)
        act(user, found, *arguments)
        _report(found, done, as_json)

    command.__doc__ = help
    return command


def rotate_secret(
    flow: FlowName, keep_old: KeepOld = 0, as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None
) -> None:
    """Give a flow's webhook a new secret."""
    user, found = user_and_flow(as_user, flow, org)
    webhook = webhooks.describe(found, webhooks.rotate_secret(user, found, clock.hours_from_now(keep_old)))
    return print_json(webhook) if as_json else print_webhook(webhook)


def _report(flow: Flow, done: str, as_json: bool, secret: str | None = None) -> None:
    summary, webhook = finding.summary(flow), webhooks.describe(flow, secret)
    if as_json:
        return print_json({**summary, "webhook": webhook})
    say(f'"{flow}" is {done}.')
    print_problems(summary)
    return print_webhook(webhook if secret else None)


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_flows,
    "show": show,
    "diff": diff,
    "publish": publish,
    "versions": history,
    "rollback": rollback,
    "enable": _simple("Let the flow's trigger start runs.", "enabled", publishing.set_enabled, True),
    "disable": _simple("Stop the flow's trigger. Runs under way go on.", "disabled", publishing.set_enabled, False),
    "take-over": _simple("Become the owner, with whose rights new runs act.", "now yours", publishing.take_over),
    "archive": _simple("Put the flow away for good. Its runs stay.", "archived", publishing.archive),
    "next-times": next_times,
    "rotate-secret": rotate_secret,
}
