"""What both sides must compute, and how the time is taken."""

import time
from dataclasses import dataclass
from typing import Any, LiteralString

from psycopg import Connection

from devtools.processes import wait_for

CHAIN_NODES = 10
LOOP_ITEMS, LOOP_NODES = 1_000, 3


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    must: float
    aim: float


BACKLOG = Workload("B", "Drain a backlog, 10 Set nodes", 6, 20)
COMMITTED = Workload("C", "The same, each step committed", 2, 3.5)
LOOP = Workload("F", "One run, 1,000 items x 3 nodes", 10, 20)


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
