"""The `automations` program, with its time and memory watched."""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import urllib3
from pydantic_core import from_json

from devtools.processes import Process, free_port, is_listening, wait_for

PROGRAM = Path(sys.executable).with_name("automations")
# Past either of these the program is killed.
MOST_SECONDS, MOST_MB = 900, 3_000


def head(text: bytes) -> Any:
    """As much of a JSON answer as holds its outcome."""
    return from_json(text[:12_000_000], allow_partial=True)


class Program:
    """One trial. `seconds`, `busy` (processor seconds) and `megabytes` are those of the last thing that was watched."""

    def __init__(self, folder: Path, settings: dict[str, int]) -> None:
        self.folder, self.port = folder, free_port()
        self.seconds = self.busy = self.megabytes = 0.0
        self.env = {
            "PATH": os.environ["PATH"],
            "AUTOMATIONS_DATA": str(folder / "data"),
            "AUTOMATIONS_ALLOW_HOSTS": "127.0.0.1",
            **{f"AUTOMATIONS_{name}": str(value) for name, value in settings.items()},
        }
        self._token = ""
        self._pool = urllib3.PoolManager(maxsize=50, retries=False, timeout=MOST_SECONDS)

    def file(self, content: object, name: str = "flow.json") -> str:
        (path := self.folder / name).write_text(json.dumps(content, separators=(",", ":")))
        return str(path)

    def ask(self, *words: str) -> Any:
        with self._start(*words, "--json") as process, self._watching(process):
            process.popen.wait()
        printed = process.log.read_bytes()
        try:
            return head(printed.splitlines()[-1])
        except (ValueError, IndexError):
            return {"error": f"Exit code {process.popen.returncode}. {printed[-200:]!r}"}

    @contextmanager
    def serving(self, *flows: object) -> Iterator[None]:
        for flow in flows:
            self.ask("import", self.file(flow), "--publish")
        self._token = self.ask("token", "create")["token"]
        with self._start("up", "--port", str(self.port)) as process:
            wait_for(lambda: is_listening(self.port), "the server")
            self.request("/api/v1/flows/")
            with self._watching(process):
                yield

    def request(self, path: str, body: bytes | None = None, **headers: str) -> urllib3.BaseHTTPResponse:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        url = f"http://127.0.0.1:{self.port}{path}"
        return self._pool.request("GET" if body is None else "POST", url, body=body, headers=headers)

    def _start(self, *words: str) -> Process:
        (log := self.folder / "printed").unlink(missing_ok=True)
        return Process([PROGRAM, *words], log, env=self.env)

    @contextmanager
    def _watching(self, process: Process) -> Iterator[None]:
        began, over = time.monotonic(), threading.Event()
        self.megabytes = 0
        used: dict[str, float] = {}

        def watch() -> None:
            while True:
                usage = list(_usage(process.popen.pid))
                used.update({pid: seconds for pid, seconds, _ in usage})
                self.busy = sum(used.values())
                self.megabytes = max(self.megabytes, sum(peak for _, _, peak in usage))
                if self.megabytes > MOST_MB or time.monotonic() - began > MOST_SECONDS:
                    process.kill()
                if over.wait(0.05):
                    return

        (watcher := threading.Thread(target=watch)).start()
        try:
            yield
        finally:
            self.seconds = time.monotonic() - began
            over.set()
            watcher.join()


def _usage(session: int) -> Iterator[tuple[str, float, float]]:
    """Each process's id, processor seconds and peak MB. rusage would leave the sandboxes out, and count us in."""
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError):
            if os.getsid(int(name)) == session:
                ticks = Path("/proc", name, "stat").read_text().rpartition(")")[2].split()[11:13]
                peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc", name, "status").read_text())[0]
                yield name, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) / 1024
