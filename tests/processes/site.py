"""The site with the tests' own apps, and shorthands for driving it."""

import json
import subprocess
import sys

import urllib3

from devtools import site
from devtools.processes import wait_for
from devtools.site import PROGRAM, ROOT

__all__ = ["LEASE_SECONDS", "PROGRAM", "ROOT", "Site"]

LEASE_SECONDS = 3


class Site(site.Site):
    def __init__(self, folder, urls):
        own = {"AUTOMATIONS_LEASE_SECONDS": str(LEASE_SECONDS), "EXTRA_APPS": "tests.probes,tests.shop"}
        super().__init__(folder, own | urls)

    def __exit__(self, *details):
        super().__exit__(*details)
        for log in sorted(self.folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-3000:]}")  # shown if the test fails

    def shell(self, code):
        command = [sys.executable, ROOT / "manage.py", "shell", "--command", code]
        subprocess.run(command, env=self.env, check=True, capture_output=True, timeout=60)

    def file(self, document):
        path = self.folder / f"{document['name']}.json"
        path.write_text(json.dumps(document))
        return str(path)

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
            assert response.status == 200, response.data
            return response.json()["run_id"]

        return post

    def record(self, run_id):
        return self.api(f"runs/{run_id}/").json()

    def wait(self, run_id, status="succeeded", seconds=30):
        return wait_for(lambda: (run := self.record(run_id))["status"] == status and run, status, seconds, 0.05)
