"""The `approvals` commands."""

from collections.abc import Callable
from typing import Annotated
from uuid import UUID

import typer

from automations import values
from automations.access import rules
from automations.approvals import deciding, reading
from automations.approvals.deciding import Decision, Verdict
from automations.cli.options import (
    AsJson,
    AsUser,
    InOrganization,
    OfFlow,
    acting_user,
    organization_to_change,
    read_input,
)
from automations.cli.output import coloured, print_done, print_json, print_outcome, print_table, say, shortened
from automations.errors import NotFound
from automations.graph.issues import parse
from automations.values import Json

OfRun = Annotated[UUID | None, typer.Option("--run", metavar="ID", help="Only this run's.")]


def list_approvals(
    status: Annotated[str, typer.Option(help="pending, approved, rejected, withdrawn or all.")] = "pending",
    flow: OfFlow = None,
    run: OfRun = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """List the newest approvals that are asked of you, or by runs whose data you may see."""
    user = acting_user(as_user)
    organization = rules.named_organization(user, org)
    rows = reading.list_approvals(user, status=status, flow=flow, run=run, organization=organization)
    approvals = [reading.summary(row) for row in rows[:limit]][::-1]
    if as_json:
        return print_json(approvals)
    if not approvals:
        return say("None.")
    return print_table(["Id", "Status", "Flow", "Title", "Item", "Decided by"], map(_row, approvals))


def _row(approval: Json) -> list[object]:
    item = shortened(values.encode(approval["item"]), 200)
    decided_by = "(timeout)" if approval["timed_out"] else approval["decided_by"] or ""
    return [approval["id"], coloured(approval["status"]), approval["flow_name"], approval["title"], item, decided_by]


def _deciding(verdict: Verdict, help: str) -> Callable[..., None]:
    def command(
        ids: Annotated[list[UUID] | None, typer.Argument(metavar="ID", help="Or all of a --flow or --run.")] = None,
        edits: Annotated[
            str,
            typer.Option(metavar="JSON|@FILE", help="New values for editable fields.", hidden=verdict != "approved"),
        ] = "{}",
        comment: Annotated[str, typer.Option(help="Why.")] = "",
        flow: OfFlow = None,
        run: OfRun = None,
        as_json: AsJson = False,
        as_user: AsUser = None,
        org: InOrganization = None,
    ) -> None:
        user = acting_user(as_user)
        decision = parse(Decision, {"edits": read_input(edits), "comment": comment})
        if bool(ids) == bool(flow or run):
            raise typer.BadParameter("Give either ids, or --flow or --run.")
        if ids and len(ids) == 1:
            deciding.decide(user, ids[0], verdict, decision)
            return print_done(reading.summary(reading.find_approval(user, ids[0])), f"It is {verdict}.", as_json)
        if decision.edits:
            raise typer.BadParameter("--edits is for one approval at a time.")
        if not ids:
            organization = None if run else organization_to_change(user, org, flow)
            rows = reading.list_approvals(user, flow=flow, run=run, organization=organization, mine=True)
            if not (ids := list(rows.values_list("id", flat=True))):
                where = f" in {organization}" if organization else ""
                raise NotFound(f"Nothing there is waiting for your decision{where}.")
        return print_outcome(deciding.decide_all(user, ids, verdict, comment), verdict, as_json)

    command.__doc__ = help
    return command


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_approvals,
    "approve": _deciding("approved", "Approve items. A worker then goes on with their runs."),
    "reject": _deciding("rejected", "Reject items. A worker then goes on with their runs."),
}
