import logging

import pytest
from django.contrib.auth import get_user_model
from prometheus_client.parser import text_string_to_metric_families

import automations
from automations.errors import Invalid
from automations.graph.registry import NODE_TYPES
from automations.models import Run, Tally
from automations.runs import clock, plans
from automations.runs.maintenance import counter, matcher, pruner
from automations.runs.monitoring import health
from automations.runs.worker.loop import Slice
from automations.runs.worker.slots import Slots
from tests.building import flow, node
from tests.harness import work

NEW = flow(node("in", "trigger.event", event="order.paid"), node("a", "probe.receipt"))


def one_slice(queue=""):
    Slice(Slots(4, 4), queue).work()
    return list(Run.objects.order_by("id").values_list("status", flat=True))


@pytest.fixture
def old_process(flows, monkeypatch):
    """One that lacks a node type of a published flow."""
    flows.publish(NEW)
    monkeypatch.delitem(NODE_TYPES, "probe.receipt")
    plans.forget()


def test_in_a_rolling_deploy_a_run_waits_for_a_worker_that_can(flows, old_process, monkeypatch):
    automations.emit("order.paid", {"id": 7})
    flows.start(flow(name="Other"))
    assert one_slice() == ["pending", "succeeded"]
    monkeypatch.undo()
    plans.forget()
    assert one_slice() == ["succeeded", "succeeded"]
    assert flows.record(Run.objects.earliest("id").id)["trigger"] == {"id": 7}


def test_a_node_type_that_is_gone_for_good_fails_its_runs_clearly(flows, old_process):
    run_id = automations.start("Test", user=flows.user)
    assert one_slice() == ["pending"]
    clock.skip(3601)
    assert one_slice() == ["failed"]
    assert 'no node type "probe.receipt"' in flows.record(run_id)["error"]


def test_a_run_that_is_woken_after_hours_is_not_taken_for_abandoned(flows, monkeypatch):
    flows.start(flow(node("wait", "core.wait_for_signal", key="k"), node("a", "probe.receipt")))
    work()
    flows.start(flow(node("wait", "core.wait_for_signal", key="k"), node("a", "probe.receipt")))
    monkeypatch.delitem(NODE_TYPES, "probe.receipt")
    plans.forget()
    assert one_slice() == ["waiting", "pending"]
    Run.objects.filter(status="pending").delete()
    clock.skip(7200)
    automations.signal("k")
    matcher.match()
    clock.skip(100)
    assert (one_slice(), round(health.lateness(), -1)) == (["pending"], 100)


def test_a_flow_is_served_only_from_its_queue(flows, settings):
    with pytest.raises(Invalid, match="AUTOMATIONS_QUEUES"):
        flows.publish(flow(queue="heavy"))
    settings.AUTOMATIONS_QUEUES = ["heavy"]
    flows.start(flow(queue="heavy", name="Heavy"))
    flows.start(flow())
    assert one_slice("heavy") == ["succeeded", "pending"]
    flows.start(flow(queue="heavy", name="Heavy"))
    assert one_slice() == ["succeeded", "succeeded", "pending"]
    settings.AUTOMATIONS_QUEUES = []
    assert one_slice() == ["succeeded"] * 3


def test_metrics(flows, client, settings):
    def read():
        text = client.get("/metrics", headers={"Authorization": "Bearer open"}).content.decode()
        return {
            (each.name.removeprefix("automations_"), *map(each.labels.get, sorted(each.labels))): each.value
            for family in text_string_to_metric_families(text)
            for each in family.samples
        }

    assert client.get("/metrics").status_code == 404
    settings.AUTOMATIONS_METRICS_SECRET = "open"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401

    name, org = 'a "b"\n', str(flows.organization.pk)
    for each in (node("a"), node("a"), node("a", "core.fail", message="no")):
        flows.start(flow(each, name=name))
    work()
    flows.start(flow(name=name))
    clock.skip(100)
    while counter.tally():
        pass
    found = read()
    assert (found["runs", name, org, "pending"], round(found["oldest_due_run_seconds",], -1)) == (1, 100)
    assert [found["runs_ended_total", name, org, status] for status in ("succeeded", "failed")] == [2, 1]
    assert 0 < found["recent_run_seconds", "0.5"] <= found["run_seconds_sum", name, org]

    clock.skip(40 * 24 * 3600)
    pruner.prune()
    assert (Tally.objects.get().hour, read()["runs_ended_total", name, org, "succeeded"]) == (0, 2)


def test_a_log_record_names_its_run_and_node(flows, on_call, caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.addFilter(only := automations.RunFilter())
    on_call(lambda ctx, value: logging.getLogger("shop").info("Hello"))
    run_id = str(flows.run(flow(node("greet", "probe.external")))["id"])
    caplog.handler.removeFilter(only)
    assert [(each.getMessage(), each.run, each.node) for each in caplog.records] == [
        ("Hello", run_id, "greet"),
        (f"Run {run_id} is now succeeded.", run_id, None),
    ]


@pytest.mark.parametrize("page", ["/sign-in/", "/admin/login/", "/members/login/"])
def test_guessing_a_password_is_throttled(db, client, page):
    for name in ("guessed", "other"):
        get_user_model().objects.create_user(name, password="right one", is_staff=True)
    tries = [("guessed", "wrong")] * 5 + [("guessed", "right one"), ("other", "right one")]
    answers = [client.post(page, {"username": name, "password": word}).status_code for name, word in tries]
    assert answers == [200] * 4 + [429, 429, 302]
