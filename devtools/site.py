"""The product as its users have it: the `automations` program and HTTP."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import urllib3

from devtools.processes import Process, free_port, is_listening, wait_for

ROOT = Path(__file__).parents[1]
PROGRAM = Path(sys.executable).with_name("automations")
_NOT_INHERITED = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL")


class Site(ExitStack):
    """Its processes end when it is left. Without DATABASE_URL and REDIS_URL in `env`, it is the embedded profile."""

    def __init__(self, folder: Path, env: Mapping[str, str], program: Path = PROGRAM) -> None:
        super().__init__()
        self.folder, self.program, self.port = folder, program, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **{name: value for name, value in os.environ.items() if name not in _NOT_INHERITED},
            "AUTOMATIONS_DATA": str(folder / "data"),
            "AUTOMATIONS_ALLOW_HOSTS": "127.0.0.1",
            "AUTOMATIONS_BASE_URL": self.url,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
            "COLUMNS": "120",
            **env,
        }

    def command(self, *words: str, input: str | None = None) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *words], env=self.env, input=input, capture_output=True, text=True, timeout=60
        )

    def ask(self, *words: str, exit_code: int = 0) -> Any:
        done = self.command(*words, "--json")
        assert done.returncode == exit_code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def spawn(self, *command: str | Path, **env: str) -> Process:
        log = self.folder / f"{len(list(self.folder.glob('*.log')))}.log"
        return self.enter_context(Process(command, log, env=self.env | env))

    def serve(self, role: str = "web", *options: str, **env: str) -> Process:
        process = self.spawn(self.program, role, "--port", str(self.port), *options, **env)
        wait_for(lambda: is_listening(self.port), role)
        return process

    def worker(self, slots: int = 4, skew: float = 0, **env: str) -> Process:
        program = _python("automations_site", skew)
        return self.spawn(*program, "worker", "--processes", "1", "--slots", str(slots), **env)

    def celery_worker(self, pool: str, concurrency: int, skew: float = 0, **env: str) -> Process:
        """As a project would start its own."""
        options = ["--pool", pool, "--concurrency", str(concurrency)]
        return self.spawn(*_python("celery", skew), "-A", "automations_site.celery", "worker", *options, **env)

    def beat(self, **env: str) -> Process:
        return self.spawn(self.program, "beat", **env)

    @cached_property
    def token(self) -> str:
        return str(self.ask("token", "create")["token"])

    def api(self, path: str, body: object = None) -> urllib3.BaseHTTPResponse:
        headers, method = {"Authorization": f"Bearer {self.token}"}, "GET" if body is None else "POST"
        return urllib3.request(method, f"{self.url}/api/v1/{path}", json=body, headers=headers, timeout=20)


def _python(module: str, skew: float) -> list[str]:
    return [sys.executable, "-m", *(["devtools.skewed", str(skew)] if skew else []), module]
