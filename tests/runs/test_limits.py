"""A flow's own limits: dropping, rate, debounce, timeout and backlog."""

from itertools import pairwise

import pytest

import automations
from automations.graph.registry import NODE_TYPES
from automations.models import Run
from automations.runs import clock, control, plans, transitions
from automations.runs.maintenance import pruner, settler, timeouts, waker
from tests.building import flow, node, order, statuses
from tests.harness import drain, skip_to_next_due, work

NAP = node("nap", "core.delay", seconds=60)
ON_EVENT = node("in", "trigger.event", event="ping")
DAY = 24 * 3600


def all_statuses():
    return list(Run.objects.order_by("id").values_list("status", flat=True))


@pytest.mark.parametrize("inserts_race", [False, True])
def test_a_run_whose_key_is_taken_is_dropped_visibly(flows, monkeypatch, inserts_race):
    if inserts_race:
        monkeypatch.setattr("automations.runs.limits.lane_is_full", lambda lane, limit: False)
    document = flow(NAP, concurrency={"key": "{{ $json }}", "when_full": "drop"})
    runs = [flows.start(document, key) for key in "aab"]
    drain()
    flows.run(document, "a")
    assert all_statuses() == ["succeeded", "cancelled", "succeeded", "succeeded"]
    assert (flows.record(runs[1])["trigger"], flows.record(runs[1])["error"][:7]) == ("a", "Dropped")


def test_a_cancelled_run_passes_its_place_on(flows):
    first, second, _ = (flows.start(flow(NAP, concurrency={"limit": 1})) for _ in range(3))
    work()
    for run in (second, first):
        control.cancel(flows.user, run)
    work()
    assert all_statuses() == ["cancelled", "cancelled", "waiting"]


@pytest.mark.parametrize("more", [{}, {"concurrency": {"limit": 2}}])
def test_a_rate_limit_spaces_starts_in_order(flows, more):
    document = flow(rate_limit={"runs": 3, "per_seconds": 60}, **more)
    runs = [flows.start(document) for _ in range(11)]
    work()
    assert all_statuses() == ["succeeded"] * 3 + ["pending"] * 8
    control.cancel(flows.user, runs.pop(3))  # the one that sleeps for all the others
    drain()
    starts = [flows.record(run)["steps"][0]["started_at"].timestamp() for run in runs]
    assert all(a <= b for a, b in pairwise(starts))
    assert all(59.9 < b - a < 62 for a, b in zip(starts, starts[3:], strict=False))


def test_a_long_stop_does_not_let_the_line_burst(flows):
    for _ in range(6):
        flows.start(flow(rate_limit={"runs": 2, "per_seconds": 60}))
    work()
    clock.skip(DAY)
    skip_to_next_due()
    work()
    assert all_statuses().count("succeeded") == 4


def test_only_the_last_of_a_burst_runs(flows):
    flows.publish(flow(ON_EVENT, debounce={"seconds": 10, "key": "{{ $json.user }}"}))
    for number, (user, pause) in enumerate([("a", 6), ("b", 0), ("a", 6), ("a", 11), ("a", 0)]):
        automations.emit("ping", {"user": user, "n": number})
        clock.skip(pause)
    drain()
    assert all_statuses() == ["cancelled", "succeeded", "cancelled", "succeeded", "succeeded"]


def test_a_run_times_out_in_a_wait_and_a_retry_waits_again(flows):
    run_id = flows.start(flow(NAP, node("after"), timeout_seconds=30))
    work()
    clock.skip(31)
    assert timeouts.time_out() == 1
    run = flows.record(run_id)
    assert (run["status"], run["error"], statuses(run, "nap")) == ("failed", transitions.TIMED_OUT, ["failed"])
    control.retry(flows.user, run_id, control.Retry())
    work()
    assert (timeouts.time_out(), statuses(flows.record(run_id), "nap")) == (0, ["failed", "waiting"])


def test_a_call_that_outlasts_the_timeout_is_not_repeated_by_a_retry(flows, on_call):
    calls = []
    on_call(lambda ctx, value: [calls.append(1), clock.skip(31), timeouts.time_out()])
    run = flows.run(flow(node("slow", "probe.external"), timeout_seconds=30))
    assert (run["status"], order(run)) == ("failed", ["start", "slow"])
    control.retry(flows.user, run["id"], control.Retry())
    work()
    assert (flows.record(run["id"])["status"], calls) == ("succeeded", [1])


