"""A running `automations up`, and the ways into it."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import urlencode

import urllib3
from django.test import Client

from automations.values import Json
from benchmarks.limits.program import PROGRAM
from benchmarks.ours import set_up_site
from benchmarks.workloads import expect
from devtools.processes import Process, free_port, is_listening, wait_for

MOST_SECONDS = 300
CSRF = "x" * 32


class Site:
    def __init__(self, database_url: str, redis_url: str, folder: Path) -> None:
        os.environ["AUTOMATIONS_MAX_BACKLOG"] = "100000"
        set_up_site(database_url, redis_url, folder)
        os.environ["EXTRA_APPS"] = "benchmarks.scale"
        import_module("benchmarks.scale.automations")
        from automations.cli.options import acting_user

        self.user, self.folder, self.seconds = acting_user(), folder, 0.0
        self._port, self._mcp_port = free_port(), free_port()
        self._pool = urllib3.PoolManager(retries=False, timeout=MOST_SECONDS)
        self._token = self.cli("token", "create")["token"]
        (browser := Client()).force_login(self.user)
        self._cookie = f"csrftoken={CSRF}; " + "; ".join(f"{k}={v.value}" for k, v in browser.cookies.items())

    @contextmanager
    def serving(self) -> Iterator[None]:
        log = self.folder / "log"
        with (
            Process([PROGRAM, "up", "--port", str(self._port)], log),
            Process([PROGRAM, "mcp", "--http", "--allow-mutations", "--port", str(self._mcp_port)], log),
        ):
            wait_for(lambda: is_listening(self._port) and is_listening(self._mcp_port), "the servers", MOST_SECONDS)
            yield

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = perf_counter()
        yield
        self.seconds = perf_counter() - started

    def webhook(self, path: str, body: Json) -> str:
        return str(self._request(self._port, f"/webhook/{path}", json=body).json()["run_id"])

    def rest(self, path: str, body: Json = None) -> Json:
        return self._request(self._port, f"/api/v1/{path}", json=body).json()

    def mcp(self, tool: str, **arguments: Json) -> Json:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        result = self._request(self._mcp_port, "/mcp", json=call).json()["result"]
        expect(result.get("isError") and result, False, f"answer of {tool}")
        return json.loads(result["content"][0]["text"])

    def page(self, path: str, **form: object) -> str:
        """As the signed-in administrator. With a form it is a POST."""
        headers = {"Cookie": self._cookie, "X-CSRFToken": CSRF, "Content-Type": "application/x-www-form-urlencoded"}
        return self._request(self._port, path, headers, body=urlencode(form) or None).data.decode()

    def cli(self, *words: str) -> Json:
        done = subprocess.run([PROGRAM, *words, "--json"], stdout=subprocess.PIPE, check=True, timeout=MOST_SECONDS)
        return json.loads(done.stdout)

    def _request(self, port: int, path: str, headers: Json = None, **content: Any) -> urllib3.BaseHTTPResponse:
        method = "GET" if all(each is None for each in content.values()) else "POST"
        headers = headers or {"Authorization": f"Bearer {self._token}", "Accept": "application/json, text/event-stream"}
        response = self._pool.request(method, f"http://127.0.0.1:{port}{path}", headers=headers, **content)
        expect(response.status >= 400 and response.data, False, f"answer to {path}")
        return response
