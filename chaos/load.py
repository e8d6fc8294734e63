"""The site's users. They post webhooks, signal, approve and mark as done, and try again until they get an answer."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Self
from uuid import UUID

import urllib3

from chaos import flows
from chaos.ledger import PATIENCE_SECONDS
from chaos.rig import DATABASE_ERRORS, Rig
from devtools.processes import wait_for

SENDERS = 4
# Senders pause at this backlog, so that on a slow machine the faults do not all fall in the round's first part.
MAX_BACKLOG = 200
UNKNOWN = "status = 'failed' AND error_code = 'outcome-unknown'"
UNFINISHED = f"finished_at IS NULL OR {UNKNOWN}"


class Load:
    def __init__(self, rig: Rig, seed: int, rate: float) -> None:
        self.rig, self.seed, self.rate = rig, seed, rate
        self.answering = threading.Lock()  # whoever holds it keeps runs waiting for their signals
        self.posting: set[int] = set()
        self._numbers, self._backlog = count(1), 0
        self._enough, self._over = threading.Event(), threading.Event()
        self._threads = ThreadPoolExecutor(SENDERS + 5)
        self._http = urllib3.PoolManager(maxsize=SENDERS, retries=False, timeout=20)

    def __enter__(self) -> Self:
        self._senders = [self._repeat(self._post, SENDERS / self.rate, self._enough) for _ in range(SENDERS)]
        self._senders.append(self._repeat(self._write_as_another_program, 1, self._enough))
        jobs = self._signal, self._approve, self._settle, self._watch
        self._others = [self._repeat(job, 0.5, self._over) for job in jobs]
        return self

    def __exit__(self, *_: object) -> None:
        self._enough.set()
        self._over.set()
        self._threads.shutdown()

    def check(self) -> None:
        """Raises what has ended a user's thread, if anything has."""
        for job in (*self._senders, *self._others):
            if job.done():
                job.result()

    def send(self, runs: int) -> None:
        """Wait until so many more are acknowledged."""
        acknowledged = self.rig.ledger.acknowledged
        for n in range(len(acknowledged) + 1, len(acknowledged) + runs + 1):
            self.check()
            wait_for(partial(acknowledged.get, n), "room for another run", PATIENCE_SECONDS)

    def finish(self) -> None:
        """Start no more runs, and wait for as long as some still end."""
        self._enough.set()
        for sender in self._senders:
            sender.result()
        self._api("flows/schedule/disable/", {})
        with suppress(TimeoutError):  # the audit names the runs that are left
            while left := self._left():
                wait_for(lambda: self._left() != left, "a run to end", PATIENCE_SECONDS, 0.25)
        self.check()

    def _repeat(self, job: Callable[[], None], seconds: float, until: threading.Event) -> Future[None]:
        def loop() -> None:
            due = time.monotonic()
            while not until.wait(max(due - time.monotonic(), 0)):
                due = time.monotonic() + seconds
                job()

        return self._threads.submit(loop)

    def _post(self) -> None:
        if self._backlog < MAX_BACKLOG:
            n = next(self._numbers)
            url = f"{self.rig.site.url}/webhook/{flows.kind_of(self.seed, n).file['name']}"
            body, headers = {"n": n, "lane": n % flows.LANES}, {"Idempotency-Key": str(n)}
            self.posting.add(n)
            answer = self._insist(partial(self._http.request, "POST", url, json=body, headers=headers))
            self.posting.remove(n)
            self.rig.ledger.acknowledged[n] = answer["run_id"]

    def _write_as_another_program(self) -> None:
        with suppress(*DATABASE_ERRORS):
            self.rig.query("UPDATE chaos_counter SET count = count + 1 WHERE id <= 2")

    def _signal(self) -> None:
        for _ in range(self.rig.ledger.asking.qsize()):
            n = self.rig.ledger.asking.get()
            with self.answering:
                self._api("signals/", {"key": str(n), "payload": f"signal for {n}"})

    def _approve(self) -> None:
        for each in self._api("approvals/")["results"]:
            self._api(f"approvals/{each['id']}/approve/", {"edits": {"note": f"approval of {each['item']['n']}"}})

    def _settle(self) -> None:
        """Mark a call as done if the ledger has it, and retry it if not."""
        ledger, rows = self.rig.ledger, []
        with suppress(*DATABASE_ERRORS):
            rows = self.rig.query(f"SELECT id FROM automations_run WHERE {UNKNOWN}")
        numbers = {run_id: n for n, run_id in ledger.acknowledged.copy().items()}
        for run_id in (str(UUID(str(each))) for (each,) in rows):
            if (n := numbers.get(run_id)) and (step := flows.kind_of(self.seed, n).doubtful):
                with self.answering:  # a frozen worker may yet make its call
                    if any((visit.n, visit.step) == (n, step) for visit in reversed(ledger.visits)):
                        self._api(f"runs/{run_id}/mark-done/", {"output": {"body": {"echo": f"{step} of {n}"}}})
                    else:
                        self._api(f"runs/{run_id}/retry/", {})

    def _watch(self) -> None:
        with suppress(*DATABASE_ERRORS):
            self._backlog = self._count("status = 'pending'")

    def _left(self) -> tuple[int, int] | None:
        """Unfinished runs and waiting writes, in one query, as each becomes the other."""
        runs = f"SELECT count(*) FROM automations_run WHERE {UNFINISHED}"
        [left] = self.rig.query(f"SELECT ({runs}), (SELECT count(*) FROM automations_outbox)")
        return left if any(left) else None

    def _count(self, condition: str) -> int:
        return int(self.rig.query(f"SELECT count(*) FROM automations_run WHERE {condition}")[0][0])

    def _api(self, path: str, body: object = None) -> Any:
        return self._insist(partial(self.rig.site.api, path, body))

    def _insist(self, request: Callable[[], urllib3.BaseHTTPResponse]) -> Any:
        def attempt() -> urllib3.BaseHTTPResponse | None:
            with suppress(urllib3.exceptions.HTTPError):
                if (answer := request()).status < 500:
                    return answer
            return None

        answer = wait_for(attempt, "the site to answer", PATIENCE_SECONDS, every=0.2)
        # 409: an approval or a mark went through, and the answer that said so was lost.
        assert answer.status < 300 or answer.status == 409, answer.data
        return answer.json()
