"""The product as its users have it: the `automations` program and HTTP."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import urllib3

from devtools.processes import Process, free_port, is_listening, wait_for

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).with_name("automations")
LEASE_SECONDS = 3


class Site(ExitStack):
    def __init__(self, folder, urls):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **{name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"},
            "AUTOMATIONS_DATA": str(folder / "data"),
            "AUTOMATIONS_ALLOW_HOSTS": "127.0.0.1",
            "AUTOMATIONS_BASE_URL": self.url,
            "AUTOMATIONS_LEASE_SECONDS": str(LEASE_SECONDS),
            "EXTRA_APPS": "tests.probes,tests.shop",
            "PYTHONPATH": str(ROOT),
            "COLUMNS": "120",
            **urls,
        }

    def __exit__(self, *details):
        super().__exit__(*details)
        for log in sorted(self.folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-3000:]}")  # shown if the test fails

    def command(self, *words, input=None):
        return subprocess.run([PROGRAM, *words], env=self.env, input=input, capture_output=True, text=True, timeout=60)

    def ask(self, *words, exit_code=0):
        done = self.command(*words, "--json")
        assert done.returncode == exit_code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def shell(self, code):
        command = [sys.executable, ROOT / "manage.py", "shell", "--command", code]
        subprocess.run(command, env=self.env, check=True, capture_output=True, timeout=60)

    def file(self, document):
        path = self.folder / f"{document['name']}.json"
        path.write_text(json.dumps(document))
        return str(path)

    def spawn(self, *command):
        log = self.folder / f"{len(list(self.folder.glob('*.log')))}.log"
        return self.enter_context(Process(command, log, env=self.env))

    def serve(self, role="web", *options):
        process = self.spawn(PROGRAM, role, "--port", str(self.port), *options)
        wait_for(lambda: is_listening(self.port), role)
        return process

    def worker(self, slots=4):
        return self.spawn(PROGRAM, "worker", "--processes", "1", "--slots", str(slots))

    def beat(self):
        return self.spawn(PROGRAM, "beat")

    def everything(self):
        if "REDIS_URL" not in self.env:
            return [self.serve("up")]
        return [self.serve("web", "--processes", "1"), self.worker(), self.beat()]

    def webhook(self, document):
        """Publish a flow, and return a function that posts to it."""
        hook = self.ask("import", self.file(document), "--publish")["webhook"]

        def post(payload=None, **options):
            headers = {"Authorization": f"Bearer {hook['secret']}"}
            response = urllib3.request("POST", hook["url"], json=payload, headers=headers, timeout=20, **options)
            assert response.status == 202, response.data
            return response.json()["run_id"]

        return post

    @cached_property
    def token(self):
        return self.ask("token", "create")["token"]

    def api(self, path, body=None):
        headers, method = {"Authorization": f"Bearer {self.token}"}, "GET" if body is None else "POST"
        return urllib3.request(method, f"{self.url}/api/v1/{path}", json=body, headers=headers, timeout=20)

    def record(self, run_id):
        return self.api(f"runs/{run_id}/").json()

    def wait(self, run_id, status="succeeded", seconds=30):
        return wait_for(lambda: (run := self.record(run_id))["status"] == status and run, status, seconds, 0.05)
