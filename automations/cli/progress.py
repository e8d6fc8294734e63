"""A line that shows where a run stands, for as long as someone is watching."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection
from rich.console import Console
from rich.status import Status

from automations.cli.output import plain
from automations.models import Run
from automations.runs import history


@contextmanager
def showing(run_id: UUID) -> Iterator[None]:
    if not (console := Console(stderr=True)).is_terminal:
        yield
        return
    done = threading.Event()
    with console.status("Starting") as status:
        # A thread, as this one is busy for as long as a node takes.
        follower = threading.Thread(target=_follow, args=(run_id, status, done), daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()


def _follow(run_id: UUID, status: Status, done: threading.Event) -> None:
    while not done.wait(0.2):
        run = Run.objects.only("status", "waits_for", "due_at", "position").get(pk=run_id)
        position, what = history.read_position(run.position), run.waits_for
        doing = f"Waiting for {what}" if what else "Backing off" if run.due_at else run.status.capitalize()
        items = "".join(f"[{level.index}]" for level in position.levels[1:])
        status.update(plain(f"{doing} at {position.node or 'the start'}{items}, after {position.count:,} steps"))
    connection.close()
