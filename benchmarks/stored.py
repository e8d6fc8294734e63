"""What a run takes on disk, and what a million of them cost new ones. Usage: python -m benchmarks.stored"""

import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.ours import Ours
from devtools.servers import Postgres, Redis

STORED, SAMPLE, RUNS, ROUNDS = 1_000_000, 10_000, 3_000, 5
MOST_LOSS = 0.2
_BYTES = """
    SELECT pg_total_relation_size('automations_run'), pg_total_relation_size('automations_step'),
        pg_current_wal_lsn() - '0/0'
"""


def _settle(ours: Ours) -> None:
    ours.database.execute("VACUUM ANALYZE")  # as autovacuum would, but not in the middle of a measurement
    ours.database.execute("CHECKPOINT")


def _rate(ours: Ours) -> float:
    return median(RUNS / ours.backlog("B", RUNS) for _ in range(ROUNDS))


def _report_bytes(ours: Ours) -> None:
    ours.clear()
    [before] = ours.database.execute(_BYTES)
    for _ in range(10):  # as they would come, with the space of a run's old states being used again
        ours.backlog("B", SAMPLE // 10)
        ours.database.execute("VACUUM automations_run")
    [after] = ours.database.execute(_BYTES)
    run, steps, log = ((end - start) / SAMPLE for start, end in zip(before, after, strict=True))
    print(f"A run takes {run:,.0f} bytes and its 11 steps {steps:,.0f}, with indexes, and {log:,.0f} of WAL.")


def main(ours: Ours) -> bool:
    from automations import tasks
    from automations.models import Run
    from automations.runs.maintenance import counter

    _report_bytes(ours)
    _settle(ours)
    few = _rate(ours)

    ours.clear()
    ours.backlog("B", SAMPLE)
    ours.database.execute("UPDATE automations_run SET finished_at = finished_at - interval '8 days'")  # to be pruned
    ours.multiply(STORED)
    while counter.tally():
        pass
    _settle(ours)
    many = _rate(ours)
    print(f"Workload B: {few:,.0f} runs/s with few stored, {many:,.0f} with {STORED:,} ({many / few - 1:+.0%}).")

    count, started = Run.objects.count(), perf_counter()
    tasks.prune.delay()
    pruning = _rate(ours)
    gone = (count + ROUNDS * RUNS - Run.objects.count()) / (perf_counter() - started)
    print(f"While pruning deletes {gone:,.0f} runs/s: {pruning:,.0f} runs/s ({pruning / many - 1:+.0%}).")
    return many >= few * (1 - MOST_LOSS)


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as folder:
        site = Ours(postgres.create("stored"), redis, Path(folder))
        site.keeps_runs = True
        with site.serving():
            raise SystemExit(not main(site))
