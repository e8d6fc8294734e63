"""Limits that no other test meets, lowered. `python -m benchmarks.limits` tries them at their defaults."""

import json
import tracemalloc

import pytest

from automations import values
from automations.access import credentials
from automations.approvals.deciding import Decision, decide
from automations.errors import TooLarge
from automations.graph.compiler import validate
from automations.limits import MB, Limits
from automations.models import Approval
from automations.replay.report import replay
from automations.runs import polling, reading
from tests.building import flow, node, step

HOOK = node("in", "trigger.http", path="in", auth="none")


def test_edges():
    document = flow(node("a"), node("b"))
    assert not validate(document, Limits(max_edges=2))
    assert "MAX_EDGES" in validate(document, Limits(max_edges=1))[0].message


def test_a_log_is_cut(flows, settings):
    settings.AUTOMATIONS_MAX_LOG_LINES, settings.AUTOMATIONS_MAX_LOG_LINE_LENGTH = 2, 3
    run = flows.run(flow(node("a", "core.code", code="for n in range(9): print(n, 'long')")))
    assert step(run, "a")["logs"] == ["0 l", "1 l"]


def test_the_default_time_for_a_call(flows, settings, endpoint):
    settings.AUTOMATIONS_HTTP_SECONDS = 0.1
    run = flows.run(flow(node("a", "http.request", url=f"{endpoint.url}/held"), retry={"attempts": 1}))
    assert "0.1 s" in run["error"]


def test_the_time_for_a_document(flows, settings):
    settings.AUTOMATIONS_FORMAT_SECONDS = 1
    endless = "{% set s = 'é' * 500000 %}{% for _ in range(99999) %}{{ s | upper | length }}{% endfor %}"
    assert "FORMAT_SECONDS" in flows.run(flow(node("a", "text.template", template=endless)))["error"]


def test_recipients(flows, settings, mailoutbox):
    settings.AUTOMATIONS_MAX_RECIPIENTS = 2
    mail = flow(node("a", "email.send", to="a@example.com", bcc="{{ $json }}", subject="", text="x"))
    assert flows.run(mail, ["b@example.com"])["status"] == "succeeded"
    assert "MAX_RECIPIENTS" in flows.run(mail, ["b@example.com", "c@example.com"])["error"]
    assert len(mailoutbox) == 1


def test_a_decision(flows, settings):
    settings.AUTOMATIONS_MAX_DECISION_BYTES = 100
    flows.run(flow(node("a", "core.human_in_loop")))
    with pytest.raises(TooLarge, match="MAX_DECISION_BYTES"):
        decide(flows.user, Approval.objects.get().id, "approved", Decision(comment="x" * 100))
    decide(flows.user, Approval.objects.get().id, "approved", Decision(comment="x" * 50))


def test_the_backlog(flows, settings, client):
    settings.AUTOMATIONS_MAX_BACKLOG = 2
    flows.publish(flow(HOOK))
    responses = [client.post("/webhook/in", {}, "application/json") for _ in range(3)]
    assert [each.status_code for each in responses] == [200, 200, 429]
    assert "MAX_BACKLOG" in responses[-1].json()["error"]


def test_waiting_requests(flows, settings):
    settings.AUTOMATIONS_MAX_WAITING_REQUESTS = 1
    run_id = flows.start(flow())
    next(first := polling.watch(run_id, 60))
    assert list(polling.watch(run_id, 60)) == []
    first.close()
    assert list(polling.watch(run_id, 0))


def test_a_replay_stops_when_its_time_is_up(flows, settings):
    flows.run(document := flow(node("a")))
    settings.AUTOMATIONS_REPLAY_SECONDS = 1e-9
    report = replay(flows.user, flows.publish(document).flow)
    assert (report["found"], report["replayed"]) == (1, 0)


def test_a_large_record_is_written_without_being_decoded(flows):
    run = flows.run(flow(node("loop", "core.for_each", items=[0] * 10), node("a", x="{{ trigger }}")), [{}] * 20_000)
    tracemalloc.start()
    try:
        size = sum(map(len, reading.StoredRecord(flows.user, run["id"]).pieces()))
        assert tracemalloc.get_traced_memory()[1] < 3 * size  # decoded, it would take twenty times its size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("size", [1, MB])
def test_rest_gives_the_same_record_whatever_its_size(flows, client, size):
    run = flows.run(flow(node("loop", "core.for_each"), node("a", "core.fail", message='"é"')), ["\0é" + "x" * size])
    token = credentials.create_token(flows.user)
    response = client.get(f"/api/v1/runs/{run['id']}/", headers={"Authorization": f"Bearer {token}"})
    assert (response.streaming, json.loads(response.getvalue())) == (size == MB, values.copy(run))
