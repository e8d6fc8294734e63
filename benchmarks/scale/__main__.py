"""The table. Exits 1 if a result is wrong, or ten times the job takes over twenty times as long."""

import tempfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.scale.site import Site
from devtools.servers import Postgres, Redis

GROWTH, MOST_RATIO = 10, 20

# By the name of the function in jobs.py: what is timed, through what, and the usual size.
ROWS = {
    "validate": ("Validate a flow", "MCP", 100, "nodes"),
    "publish": ("Publish it", "REST", 100, "nodes"),
    "run": ("Run it for the first time", "MCP", 100, "nodes"),
    "read": ("Read its record and its map", "REST", 100, "nodes"),
    "loop": ("Run a loop and print its record", "CLI", 10_000, "items"),
    "lists": ("Seven list nodes in a row", "REST", 10_000, "items"),
    "payload": ("Ten payloads through five nodes", "Webhook", 100_000, "bytes"),
    "waiting_loop": ("A loop that waits for a flow on every item", "REST", 50, "items"),
    "call": ("Call a flow for each item, 200 at a time", "REST", 1_000, "items"),
    "approve_items": ("Ask about a run's items, and approve all", "CLI", 1_000, "items"),
    "approve_runs": ("Approve many runs at once", "REST", 100, "runs"),
    "cancel": ("Cancel waiting runs", "Admin", 100, "runs"),
    "replay": ("Replay runs through an edit", "REST", 100, "runs"),
    "schedules": ("Schedules due at once, until their runs end", "Beat", 1_000, "flows"),
    "delete": ("A delete() that a flow hears, until its runs end", "Python", 500, "rows"),
}


def main(
    only: Annotated[list[str] | None, typer.Argument(help=f"Among {', '.join(ROWS)}.")] = None,
    sqlite: Annotated[bool, typer.Option("--sqlite", help="The embedded profile.")] = False,
) -> None:
    if unknown := set(only or ()) - set(ROWS):
        raise typer.BadParameter(f"There is no row {min(unknown)}.")
    with ExitStack() as stack:
        enter = stack.enter_context
        urls = ("", "") if sqlite else (enter(Postgres()).create("scale"), enter(Redis()).url())
        site = Site(*urls, Path(enter(tempfile.TemporaryDirectory())))
        enter(site.serving())
        print("| Job | Through | Usual size | Seconds | At ten times the size | Ratio |\n|---|---|---|---|---|---|")
        ratios = [_row(site, name) for name in only or ROWS]
    raise typer.Exit(max(ratios) > MOST_RATIO)


def _row(site: Site, name: str) -> float:
    job = getattr(import_module("benchmarks.scale.jobs"), name)  # only now, as it needs Django

    def seconds(size: int) -> float:
        job(site, size)
        return site.seconds

    title, interface, size, unit = ROWS[name]
    seconds(size // GROWTH)  # to warm up
    usual, large = seconds(size), seconds(size * GROWTH)
    ratio = large / usual
    verdict = f"{ratio:.1f}" + " TOO STEEP" * (ratio > MOST_RATIO)
    print(f"| {title} | {interface} | {size:,} {unit} | {usual:.2f} | {large:.2f} | {verdict} |", flush=True)
    return ratio


typer.run(main)
