"""DBOS's side: two worker processes on a queue that they poll every 10 ms."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from dbos import DBOSClient

from benchmarks.dbos_worker import QUEUE, READY
from benchmarks.workloads import CHAIN_NODES, LOOP_ITEMS, LOOP_NODES, after_sets, expect, time_until_done
from devtools.processes import Process, wait_for

_UNFINISHED = "SELECT 1 FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"


class Dbos:
    def __init__(self, database_url: str, folder: Path) -> None:
        self._url, self._folder = database_url, folder
        self._database = psycopg.connect(database_url, autocommit=True)

    @contextmanager
    def serving(self, threads: int) -> Iterator[None]:
        with ExitStack() as stack:
            for name in ("first", "second"):
                log = self._folder / f"dbos-{name}.log"
                log.unlink(missing_ok=True)
                command = [sys.executable, "-m", "benchmarks.dbos_worker", self._url, str(threads), name]
                stack.enter_context(Process(command, log))
                wait_for(lambda: READY in log.read_text(), "DBOS to start")  # noqa: B023
            self._client = DBOSClient(system_database_url=self._url)
            stack.callback(self._client.destroy)
            yield

    def backlog(self, runs: int) -> float:
        outputs = [after_sets(n, CHAIN_NODES) for n in range(runs)]
        return self._time("chain", [{"n": n} for n in range(runs)], outputs, CHAIN_NODES)

    def loop(self) -> float:
        output = [after_sets(n, LOOP_NODES) for n in range(LOOP_ITEMS)]
        return self._time("loop", [[{"n": n} for n in range(LOOP_ITEMS)]], [output], LOOP_ITEMS * LOOP_NODES)

    def _time(self, workflow: str, inputs: list[Any], outputs: list[Any], steps: int) -> float:
        self._database.execute("TRUNCATE dbos.workflow_status, dbos.operation_outputs CASCADE")
        # On a queue that nobody serves, and then moved, so that the workers see the whole backlog at once.
        ids = [
            self._client.enqueue(
                {"workflow_name": workflow, "queue_name": "held", "app_version": "1"}, each
            ).workflow_id
            for each in inputs
        ]
        self._database.execute("UPDATE dbos.workflow_status SET queue_name = %s", [QUEUE])
        seconds = time_until_done(self._database, _UNFINISHED, "workflow_uuid", ids[-1])

        found = {each.workflow_id: each.output for each in self._client.list_workflows(status="SUCCESS")}
        expect([found.get(each) for each in ids], outputs, "outputs")
        recorded = self._database.execute("SELECT count(*) FROM dbos.operation_outputs").fetchone()
        expect(recorded, (len(ids) * steps,), "number of steps")
        return seconds
