"""The child process in which documents are read."""

import pickle
import signal
import socket

import pytest

from automations.errors import TemporaryError
from automations.formats import isolation
from automations.limits import Limits

LIMITS = Limits()
ENDLESS = "{% for n in range(9999) %}{% for m in range(999) %}{{ range(99999)|max }}{% endfor %}{% endfor %}"
SLOW = ("templates.render", ENDLESS, {}, False, LIMITS)


@pytest.fixture
def child(monkeypatch):
    with isolation._take([], LIMITS.max_format_bytes) as made:
        monkeypatch.setattr(isolation, "_take", lambda *_: made)
        yield made
        made.kill()


def test_an_interrupted_call_leaves_no_process(child, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pickle, "load", interrupt)
    with pytest.raises(KeyboardInterrupt):
        isolation.isolated(LIMITS, *SLOW)
    assert child.poll() == -signal.SIGKILL


def test_a_child_that_nobody_waits_for_ends_itself(child):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        target = {"host": "127.0.0.1", "port": silent.getsockname()[1], "user": "nobody"}
        arguments = (target, True, "SELECT 1", [], True, 60, LIMITS)
        pickle.dump(("postgres.query", arguments, 1 - isolation.GRACE_SECONDS), child.stdin)
        child.stdin.close()
        assert child.wait(30) == -signal.SIGALRM


def test_being_killed_from_outside_is_a_passing_error(child):
    child.kill()
    with pytest.raises(TemporaryError, match="status -9"):
        isolation.isolated(LIMITS, *SLOW)
