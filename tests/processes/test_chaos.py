"""The fault harness: one short round, and that it can fail."""

import re
import subprocess
import sys

from tests.conftest import need
from tests.processes.site import ROOT


def play(tmp_path, *options):
    need("initdb")
    need("redis-server")
    command = [sys.executable, "-m", "chaos", "--seeds", "1", "--runs", "50", "--rate", "15"]
    done = subprocess.run([*command, "--logs", tmp_path, *options], cwd=ROOT, capture_output=True, text=True)
    print(done.stdout, done.stderr)  # shown if the test fails
    return done


def test_a_short_round_breaches_nothing(tmp_path):
    faults = ["kill", "kill-in-once", "freeze", "crash-postgres", "flush-redis", "second-beat", "sigterm"]
    done = play(tmp_path, "--faults", *faults)
    assert done.returncode == 0
    assert re.search(r"external steps, [1-9]\d* repeated", done.stdout)


def test_without_fencing_a_thawed_worker_does_a_database_step_again(tmp_path):
    done = play(tmp_path, "--faults", "freeze", "--unfenced")
    assert done.returncode == 1
    assert re.search(r'BREACH: The database step "asked" of run \d+ happened 2 times', done.stdout)
