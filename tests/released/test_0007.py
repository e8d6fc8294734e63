"""Runs that the second release left in every state finish right, and none of their steps is done again."""

import pytest
from django.contrib.auth.models import User

import automations
from automations.approvals import deciding
from automations.engine.calls import first_key
from automations.flows import bulk, publishing, running
from automations.flows.selection import Selection
from automations.models import Approval, Flow, Memory, Run
from automations.runs import clock, control
from automations.runs.control import Retry
from automations.runs.unknown import MarkDone, mark_done
from tests.building import flow, node
from tests.harness import Flows, drain, let_leases_run_out
from tests.released.loading import upgrade_from

WAITS = {
    "Delay": "time",
    "Approval": "approval",
    "Signal": "signal",
    "Kept signal": "time",
    "Waiting parent": "flow",
    "Slow child": "time",
    "Signing": "time",
    "Lane": "time",
}
CODES = {
    "Failed": "failed",
    "Failed parent": "failed",
    "Parent of a restart": "failed",
    "Child": "failed",
    "Cancelled": "cancelled",
    "Owner gone": "owner-gone",
    "Lost answer": "outcome-unknown",
    "Refused": "failed",
}
CALLS_LEFT = [
    *("approved", "backoff", "debounced", "delay", "failed", "inherited", "item 2"),
    *("lane 1", "lane 2", "lost", "pending", "rate 2", "slow 1", "slow 2"),
]


@pytest.fixture
def flows(transactional_db, settings):
    settings.AUTOMATIONS_ENCRYPTION_KEYS = ["the key of the released test data"]
    upgrade_from("0007_trace", lacking=["receive_signal"])
    clock.skip((Run.objects.latest("created_at").created_at - clock.now()).total_seconds())
    return Flows(User.objects.get(username="owner"))


def test_runs_of_the_second_release_go_on(flows, on_call):
    assert dict(Run.objects.exclude(waits_for="").values_list("flow__name", "waits_for")) == WAITS
    assert dict(Run.objects.exclude(error_code="").values_list("flow__name", "error_code")) == CODES
    hidden = Flow.objects.exclude(pk__in=Flow.objects.live()).values_list("kind", "archived")
    assert sorted(hidden) == [("file", False), ("flow", True), ("subscription", False)]
    assert Memory.objects.filter(seen_at__isnull=False).count() == 2

    calls = []
    on_call(lambda ctx, value: calls.append(value) or {"value": value})
    ids = dict(Run.objects.values_list("flow__name", "id"))
    deciding.decide(flows.user, Approval.objects.get().pk, "approved", deciding.Decision())
    automations.signal("paid", "card")
    for name in ("Failed", "Failed parent", "Parent of a restart"):
        control.retry(flows.user, ids[name], Retry())
    publishing.take_over(flows.user, Flow.objects.get(name="Owner gone"))
    control.retry(flows.user, ids["Owner gone"], Retry(as_me=True))
    ids["Feed"] = running.start("Feed", [1, 2, 3], user=flows.user)
    let_leases_run_out()
    drain()

    assert sorted(calls) == CALLS_LEFT
    not_done = Run.objects.filter(successor=None).exclude(status="succeeded").values_list("error_code", flat=True)
    assert sorted(not_done) == ["cancelled", "debounced", "failed", "outcome-unknown"]
    outputs = {name: flows.record(run_id)["output"] for name, run_id in ids.items()}
    assert (outputs["Signal"], outputs["Kept signal"]) == ({"payload": "card"}, {"payload": "kept"})
    assert (outputs["Feed"]["items"], outputs["Signing"]["value"][:12]) == ([3], "5bdcc146bf60")
    assert [each["value"] for each in outputs["Parent of a restart"]["value"]] == ["item 4", "item 5"]


def test_its_lost_answers_are_not_resent_and_its_refusals_get_a_new_key(flows, endpoint, on_call):
    on_call(lambda ctx, value: None)
    lost, refused = (Run.objects.get(flow__name=name).id for name in ("Lost answer", "Refused"))
    assert bulk.retry(flows.user, Selection(flow="Lost answer"), Retry()).count == 0
    mark_done(flows.user, lost, MarkDone())
    flows.publish(flow(node("post", "http.request", method="POST", url=endpoint.url, json={"v": 2}), name="Refused"))
    control.retry(flows.user, refused, Retry(mode="newest"))
    drain()
    assert [flows.record(run_id)["status"] for run_id in (lost, refused)] == ["succeeded"] * 2
    assert endpoint.calls[0].headers["idempotency-key"] != str(first_key(refused, "post", []))
