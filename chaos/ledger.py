"""What the harness saw for itself: acknowledgements, and every step that called its HTTP endpoint."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

from devtools.processes import wait_for

CALL_SECONDS = 0.02
# How long anything may take that should happen soon. Far more than it needs, as the machine may be busy.
PATIENCE_SECONDS = 60
# Steps that the endpoint treats specially: it refuses the first call of one, and the other earns its run a signal.
FLAKY, ASK = "flaky", "ask"
# It takes every call of this step, but answers 504.
LOST = "lost"
ONCE = "once"
# No step: a worker that has taken writes out of the outbox, and has yet to commit their runs.
RELAY = "relay"


@dataclass(slots=True)
class Visit:
    """One execution of a step with an effect, in the run with the number `n`."""

    effect: str
    key: str | None
    n: int
    step: str
    worker: str
    clock: float | None = None
    refused: bool = False
    arrived: float = field(default_factory=time.monotonic)
    answered: float = math.inf


@dataclass
class _Trap:
    wanted: Callable[[Visit], bool]
    caught: Visit | None = None
    opened: threading.Event = field(default_factory=threading.Event)


class Ledger(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.acknowledged: dict[int, str] = {}
        self.visits: list[Visit] = []
        self.asking: SimpleQueue[int] = SimpleQueue()
        self._refused: set[int] = set()
        self._trap: _Trap | None = None
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def receive(self, visit: Visit) -> None:
        with self._lock:
            self.visits.append(visit)
            if visit.step == FLAKY and visit.n not in self._refused:
                self._refused.add(visit.n)
                visit.refused = True
            if (trap := self._trap) and trap.wanted(visit):
                trap.caught, self._trap = visit, None
        if trap and trap.caught is visit:
            trap.opened.wait()
        elif visit.effect == "external":
            time.sleep(CALL_SECONDS)
        visit.answered = time.monotonic()
        if visit.step == ASK:
            self.asking.put(visit.n)

    @contextmanager
    def holding(self, wanted: Callable[[Visit], bool], what: str) -> Iterator[Visit]:
        """Waits for such a step, and keeps it in flight by not answering."""
        trap = self._trap = _Trap(wanted)
        try:
            yield wait_for(lambda: trap.caught, what, PATIENCE_SECONDS, every=0.005)
        finally:
            self._trap = None
            trap.opened.set()

    def since(self, moment: float) -> list[Visit]:
        return [visit for visit in self.visits if visit.arrived >= moment]

    def wait(self, wanted: Callable[[Visit], bool], what: str, since: float) -> None:
        wait_for(lambda: any(map(wanted, self.since(since))), what, PATIENCE_SECONDS, every=0.1)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Ledger

    def handle(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # the caller was killed
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.receive(visit := Visit(self.path.strip("/"), self.headers["Idempotency-Key"], **body))
        answer = json.dumps({"echo": f"{visit.step} of {visit.n}"}).encode()
        self.send_response(503 if visit.refused else 504 if visit.step == LOST else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_: object) -> None:
        pass
