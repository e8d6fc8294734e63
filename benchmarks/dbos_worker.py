"""A DBOS worker process. Usage: python -m benchmarks.dbos_worker DATABASE_URL THREADS NAME"""

import sys
import threading
from typing import Any

from dbos import DBOS

from benchmarks.workloads import CHAIN_NODES, LOOP_NODES

QUEUE = "bench"
READY = "ready for work"


@DBOS.step()
def set_values(item: dict[str, Any]) -> dict[str, Any]:
    return {"n": item["n"] + 1, "text": f"order {item['n']}"}


def _sets(item: dict[str, Any], count: int) -> dict[str, Any]:
    for _ in range(count):
        item = set_values(item)
    return item


@DBOS.workflow(name="chain")
def chain(item: dict[str, Any]) -> dict[str, Any]:
    return _sets(item, CHAIN_NODES)


@DBOS.workflow(name="loop")
def loop(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [_sets(item, LOOP_NODES) for item in items]


if __name__ == "__main__":
    url, threads = sys.argv[1], int(sys.argv[2])
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "sys_db_pool_size": threads + 4,
            "application_version": "1",
            "executor_id": sys.argv[3],
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=threads, polling_interval_sec=0.01)
    print(READY, flush=True)
    threading.Event().wait()
