"""A key asked of a list, in each place where a run follows a path."""

import json

import pytest

from automations.models import Run
from tests.building import flow, node

ORDERS = [{"status": "paid", "lines": [{"id": 1}]}]


@pytest.mark.parametrize(
    "asking",
    [
        node("gate", "core.condition", left="{{ $json.status }}", operator="eq", right="paid"),
        node("keep", "list.filter", left="{{ $json.lines.id }}", operator="eq", right=1),
        node("new", "list.only_new", key="lines.id"),
    ],
)
def test_the_step_fails_and_says_how_to_loop(flows, asking):
    run = flows.run(flow(asking), ORDERS)
    assert run["status"] == "failed"
    assert "was asked of a list. Loop over the list with core.for_each" in run["error"]


def test_length_is_the_length(flows):
    document = flow(node("out", orders="{{ $json.length }}", letters="{{ $json.0.status.length }}"))
    assert flows.output(document, ORDERS) == {"orders": 1, "letters": 4}


@pytest.mark.parametrize("setting", ["when", "dedupe_key"])
def test_a_list_sent_to_a_trigger_that_asks_for_a_key_is_kept_in_a_failed_run(flows, client, setting):
    hook = node("in", "trigger.http", path="orders", **{setting: '{{ eq $json.status "paid" }}'})
    headers = {"Authorization": f"Bearer {flows.publish(flow(hook, node('out'))).new_secret}"}
    run_id = client.post("/webhook/orders", ORDERS, "application/json", headers=headers).json()["run_id"]
    run = flows.record(run_id)
    assert run["status"] == "failed"
    assert '$json.status: "status" was asked of a list' in run["error"]
    assert json.loads(Run.objects.get(pk=run_id).payload)["body"] == ORDERS
