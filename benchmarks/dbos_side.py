"""DBOS's side: two processes, which poll a queue every 10 ms, and start a webhook's workflow at once.

For H to K it is one process with async workflows.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dbos import DBOSClient

from benchmarks.dbos_worker import QUEUE, READY
from benchmarks.side import Figures, Side
from benchmarks.traffic import Hook
from benchmarks.workloads import ANSWER_NODES, CHAIN_NODES, LOOP_ITEMS, LOOP_NODES, after_sets, expect, time_until_done
from devtools.processes import Process, free_port, wait_for

_UNFINISHED = "SELECT 1 FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"


class Dbos(Side):
    name = "DBOS"
    settings = [8, 16, 32]  # threads in each process
    slow_work_settings = [2, 4, 8, 32]  # threads in which async workflows write to the database
    succeeded = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"
    lacks = "L"  # it has no list nodes, so L would time plain Python

    def __init__(self, database_url: str, folder: Path, slow_api: str) -> None:
        super().__init__(database_url, folder)
        self._url, self._slow_api, self._port = database_url, slow_api, str(free_port())
        self.hooks = {name: Hook(f"http://127.0.0.1:{self._port}/{name}") for name in ("chain", "calls", *"HIJK")}

    def serving(self, setting: Any = None) -> AbstractContextManager[None]:
        return self._serving("benchmarks.dbos_worker", setting, "first", "second")

    def serving_slow_work(self, setting: Any) -> AbstractContextManager[None]:
        return self._serving("benchmarks.dbos_async", setting, "async")

    @contextmanager
    def _serving(self, module: str, threads: int, *names: str) -> Iterator[None]:
        self.processes = []
        with ExitStack() as stack:
            for name in names:
                (log := self.folder / f"dbos-{name}.log").unlink(missing_ok=True)
                arguments = [self._url, str(threads), name, self._port, self._slow_api]
                self.processes.append(stack.enter_context(Process([sys.executable, "-m", module, *arguments], log)))
                wait_for(lambda: READY in log.read_text(), "DBOS to start")
            self._client = DBOSClient(system_database_url=self._url)
            stack.callback(self._client.destroy)
            yield

    def steps(self, workload: str, items: int) -> int:
        return {"H": 1, "I": ANSWER_NODES, "J": 1, "K": items}[workload]

    def clear(self) -> None:
        self.database.execute("TRUNCATE dbos.workflow_status, dbos.operation_outputs CASCADE")

    def results(self) -> list[tuple[Any, int]]:
        steps = Counter(each for (each,) in self.database.execute("SELECT workflow_uuid FROM dbos.operation_outputs"))
        return [(each.output, steps[each.workflow_id]) for each in self._client.list_workflows(status="SUCCESS")]

    def trial(self, runs: int) -> float:
        self.backlog(runs // 4)
        return runs / self.backlog(runs)

    def own_figures(self, runs: int) -> Figures:
        rate = runs / self.backlog(runs)
        yield from [("B", rate), ("C", rate), ("F", 1000 * self.loop())]  # it commits every step, so B and C are one

    def backlog(self, runs: int) -> float:
        outputs = [after_sets(n, CHAIN_NODES) for n in range(runs)]
        return self._time("chain", [{"n": n} for n in range(runs)], outputs, CHAIN_NODES)

    def loop(self) -> float:
        output = [after_sets(n, LOOP_NODES) for n in range(LOOP_ITEMS)]
        return self._time("loop", [[{"n": n} for n in range(LOOP_ITEMS)]], [output], LOOP_ITEMS * LOOP_NODES)

    def _time(self, workflow: str, inputs: list[Any], outputs: list[Any], steps: int) -> float:
        self.clear()
        # On a queue that nobody serves, and then moved, so that the workers see the whole backlog at once.
        ids = [
            self._client.enqueue(
                {"workflow_name": workflow, "queue_name": "held", "app_version": "1"}, each
            ).workflow_id
            for each in inputs
        ]
        self.database.execute("UPDATE dbos.workflow_status SET queue_name = %s", [QUEUE])
        seconds = time_until_done(self.database, _UNFINISHED, "workflow_uuid", ids[-1])

        expect(sorted(self.results(), key=str), sorted(((each, steps) for each in outputs), key=str), "results")
        return seconds
