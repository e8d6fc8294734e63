"""One product under measurement. The workloads that come by webhook are taken here, the same way for each."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median
from typing import Any, ClassVar, LiteralString

import psutil
import psycopg

from benchmarks.traffic import Hook, post_all
from benchmarks.workloads import CALLS, CHAIN_NODES, CONNECTIONS, after_sets, expect
from devtools.processes import Process, wait_for

IDLE_RUNS, IDLE_SECONDS = 60, 0.05

Figures = Iterator[tuple[str, float]]


class Side(ABC):
    name: ClassVar[str]
    settings: ClassVar[list[Any]]  # of which the fastest is taken
    slow_work_settings: ClassVar[list[Any]] = []  # the same, for H to L
    succeeded: ClassVar[LiteralString]  # counts runs
    lacks: ClassVar[str] = ""  # the letters of those workloads after G in which it takes no part

    def __init__(self, database_url: str, folder: Path) -> None:
        self.database, self.folder = psycopg.connect(database_url, autocommit=True), folder
        self.hooks: dict[str, Hook] = {}
        self.processes: list[Process] = []

    @abstractmethod
    def serving(self, setting: Any = None) -> AbstractContextManager[None]: ...

    def serving_slow_work(self, setting: Any) -> AbstractContextManager[None]:
        """For workloads H to L, each of which has a hook named by its letter."""
        return self.serving(setting)

    @abstractmethod
    def steps(self, workload: str, items: int) -> int:
        """How many steps after the trigger a run of H to L must record. Only K's depend on the items."""

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def results(self) -> list[tuple[Any, int]]:
        """Each successful run's output, and how many steps after the trigger are recorded."""

    @abstractmethod
    def own_figures(self, runs: int) -> Figures:
        """Of the workloads that each product starts in its own way."""

    def figures(self, runs: int, only: str) -> Figures:
        if "A" in only or "G" in only:
            self.chains(runs // 2)  # to warm up
            yield "A", self.chains(runs)
            yield "G", self.memory()
        if "D" in only:
            self.calls(runs // 8)
            yield "D", self.calls(runs // 2)
        if "E" in only:
            yield "E", self.idle()
        if set("BCF") & set(only):
            yield from self.own_figures(runs)

    def trial(self, runs: int) -> float:
        """A rate by which to choose among the settings."""
        self.chains(runs // 2)
        return self.chains(runs)

    def chains(self, runs: int) -> float:
        return self._rate("chain", [after_sets(n, CHAIN_NODES) for n in range(runs)], CHAIN_NODES)

    def calls(self, runs: int) -> float:
        return self._rate("calls", [{"n": n + CALLS} for n in range(runs)], CALLS)

    def _rate(self, flow: str, outputs: list[Any], steps: int) -> float:
        self.clear()
        seconds = self.post(flow, [{"n": n} for n in range(len(outputs))], len(outputs), every=0.01)
        self.check(outputs, steps)
        return len(outputs) / seconds

    def idle(self) -> float:
        self.clear()
        times = []
        for n in range(IDLE_RUNS):
            time.sleep(IDLE_SECONDS)
            times.append(self.post("chain", [{"n": n}], n + 1, every=0.0003))
        self.check([after_sets(n, CHAIN_NODES) for n in range(IDLE_RUNS)], CHAIN_NODES)
        return 1000 * median(times)

    def post(self, flow: str, bodies: list[Any], total: int, every: float, limit: float = 300) -> float:
        """Seconds until another connection sees that so many runs have succeeded."""
        started = time.perf_counter()
        post_all(self.hooks[flow], bodies, min(CONNECTIONS, len(bodies)), limit)
        self.wait_for_runs(total, limit - (time.perf_counter() - started), every)
        return time.perf_counter() - started

    def wait_for_runs(self, total: int, seconds: float, every: float) -> None:
        wait_for(lambda: self.database.execute(self.succeeded).fetchall()[0][0] >= total, "the runs", seconds, every)

    def check(self, outputs: list[Any], steps: int) -> None:
        expect(sorted(self.results(), key=lambda run: run[0]["n"]), [(each, steps) for each in outputs], "results")

    def memory(self) -> float:
        """As the proportional set size, in which a page that two processes share counts once."""
        parents = [psutil.Process(each.popen.pid) for each in self.processes]
        family = [member for parent in parents for member in (parent, *parent.children(recursive=True))]
        return float(sum(each.memory_full_info().pss for each in family) / 2**20)
