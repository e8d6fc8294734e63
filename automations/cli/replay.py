import math
from collections.abc import Iterator
from typing import Annotated

import typer

from automations import values
from automations.cli.options import AsJson, AsUser, FlowName, InOrganization, read_flow_file, user_and_flow
from automations.cli.output import place, print_json, say, shortened
from automations.replay import report
from automations.values import Json


def replay(
    flow: FlowName,
    file: Annotated[str | None, typer.Option(help="A flow file to try instead of the draft.")] = None,
    last: Annotated[int, typer.Option(min=1, max=report.MOST_RUNS, help="How many runs.")] = 100,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Show what the draft would have done differently in past runs. It has no effect on anything."""
    user, found = user_and_flow(as_user, flow, org)
    result = report.replay(user, found, None if file is None else read_flow_file(file), last=last, seconds=math.inf)
    if as_json:
        return print_json(result)
    for run in result["runs"]:
        say(f"Run {run['run']} ({run['created_at']:%F %T})")
        for each in run["differences"]:
            where = place(each["node"], each["iteration"]) if each["node"] else "The run"
            say(f"  {where} {each['text']}", *(f"\n      {line}" for line in _details(each)))
        if more := run["difference_count"] - len(run["differences"]):
            say(f"  and {more:,} more")
    return say(f"{result['replayed']:,} replayed: {result['same']:,} the same, {result['different']:,} different.")


def _details(difference: Json) -> Iterator[str]:
    for change in difference.get("changes", [difference]):
        if "before" in change or "after" in change:
            sides = f"{_side(change, 'before')} -> {_side(change, 'after')}"
            yield f"{change['path']}: {sides}" if change.get("path") else sides


def _side(change: Json, side: str) -> str:
    return shortened(values.encode(change[side]), 200) if side in change else "(none)"
