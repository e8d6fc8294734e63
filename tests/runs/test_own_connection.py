"""On PostgreSQL, only our own tasks go past Django's cursor."""

from contextlib import contextmanager

import pytest
from celery.app.trace import build_tracer
from django.db import connection

from automations import tasks
from automations.extras import is_installed
from tests.building import flow, node

pytestmark = [pytest.mark.two_writers, pytest.mark.django_db(transaction=True)]

CLAIM = "SET status = 'running'"


@contextmanager
def hooked():
    """What a project's query hook sees."""
    seen = []

    def note(execute, sql, *arguments):
        seen.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        yield seen


def as_a_worker_would(task):
    build_tracer(task.name, task, app=task.app, propagate=True)("id", (), {}, {"id": "id"})


def test_a_request_goes_through_djangos_cursor_and_discards_no_plan(flows, client, monkeypatch):
    flows.publish(flow(node("in", "trigger.http", path="a", auth="none"), node("a")))
    as_a_worker_would(tasks.ping)  # on this very thread, as in a test or a solo worker
    monkeypatch.setattr("automations.runs.sql.database._fetch_prepared", lambda *_: pytest.fail("Bypassed."))
    with hooked() as seen:
        assert client.post("/webhook/a", {}, "application/json").json()["run_id"]
    assert any("FROM automations_webhook" in sql for sql in seen)
    assert any("INSERT INTO automations_run" in sql for sql in seen)


@pytest.mark.parametrize(
    ("call", "is_worker"),
    [(as_a_worker_would, True), (lambda task: task.apply(throw=True), False), (lambda task: task(), False)],
    ids=["worker", "eager", "direct"],
)
def test_only_a_worker_takes_the_shortcut(flows, call, is_worker):
    run_id = flows.start(flow(node("a", n=1)))
    with hooked() as seen:
        call(tasks.work)
    assert flows.record(run_id)["output"] == {"n": 1}
    assert any(CLAIM in sql for sql in seen) != (is_worker and is_installed("psycopg"))
