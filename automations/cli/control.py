"""Cancelling, hurrying, retrying, pruning and erasing runs."""

from collections.abc import Callable
from functools import partial
from typing import Annotated
from uuid import UUID

import typer

from automations.access import rules
from automations.access.backends import User
from automations.cli.options import (
    AsJson,
    AsUser,
    InOrganization,
    OfFlow,
    Since,
    Until,
    WithStatus,
    acting_user,
    organization_to_change,
    read_input,
)
from automations.cli.output import print_done, print_outcome
from automations.errors import Denied
from automations.flows import bulk
from automations.flows.selection import Selection
from automations.graph.issues import parse
from automations.outcome import Outcome
from automations.runs import control, erasing, reading, record_links, unknown
from automations.runs.control import Retry
from automations.runs.maintenance import pruner
from automations.values import Json

RunIds = Annotated[list[str] | None, typer.Argument(metavar="ID", help="Or choose by the filters.")]
Act = Callable[[User, str], UUID]
ActOnAll = Callable[[User, Selection], Outcome]


def _print_run(run_id: UUID, as_json: bool) -> None:
    run = reading.brief(run_id)
    print_done(run, f"Run {run['id']} is {run['status']}.", as_json)


def _act(user: User, one: Act, many: ActOnAll, done: str, given: Json, org: str | None, as_json: bool) -> None:
    filters = [name for name, value in given.items() if value is not None]
    if filters == ["ids"] and len(given["ids"]) == 1:
        return _print_run(one(user, given["ids"][0]), as_json)
    which = parse(Selection, given)
    if not which.ids and (organization := organization_to_change(user, org, which.flow)):
        which.organization = str(organization.pk)
    return print_outcome(many(user, which), done, as_json)


def _simple(help: str, one: Act, many: ActOnAll, done: str) -> Callable[..., None]:
    def command(
        ids: RunIds = None,
        flow: OfFlow = None,
        status: WithStatus = None,
        since: Since = None,
        until: Until = None,
        as_json: AsJson = False,
        as_user: AsUser = None,
        org: InOrganization = None,
    ) -> None:
        given = {"ids": ids or None, "flow": flow, "status": status, "since": since, "until": until}
        _act(acting_user(as_user), one, many, done, given, org, as_json)

    command.__doc__ = help
    return command


def retry(
    ids: RunIds = None,
    newest: Annotated[bool, typer.Option("--newest", help="Go on in the flow's newest version.")] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Start a new run with the same payload.")] = False,
    as_me: Annotated[bool, typer.Option("--as-me", help="Take over runs whose owner has left.")] = False,
    resend: Annotated[bool, typer.Option("--resend", help="By filter, also calls that may have gone through.")] = False,
    flow: OfFlow = None,
    status: WithStatus = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Queue failed runs again, to go on at the node that failed."""
    if newest and restart:
        raise typer.BadParameter("Give either --newest or --restart.")
    how = Retry(mode="restart" if restart else "newest" if newest else "continue", as_me=as_me)
    one, many = partial(control.retry, how=how), partial(bulk.retry, how=how, resend=resend)
    given = {"ids": ids or None, "flow": flow, "status": status, "since": since, "until": until}
    _act(acting_user(as_user), one, many, "queued", given, org, as_json)


def mark_done(
    run_id: Annotated[str, typer.Argument(metavar="ID")],
    output: Annotated[str, typer.Option(metavar="JSON", help="The step's output, or @FILE.")] = "null",
    fire: Annotated[list[str] | None, typer.Option(metavar="OUTPUT", help="If the node has several outputs.")] = None,
    as_json: AsJson = False,
    as_user: AsUser = None,
) -> None:
    """Let a failed run go on without repeating the call whose outcome is unknown."""
    how = unknown.MarkDone(output=read_input(output), fire=fire or None)
    _print_run(unknown.mark_done(acting_user(as_user), run_id, how), as_json)


def prune(as_json: AsJson = False, as_user: AsUser = None) -> None:
    """Delete old runs now, as beat does every hour."""
    if not rules.may_grant_rights(acting_user(as_user)):
        raise Denied("Only a superuser prunes, as it covers every organization.")
    print_outcome(Outcome(pruner.prune()), "deleted", as_json)


def erase(
    record: Annotated[str, typer.Argument(metavar="MODEL:ID", help="Such as shop.order:7. The row may be gone.")],
    as_json: AsJson = False,
    as_user: AsUser = None,
) -> None:
    """Delete every run that holds a record's data, finished or not. The record itself stays."""
    if not rules.may_grant_rights(user := acting_user(as_user)):
        raise Denied("Only a superuser erases, as it covers every organization.")
    print_outcome(Outcome(erasing.erase_record(record_links.parse(record), user)), "erased", as_json)


COMMANDS: dict[str, Callable[..., None]] = {
    "cancel": _simple("Stop runs that are pending, waiting or running.", control.cancel, bulk.cancel, "cancelled"),
    "end-delay": _simple("Let runs that are in a delay go on now.", control.end_delay, bulk.end_delay, "queued"),
    "retry": retry,
    "mark-done": mark_done,
    "prune": prune,
    "erase": erase,
}
