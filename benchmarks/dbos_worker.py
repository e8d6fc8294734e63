"""A DBOS worker process. Usage: python -m benchmarks.dbos_worker DATABASE_URL THREADS NAME PORT SLOW_API"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from dbos import DBOS
from urllib3 import PoolManager

from benchmarks.workloads import CALLS, CHAIN_NODES, LOOP_NODES

QUEUE = "bench"
READY = "ready for work"

_http = PoolManager(maxsize=64)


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


@DBOS.step()
def call(item: dict[str, Any]) -> Any:
    return _http.request("POST", sys.argv[5], json=item).json()


@DBOS.workflow(name="calls")
def calls(item: dict[str, Any]) -> dict[str, Any]:
    for _ in range(CALLS):
        item = call(item)
    return item


class Webhooks(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        DBOS.start_workflow(chain if self.path == "/chain" else calls, body)
        self.wfile.write(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")


class Server(ThreadingHTTPServer):
    allow_reuse_port = True  # for both processes
    request_queue_size = 128


def launch(url: str, name: str, connections: int, threads: int) -> None:
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "sys_db_pool_size": connections,
            "application_version": "1",
            "executor_id": name,
            "max_executor_threads": threads,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()


if __name__ == "__main__":
    threads = int(sys.argv[2])
    launch(sys.argv[1], sys.argv[3], connections=threads + 4, threads=64)
    DBOS.register_queue(QUEUE, worker_concurrency=threads, polling_interval_sec=0.01)
    server = Server(("127.0.0.1", int(sys.argv[4])), Webhooks)
    print(READY, flush=True)
    server.serve_forever()