def test_a_full_backlog_refuses_http_but_no_event_and_no_repeat(flows, client):
    flows.publish(flow(node("in", "trigger.http", path="x", auth="none"), backlog_limit=2))
    answers = [client.post("/webhook/x", headers={"Idempotency-Key": key}) for key in "abca"]
    assert [each.status_code for each in answers] == [200, 200, 429, 200]
    assert (answers[2]["Retry-After"], answers[3].json()) == ("10", answers[0].json())
    work()
    assert client.post("/webhook/x").status_code == 200

    flows.publish(flow(ON_EVENT, name="Events", backlog_limit=1))
    for _ in range(3):
        automations.emit("ping")
    assert Run.objects.filter(flow__name="Events", status="pending").count() == 3


def test_a_run_that_is_claimed_after_its_timeout_does_nothing(flows):
    run_id = flows.start(flow(NAP, node("after"), timeout_seconds=30))
    work()
    clock.skip(61)
    waker.wake_due()
    work()
    assert (flows.record(run_id)["error"], order(flows.record(run_id))) == (transitions.TIMED_OUT, ["start"])


def test_a_parent_that_timed_out_while_awake_brings_its_children_back(flows, settings):
    settings.AUTOMATIONS_KEEP_RUNS = 0
    flows.publish(flow(node("nap", "core.delay", seconds="{{ $json }}"), name="Leaf"))
    flows.publish(flow(node("call", "core.call_flow", flow="Leaf", items=[0, 60]), name="Child"))
    run_id = flows.start(flow(node("call", "core.call_flow", flow="Child"), timeout_seconds=30))
    work()
    settler.wake_caller(run_id)
    clock.skip(31)
    timeouts.time_out()
    work()
    clock.skip(DAY)
    assert pruner.prune() == 0
    with_more_time = flow(node("call", "core.call_flow", flow="Child"))
    flows.publish(with_more_time)
    control.retry(flows.user, run_id, control.Retry(mode="newest"))
    drain()
    assert len(flows.record(run_id)["output"]["value"]["value"]) == 2


def test_a_version_that_no_longer_compiles_does_not_jam_the_rate_limit(flows, monkeypatch, settings):
    settings.AUTOMATIONS_DEPLOY_SECONDS = 0
    limit = {"runs": 1, "per_seconds": 60}
    for _ in range(3):
        flows.start(flow(node("a", "probe.receipt"), rate_limit=limit))
    work()
    monkeypatch.delitem(NODE_TYPES, "probe.receipt")
    plans.forget()
    flows.run(flow(rate_limit=limit))
    assert all_statuses() == ["succeeded", "failed", "failed", "succeeded"]


@pytest.mark.parametrize(("new", "started"), [({"runs": 4, "per_seconds": 3600}, 4), (None, 6)])
def test_raising_a_rate_limit_releases_the_runs_that_wait(flows, new, started):
    for _ in range(6):
        flows.start(flow(rate_limit={"runs": 1, "per_seconds": 3600}))
    work()
    flows.publish(flow(rate_limit=new))
    work()
    assert all_statuses() == ["succeeded"] * started + ["pending"] * (6 - started)


@pytest.mark.parametrize(("more", "ran"), [({"max_wait_seconds": 30}, [3, 7, 11, 15, 19]), ({}, [14, 19])])
def test_a_burst_that_never_pauses_gets_a_run_by_its_longest_wait(flows, more, ran):
    flows.publish(flow(ON_EVENT, debounce={"seconds": 10, **more}))
    for number in range(20):
        automations.emit("ping", number)
        clock.skip(6)
        waker.wake_due()
        work()
    drain()
    assert [number for number, status in enumerate(all_statuses()) if status == "succeeded"] == ran


def test_a_longest_wait_must_be_longer_than_the_pause(flows):
    with pytest.raises(automations.Invalid, match="max_wait_seconds must be more than seconds"):
        flows.publish(flow(debounce={"seconds": 10, "max_wait_seconds": 10}))
