"""What every side must compute, and how the time is taken."""

import time
from dataclasses import dataclass
from typing import Any, Literal, LiteralString

from psycopg import Connection

from devtools.processes import wait_for

CHAIN_NODES = 10
LOOP_ITEMS, LOOP_NODES = 1_000, 3
CALLS, CALL_SECONDS = 3, 0.05
CONNECTIONS = 20


@dataclass(frozen=True)
class Workload:
    title: str
    unit: Literal["runs/s", "ms", "MB"]
    peer: str  # against which the targets count
    must: float
    aim: float

    def ratio(self, ours: float, theirs: float) -> float:
        """How many times better."""
        return ours / theirs if self.unit == "runs/s" else theirs / ours


WORKLOADS = {
    "A": Workload("Webhook to finished run, 10 Set nodes", "runs/s", "n8n", 4, 10),
    "B": Workload("Drain a backlog of such runs", "runs/s", "DBOS", 6, 20),
    "C": Workload("The same, each step committed", "runs/s", "DBOS", 2, 3.5),
    "D": Workload("Webhook, then 3 HTTP calls of 50 ms", "runs/s", "n8n", 2, 3),
    "E": Workload("A, when idle", "ms", "n8n", 1, 2),
    "F": Workload("One run, 1,000 items x 3 nodes", "ms", "DBOS", 10, 20),
    "G": Workload("Memory under A", "MB", "n8n", 2, 3.3),
}


def after_sets(n: int, count: int) -> dict[str, Any]:
    """What `count` Set nodes in a row make of {"n": n}."""
    return {"n": n + count, "text": f"order {n + count - 1}"}


def time_until_done(database: Connection[Any], unfinished: LiteralString, key: LiteralString, last: object) -> float:
    """Seconds until another connection sees everything finished."""
    started = time.perf_counter()
    # The newest run is watched first, by its key, so that the watching takes little from the workers.
    for query, parameters in [(f"{unfinished} AND {key} = %s", [last]), (f"{unfinished} LIMIT 1", [])]:
        wait_for(lambda: not database.execute(query, parameters).fetchone(), "the runs", 900, every=0.004)  # noqa: B023
    return time.perf_counter() - started


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise AssertionError(f"Wrong {what}: {str(found)[:200]}")
