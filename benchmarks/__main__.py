"""Runs each workload on both sides in turn, and prints medians, spreads and ratios."""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.dbos_side import Dbos
from benchmarks.ours import Ours
from benchmarks.workloads import BACKLOG, COMMITTED, LOOP, Workload
from devtools.servers import Postgres, Redis

WARM_UP_RUNS = 200
TUNING_RUNS = 600
DBOS_THREADS = (8, 16, 32)

Times = dict[Workload, list[float]]


def main(
    runs: Annotated[int, typer.Option(help="The size of a backlog.")] = 3_000,
    rounds: Annotated[int, typer.Option(help="How often each side runs each workload.")] = 3,
) -> None:
    our_times: Times = defaultdict(list)
    dbos_times: Times = defaultdict(list)
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as folder:
        ours = Ours(postgres.create("ours"), redis.url(), Path(folder))
        dbos = Dbos(postgres.create("dbos"), Path(folder))
        threads = min(DBOS_THREADS, key=lambda count: _try_threads(dbos, count))
        print(f"DBOS is fastest with {threads} threads in each of 2 processes.\n")
        for _ in range(rounds):
            with ours.serving():
                for workload in (BACKLOG, COMMITTED):
                    ours.backlog(workload.name, WARM_UP_RUNS)
                    our_times[workload].append(ours.backlog(workload.name, runs))
                our_times[LOOP].append(ours.loop())
            with dbos.serving(threads):
                dbos.backlog(WARM_UP_RUNS)
                dbos_times[BACKLOG].append(dbos.backlog(runs))
                dbos_times[LOOP].append(dbos.loop())
    # DBOS commits every step, so both backlogs are the same work to it.
    dbos_times[COMMITTED] = dbos_times[BACKLOG]

    print("| Workload | Ours | DBOS | Ratio | Must | Aim |\n|---|---|---|---|---|---|")
    ratios = {each: median(dbos_times[each]) / median(our_times[each]) for each in our_times}
    for each, ratio in ratios.items():
        sides = " | ".join(_spread(times[each], None if each is LOOP else runs) for times in (our_times, dbos_times))
        print(f"| {each.name}. {each.title} | {sides} | {ratio:.1f}x | {each.must:g}x | {each.aim:g}x |")
    raise typer.Exit(any(ratio < each.must for each, ratio in ratios.items()))


def _try_threads(dbos: Dbos, threads: int) -> float:
    with dbos.serving(threads):
        dbos.backlog(WARM_UP_RUNS)
        return dbos.backlog(TUNING_RUNS)


def _spread(seconds: list[float], runs: int | None) -> str:
    figures, unit = ([runs / each for each in seconds], "runs/s") if runs else ([1000 * s for s in seconds], "ms")
    return f"{median(figures):,.0f} {unit} ({min(figures):,.0f} to {max(figures):,.0f})"


typer.run(main)
