"""A steady load with pruning on: memory, connections and tables must stay flat. Usage: python -m chaos.soak"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from celery import Celery

from chaos import audit
from chaos.load import Load
from chaos.rig import Rig
from devtools.processes import Process

SEED = 1
SAMPLE_SECONDS = 10
RETENTION = {
    "AUTOMATIONS_KEEP_RUNS": "50",
    "AUTOMATIONS_KEEP_HOURS": "0.01",
    "AUTOMATIONS_KEEP_DAYS": "0",
    "AUTOMATIONS_KEEP_KEY_HOURS": "0.01",
    "AUTOMATIONS_SIGNAL_HOURS": "0.01",
}
# By unit, how far a figure may rise and still be flat: a share of it, and an amount besides.
TOLERANCE = {"MB": (0.02, 1), "connections": (0, 4), "kB": (0.1, 32)}
# Each approval adds a row to these, and no setting prunes it: the audit log is kept for good, notices for 90 days.
KEPT = ("automations_auditentry", "automations_notification")

Sample = dict[tuple[str, str], float]

_TABLES = """
    SELECT relname, pg_total_relation_size(relid) / 1024 FROM pg_stat_user_tables
    WHERE relname <> 'chaos_entry' ORDER BY relname
"""
_CONNECTIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name <> 'chaos'"
)


def _megabytes(process: Process) -> float:
    sizes = subprocess.run(["ps", "-o", "rss=", "-s", str(process.popen.pid)], capture_output=True, check=True).stdout
    return sum(map(int, sizes.split())) / 1024


def take_sample(rig: Rig) -> Sample:
    processes = {"web": rig.webs[0], "beat": rig.beats[0], **rig.workers, "Redis": rig.redis.process}
    return {
        **{(name, "MB"): _megabytes(process) for name, process in processes.items()},
        ("PostgreSQL", "connections"): rig.query(_CONNECTIONS)[0][0],
        **{(table, "kB"): size for table, size in rig.query(_TABLES)},
    }


def thirds(samples: list[Sample]) -> Iterator[tuple[str, str, list[float]]]:
    """Each figure's median in each third of the time. The first third is the warm-up."""
    size = len(samples) // 3
    for name, unit in samples[0]:
        series = [sample[name, unit] for sample in samples]
        yield name, unit, [median(part) for part in (series[:size], series[size:-size], series[-size:])]


def growing(samples: list[Sample]) -> list[str]:
    return [
        f"{name} grew from {middle:,.0f} to {last:,.0f} {unit}."
        for name, unit, (_, middle, last) in thirds(samples)
        if name not in KEPT and last > middle * (1 + TOLERANCE[unit][0]) + TOLERANCE[unit][1]
    ]


def soak(rig: Rig, minutes: float, rate: float) -> list[str]:
    rig.start(**RETENTION)
    samples, began = list[Sample](), time.monotonic()
    with Load(rig, SEED, rate) as load, Celery(broker=rig.redis.url()) as celery:
        for index in range(1, round(minutes * 60 / SAMPLE_SECONDS) + 1):
            time.sleep(max(began + index * SAMPLE_SECONDS - time.monotonic(), 0))
            load.check()
            samples.append(sample := take_sample(rig))
            celery.send_task("automations.prune", queue="automations")  # beat would, once an hour
            if index * SAMPLE_SECONDS % 60 == 0:
                totals = (f"{sum(sample[key] for key in sample if key[1] == unit):,.0f} {unit}" for unit in TOLERANCE)
                runs = len(rig.ledger.acknowledged)
                print(f"Minute {index * SAMPLE_SECONDS // 60}: {runs:,} runs", *totals, sep=", ", flush=True)
        load.finish()
    print(f"\n{'Median of each third':56}{'warm-up':>10}{'middle':>10}{'last':>10}")
    for name, unit, medians in thirds(samples):
        if unit != "kB" or len(set(medians)) > 1:
            print(
                f"{f'{name} ({unit})':56}" + "".join(f"{each:10,.1f}" for each in medians) + "  kept" * (name in KEPT)
            )
    # Not the runs' outputs, which have been pruned.
    return [*growing(samples), *audit.database_steps(rig, SEED), *audit.external_steps(rig, SEED, [])]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=5, help="runs a second")
    options = parser.parse_args()
    if options.minutes < 1 or options.rate <= 0:
        parser.error("It takes at least a minute, and a rate above 0.")
    with tempfile.TemporaryDirectory(prefix="soak-") as folder, Rig("threads", Path(folder)) as rig:
        breaches = soak(rig, options.minutes, options.rate)
    return audit.conclude(breaches)


if __name__ == "__main__":
    raise SystemExit(main())
