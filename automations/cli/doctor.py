"""Looks at each part that runs depend on, and says how to mend it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import typer
from celery import current_app
from django.core import checks
from django.db import DatabaseError, connection

from automations.access import encryption
from automations.cli.options import AsJson
from automations.cli.output import coloured, print_json, print_table
from automations.flows import problems
from automations.models import Flow
from automations.records.outbox import installing, listening
from automations.runs.monitoring import health, pulse
from automations.runs.worker import notifier

ANSWER_SECONDS = 4
LATE_SECONDS = 60
MOST_FLOWS = 20
_IF_UNREACHABLE = "Start it, or correct its address."


@dataclass
class Finding:
    part: str
    ok: bool
    text: str
    remedy: str = ""

    def row(self) -> list[object]:
        return [self.part, coloured("ok" if self.ok else "error"), f"{self.text}\n{self.remedy}".strip()]


Part = Literal["settings", "database", "broker", "workers", "beat", "queue", "triggers", "keys", "flows"]


def doctor(
    only: Annotated[Part | None, typer.Option(help="Exit by this part alone, as for a health check.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the settings, database, broker, workers, beat, triggers, keys and flows."""
    found = list(_findings(only))
    healthy = {each.ok for each in found if only in (None, each.part)} == {True}
    if as_json:
        print_json({"ok": healthy, "checks": found})
    else:
        print_table(["Part", "Status", ""], (each.row() for each in found))
    raise typer.Exit(not healthy)


def _findings(only: Part | None) -> Iterator[Finding]:
    missing = [each for each in checks.run_checks(tags=["automations"]) if not each.is_silenced()]
    yield from (Finding("settings", False, each.msg, each.hint or "") for each in missing)
    if not missing:
        yield Finding("settings", True, "Nothing is missing.")
    yield (database := _database())
    yield (broker := _broker())
    if database.ok:
        yield from _workers_and_beat(can_ask=broker.ok and not _is_embedded())
        yield _queue()
        if only in (None, "triggers"):  # which asks every database
            yield from _triggers()
        yield _keys()
        if only in (None, "flows"):  # which takes seconds where there are thousands
            yield from _flows()


def _database() -> Finding:
    from django.db.migrations.executor import MigrationExecutor  # slow to load, for every other command

    try:
        executor = MigrationExecutor(connection)
        missing = executor.migration_plan(executor.loader.graph.leaf_nodes("automations"))
    except DatabaseError as error:
        return Finding("database", False, f"It cannot be reached: {error}".strip(), _IF_UNREACHABLE)
    if missing:
        return Finding("database", False, f"{len(missing)} migrations are missing.", "Run `migrate`.")
    return Finding("database", True, f"{connection.display_name} is up to date.")


def _is_embedded() -> bool:
    return str(current_app.conf.broker_url).startswith("memory:")


def _broker() -> Finding:
    if _is_embedded():
        return Finding("broker", True, "It lives inside `automations up`.")
    with notifier.connect(current_app) as broker:
        try:
            broker.ensure_connection(max_retries=0)
        except Exception as error:
            return Finding("broker", False, f"{broker.as_uri()} cannot be reached: {error}", _IF_UNREACHABLE)
        return Finding("broker", True, f"{broker.as_uri()} answers.")


def _workers_and_beat(*, can_ask: bool) -> Iterator[Finding]:
    works = _answers() if can_ask else health.ticks_arrive()
    up = "Start `automations up`." if _is_embedded() else ""
    if works:
        yield Finding("workers", True, "A worker answers.")
    else:
        queue = notifier.queue(current_app).name
        yield Finding("workers", False, "No worker answers.", up or f'Start a worker that reads the queue "{queue}".')
    beats = _soon(health.ticks_arrive) if works else health.ticks_arrive()
    if beats:
        yield Finding("beat", True, "Ticks arrive.")
    else:
        text = "No tick has been worked on lately, so schedules, waits and lost runs stand still."
        remedy = "Start beat." if works else "Start a worker, and beat if it is not running."
        yield Finding("beat", False, text, up or remedy)


def _answers() -> bool:
    asked = time.monotonic()
    with notifier.connect(current_app) as broker:
        queue = notifier.queue(current_app)
        current_app.send_task(notifier.PING_TASK, connection=broker, queue=queue, retry=False, ignore_result=True)
    return _soon(lambda: pulse.seconds_since(pulse.WORKER) <= time.monotonic() - asked + 0.1)


def _soon(happens: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + ANSWER_SECONDS
    while not (has_happened := happens()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return has_happened


def _queue() -> Finding:
    if (seconds := health.lateness()) > LATE_SECONDS:
        return Finding("queue", False, f"A run has been due for {seconds:,.0f} s.", "Start more workers.")
    return Finding("queue", True, "No run is overdue.")


def _triggers() -> Iterator[Finding]:
    found = []
    for alias in sorted(set(listening.databases().values())):
        try:
            found += [Finding("triggers", False, str(each)) for each in installing.missing(alias)]
        except DatabaseError as error:
            found.append(Finding("triggers", False, f'"{alias}" cannot be reached: {error}'.strip(), _IF_UNREACHABLE))
    yield from found or [Finding("triggers", True, "No exposed model lacks its database triggers.")]


def _keys() -> Finding:
    if count := encryption.count_unreadable():
        remedy = "Put the key that encrypted them in AUTOMATIONS_ENCRYPTION_KEYS, or store them again."
        return Finding("keys", False, f"No key decrypts {count} of the stored secrets.", remedy)
    return Finding("keys", True, "Every stored secret can be decrypted.")


def _flows() -> Iterator[Finding]:
    enabled = list(Flow.objects.filter(enabled=True).exclude(published=None).defer("draft").order_by("name"))
    broken = [(flow, sentences) for flow, sentences in problems.check(enabled) if sentences]
    for flow, sentences in broken[:MOST_FLOWS]:
        kind = "The outgoing webhook " * (flow.kind == Flow.Kind.SUBSCRIPTION)
        yield Finding("flows", False, f'{kind}"{flow}" ({flow.id}) cannot work.', "\n".join(sentences))
    if len(broken) > MOST_FLOWS:
        yield Finding("flows", False, f"{len(broken) - MOST_FLOWS:,} more cannot work.", "`flow list` shows them.")
    if not broken:
        yield Finding("flows", True, "No enabled flow has a problem.")
