"""What waiting runs and one flow's backlog cost everyone else. Usage: python -m benchmarks.waiting"""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from typing import Any
from uuid import UUID

from django.db import transaction

import automations
from benchmarks.ours import Ours
from benchmarks.workloads import expect
from devtools.processes import wait_for
from devtools.servers import Postgres, Redis

WAITING, BACKLOG = 100_000, 50_000
ROUNDS, RUNS, TICKS, STARTS = 7, 3_000, 300, 30
DAY = 24 * 3600
WAITS: dict[str, dict[str, Any]] = {
    "core.delay": {"seconds": DAY},
    "core.human_in_loop": {"timeout_seconds": DAY},
    "core.wait_for_signal": {"key": "never", "timeout_seconds": DAY},
    "core.call_flow": {"flow": "core.delay"},
}


def _publish(ours: Ours, name: str, node_type: str, settings: dict[str, Any]) -> None:
    from automations.access.rules import choose_organization
    from automations.flows.editing import import_flow

    nodes = [{"name": "start", "type": "trigger.manual"}, {"name": "it", "type": node_type, "settings": settings}]
    document = {"name": name, "nodes": nodes, "edges": [{"from": "start", "to": "it"}]}
    import_flow(ours.user, document, choose_organization(ours.user), publish=True)


def _fill(ours: Ours, waiting: int) -> None:
    from automations.models import Run

    ours.clear()
    if waiting:
        for name in WAITS:
            automations.start(name, user=ours.user)
        wait_for(lambda: Run.objects.filter(status="waiting").count() == len(WAITS) + 1, "the waits")
        ours.multiply(waiting)
    ours.database.execute("VACUUM ANALYZE")  # as autovacuum would, but not in the middle of a measurement
    ours.database.execute("CHECKPOINT")


def _milliseconds(act: Callable[[], object]) -> float:
    started = perf_counter()
    act()
    return (perf_counter() - started) * 1000


def _until_finished(run_id: UUID) -> float:
    """Milliseconds from the insert, by the database's clock."""
    from automations.models import Run

    sleep(0.05)
    run = wait_for(lambda: Run.objects.filter(pk=run_id, status="succeeded").first(), "the run")
    assert run.finished_at
    return (run.finished_at - run.created_at).total_seconds() * 1000


def _quiet_runs(ours: Ours) -> list[float]:
    return [_until_finished(automations.start("Quiet", user=ours.user)) for _ in range(STARTS)]


def beside_waiting_runs(ours: Ours) -> bool:
    from automations.runs.maintenance.chores import do_chores

    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for waiting in (0, WAITING) * ROUNDS:
        _fill(ours, waiting)
        ours.backlog("B", 500)
        times[f"Drain {RUNS:,} new runs"][waiting].append(ours.backlog("B", RUNS) * 1000)
        times["One new run, from insert to end"][waiting].append(median(_quiet_runs(ours)))
        ticks = [_milliseconds(lambda: do_chores(unless_done_within=0)) for _ in range(TICKS)]
        times["The tick"][waiting].append(median(ticks))
    print(f"| Milliseconds | None waiting | {WAITING:,} waiting | Change |\n|---|---|---|---|")
    changes = {name: median(sides[WAITING]) / median(sides[0]) - 1 for name, sides in times.items()}
    for name, sides in times.items():
        cells = " | ".join(f"{median(each):,.1f} ({min(each):,.1f} to {max(each):,.1f})" for each in sides.values())
        print(f"| {name} | {cells} | {changes[name]:+.0%} |")
    return max(changes.values()) <= 0.1


def beside_a_backlog(ours: Ours) -> bool:
    from automations.models import Run

    ours.clear()
    with transaction.atomic():  # the workers see the whole backlog at once
        automations.start("C", {"n": 0}, user=ours.user)
        ours.multiply(BACKLOG + 10_000)
    times = _quiet_runs(ours)
    left = Run.objects.filter(status="pending").count()
    expect(left >= BACKLOG, True, "backlog at the end")
    print(f"\nBeside a backlog that was still {left:,} long, a quiet flow's run ended", end=" ")
    print(f"{median(times):.0f} ms after its insert, and at worst {max(times):.0f} ms.")
    return max(times) < 1000


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as folder:
        site = Ours(postgres.create("waiting"), redis, Path(folder))
        site.keeps_runs = True
        for kind, given in WAITS.items():
            _publish(site, kind, kind, given)
        _publish(site, "Quiet", "core.constant", {"value": 1})
        with site.serving():
            raise SystemExit(not all([beside_waiting_runs(site), beside_a_backlog(site)]))
