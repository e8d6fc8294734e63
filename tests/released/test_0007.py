"""Runs that the second release left in every state finish right, and none of their steps is done again."""

from django.contrib.auth.models import User

import automations
from automations.approvals import deciding
from automations.flows import publishing, running
from automations.models import Approval, Flow, Memory, Run
from automations.runs import clock, control
from automations.runs.control import Retry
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
}
CALLS_LEFT = [
    *("approved", "backoff", "debounced", "delay", "failed", "inherited", "item 2"),
    *("lane 1", "lane 2", "lost", "pending", "rate 2", "slow 1", "slow 2"),
]


def test_runs_of_the_second_release_go_on(transactional_db, on_call, settings):
    settings.AUTOMATIONS_ENCRYPTION_KEYS = ["the key of the released test data"]
    upgrade_from("0007_trace", lacking=["receive_signal"])
    clock.skip((Run.objects.latest("created_at").created_at - clock.now()).total_seconds())
    assert dict(Run.objects.exclude(waits_for="").values_list("flow__name", "waits_for")) == WAITS
    assert dict(Run.objects.exclude(error_code="").values_list("flow__name", "error_code")) == CODES
    hidden = Flow.objects.exclude(pk__in=Flow.objects.live()).values_list("kind", "archived")
    assert sorted(hidden) == [("file", False), ("flow", True), ("subscription", False)]
    assert Memory.objects.filter(seen_at__isnull=False).count() == 2

    calls = []
    on_call(lambda ctx, value: calls.append(value) or {"value": value})
    flows, ids = Flows(User.objects.get(username="owner")), dict(Run.objects.values_list("flow__name", "id"))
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
    assert sorted(not_done) == ["cancelled", "debounced"]
    outputs = {name: flows.record(run_id)["output"] for name, run_id in ids.items()}
    assert (outputs["Signal"], outputs["Kept signal"]) == ({"payload": "card"}, {"payload": "kept"})
    assert (outputs["Feed"]["items"], outputs["Signing"]["value"][:12]) == ([3], "5bdcc146bf60")
    assert [each["value"] for each in outputs["Parent of a restart"]["value"]] == ["item 4", "item 5"]
