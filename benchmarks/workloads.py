"""What every side must compute, and how the time is taken."""

import math
import time
from dataclasses import dataclass
from typing import Any, Literal, LiteralString, NamedTuple

from psycopg import Connection

from devtools.processes import wait_for

CHAIN_NODES = 10
LOOP_ITEMS, LOOP_NODES = 1_000, 3
CALLS, CALL_SECONDS = 3, 0.05
CONNECTIONS = 20
ANSWER_NODES = 3
FIRST_WORKLOADS = frozenset("ABCDEFG")  # which share one start of a side


@dataclass(frozen=True)
class Workload:
    title: str
    unit: Literal["runs/s", "answers/s", "s", "ms", "MB"]
    must: float
    aim: float | str
    peer: str | None = None  # against which the targets count, if not the better one

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    def ratio(self, ours: float, theirs: float) -> float:
        """How many times better."""
        more, less = (ours, theirs) if self.is_rate else (theirs, ours)
        return more / less if less else math.inf


WORKLOADS = {
    "A": Workload("Webhook to finished run, 10 Set nodes", "runs/s", 6, 12),
    "B": Workload("Drain a backlog of such runs", "runs/s", 25, 50),
    "C": Workload("The same, each step committed", "runs/s", 4, 8),
    "D": Workload("Webhook, then 3 HTTP calls of 50 ms", "runs/s", 2, 3),
    "E": Workload("A, when idle", "ms", 2, 4),
    "F": Workload("One run, 1,000 items x 3 nodes", "ms", 4, 10),
    "G": Workload("Memory under A", "MB", 4, "as little as DBOS", peer="n8n"),
    "H": Workload("1,000 webhooks, each with one call of 5 s", "s", 1.2, 1.6),
    "I": Workload("50 callers wait for the answer of 3 Set nodes", "answers/s", 4, 8),
    "J": Workload("200 callers wait for a flow with a call of 1 s", "answers/s", 1.5, 2),
    "K": Workload("One run, 500 items, each a call of 100 ms", "ms", 1, 2),
    "L": Workload("Fetch 50,000 rows, filter, map and sum", "ms", 15, 40),
}


class Figure(NamedTuple):
    value: float
    in_flight: int | None = None  # the most calls that the slow API held at once
    answered: float | None = None  # the share of requests that got the flow's own answer


Found = dict[str, dict[str, list[Figure | None]]]  # by workload and side. None is a round that ran out of time.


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
