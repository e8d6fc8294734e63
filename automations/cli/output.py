"""Printing, for programs and for people."""

import sys
from collections.abc import Iterable
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from automations import values
from automations.errors import Error
from automations.graph.issues import InvalidFlow, Issue
from automations.outcome import Outcome
from automations.values import Json

_COLOURS = {
    "succeeded": "green",
    "succeeded_with_errors": "yellow",
    "ok": "green",
    "approved": "green",
    "waiting": "cyan",
    "rejected": "red",
    "failed": "red",
    "skipped": "dim",
    "error": "red",
    "cannot work:": "red",
    "warning": "yellow",
}
# Users' data must not be able to drive the terminal.
_CONTROL = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)] if code != ord("\n")}


def print_json(value: object) -> None:
    print_utf8(values.encode(value))


def print_utf8(text: str) -> None:
    print_pieces([text])


def print_pieces(pieces: Iterable[str]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
    sys.stdout.buffer.write(b"\n")
    sys.stdout.buffer.flush()


def plain(text: object) -> Text:
    return text if isinstance(text, Text) else Text(str(text).translate(_CONTROL))


def coloured(status: str) -> Text:
    return Text(status, style=_COLOURS.get(status, ""))


def say(*parts: object, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(*map(plain, parts))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading in ("Id", "Status"))
    for row in rows:
        table.add_row(*map(plain, row))
    # A file or a pipe has no width to fold lines to.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def print_rows(rows: list[dict[str, Json]], as_json: bool) -> None:
    if as_json:
        return print_json(rows)
    if not rows:
        return say("None.")
    headings = [name.replace("_", " ").capitalize() for name in rows[0]]
    return print_table(headings, (map(_cell, row.values()) for row in rows))


def _cell(value: Json) -> str:
    if isinstance(value, datetime):
        return f"{value:%F %T}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else values.to_text(values.copy(value))


def print_done(result: object, sentence: str, as_json: bool) -> None:
    return print_json(result) if as_json else say(sentence)


def print_outcome(outcome: Outcome, done: str, as_json: bool) -> None:
    if not as_json:
        for each in outcome.refused:
            say(f"{each['id']}:", each["error"], stderr=True)
    print_done(outcome, f"{outcome.count:,} {done}.", as_json)
    if outcome.refused:
        raise SystemExit(3)


def place(node: str, iteration: Iterable[int]) -> str:
    return node + "".join(f"[{index}]" for index in iteration)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def print_issues(issues: Iterable[Issue], *, stderr: bool = False) -> None:
    for issue in issues:
        say(coloured(issue.severity), f"[{issue.code}]", issue, stderr=stderr)


def report_error(error: Error, *, as_json: bool) -> None:
    if as_json:
        print_json(error.report())
    elif isinstance(error, InvalidFlow):
        say(str(error).partition(" not valid.")[0] + " not valid:", stderr=True)
        print_issues(error.issues, stderr=True)
    else:
        say(coloured("error"), error, stderr=True)
