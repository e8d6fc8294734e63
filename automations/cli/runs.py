import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from automations import values
from automations.access import rules
from automations.cli import options, progress
from automations.cli.options import AsJson, AsUser, FileOrFlow, InOrganization, OfFlow, Since, Until, WithStatus
from automations.cli.output import coloured, place, print_json, print_pieces, print_table, say, shortened
from automations.flows import running
from automations.flows.selection import Selection
from automations.graph.issues import parse
from automations.runs import reading
from automations.runs.worker.foreground import see_through
from automations.values import Json

STEPS_SHOWN = 200


def run(
    source: FileOrFlow,
    payload: Annotated[str | None, typer.Option("--input", metavar="JSON|@FILE", help="The trigger's payload.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Test the flow's draft, with your own rights.")] = False,
    pin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NODE[:OUTPUT]=JSON|@FILE", help="In a test, use this output instead of running the node."
        ),
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to stay. The run is not cancelled.")] = 120,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Only queue it, for a worker.")] = False,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Run a file or a published flow here and now, and print its record. Needs no worker."""
    user = options.acting_user(as_user)
    data = None if payload is None else options.read_input(payload)
    pins = dict(map(_read_pin, pin or ()))
    if options.is_file(source):
        document, organization = options.read_flow_file(source), rules.choose_organization(user, org)
        run_id = running.start_file(document, data, user=user, organization=organization, pins=pins, wake=False)
    elif draft:
        run_id = running.start_draft(options.named_flow(user, source, org), data, user=user, pins=pins, wake=False)
    elif pins:
        raise typer.BadParameter("--pin is for a file or --draft.")
    else:
        run_id = running.start(options.named_flow(user, source, org), data, user=user, refuse_if_full=True, wake=False)
    if not no_wait:
        deadline = time.monotonic() + timeout
        with _noting_interrupt() as interrupted, progress.showing(run_id):
            see_through(run_id, lambda: interrupted.is_set() or time.monotonic() > deadline)
    record = reading.StoredRecord(user, run_id, started_it=True)
    _print_record(record, as_json)
    raise typer.Exit(record.run["status"] in ("failed", "cancelled"))


def _read_pin(text: str) -> tuple[str, Json]:
    target, found, value = text.partition("=")
    if not found:
        raise typer.BadParameter("Write a pin as NODE=JSON or NODE:OUTPUT=JSON.")
    node, output = target.rsplit(":", 1) if ":" in target else (target, "")  # "a:b:" is a name with a colon
    return node, {"output": options.read_input(value), "fire": [output] if output else None}


@contextmanager
def _noting_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the node finish, so that the run is handed back whole. A second one ends us."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


def show(run_id: str, as_json: AsJson = False, as_user: AsUser = None) -> None:
    """Print a run's record."""
    _print_record(reading.StoredRecord(options.acting_user(as_user), run_id), as_json)


def list_runs(
    flow: OfFlow = None,
    status: WithStatus = None,
    since: Since = None,
    until: Until = None,
    record: Annotated[str | None, typer.Option(metavar="MODEL:ID", help="Only this record's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """List the newest runs."""
    user = options.acting_user(as_user)
    given = {"flow": flow, "status": status, "since": since, "until": until, "record": record, "organization": org}
    which = parse(Selection, given)
    rows = reading.list_runs(user, which.of(user))
    runs = [reading.summary(row) for row in rows[:limit]]
    if as_json:
        return print_json(runs)
    if not runs:
        return say("None.")
    return print_table(
        ["Id", "Flow", "Status", "Created (UTC)"],
        ([run["id"], run["flow_name"], coloured(run["status"]), f"{run['created_at']:%F %T}"] for run in runs),
    )


def _print_record(stored: reading.StoredRecord, as_json: bool) -> None:
    if as_json:
        return print_pieces(stored.pieces())
    record, count = stored.run, stored.rows.count()
    if count > STEPS_SHOWN:
        say(f"The last {STEPS_SHOWN} of {count:,} steps. --json prints all.")
    if count:
        steps = stored.steps(stored.rows[max(count - STEPS_SHOWN, 0) :])
        print_table(["Node", "Status", "Time", "Result"], map(_step_row, steps))
    say(f"\nRun {record['id']}:", coloured(record["status"]))
    if error := values.decode(record["error"]):
        return say(error)
    if record["finished_at"]:
        return say("Output:", shortened(record["output"], 2_000))
    if record["waits_for"] == "approval":
        return say(f"It waits for a decision: `automations approvals list --run {record['id']}`.")
    if record["waits_for"] == "signal":
        return say("It waits for a signal: `automations signal KEY`.")
    return say("A worker will go on with it: `automations up` starts one.")


def _step_row(step: dict[str, Json]) -> list[object]:
    name = place(step["node"], values.decode(step["iteration"]))
    if step["attempt"] > 1:
        name += f" (attempt {step['attempt']})"
    ran = step["status"] != "skipped" and step["finished_at"]
    took = _duration((step["finished_at"] - step["started_at"]).total_seconds()) if ran else ""
    result = shortened(values.decode(step["error"]) or (step["output"] if ran else ""), 120)
    logs = values.decode(step["logs"]) or []
    return [name, coloured(step["status"]), took, "\n".join([result, *logs])]


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
