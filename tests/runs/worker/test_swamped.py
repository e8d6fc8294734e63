"""A worker that has taken more messages than it can answer."""

import pytest
from celery.worker import state

from automations import tasks
from tests.building import flow, node


@pytest.mark.parametrize(
    ("waiting", "known_task", "status"),
    [(20, "this", "succeeded"), (21, "this", "pending"), (21, "one from before the fork", "succeeded")],
)
def test_it_skips_wake_ups_until_it_has_caught_up(flows, monkeypatch, waiting, known_task, status):
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)  # it would end the test's transaction
    monkeypatch.setattr(state, "requests", {known_task: None})
    monkeypatch.setattr(state, "reserved_requests", range(waiting))
    run_id = flows.start(flow(node("a")))
    tasks.work.apply(task_id="this", throw=True)
    assert flows.record(run_id)["status"] == status
