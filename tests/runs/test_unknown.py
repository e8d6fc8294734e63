"""What people do about a call that may have gone through, also in a run that another called."""

import json
from contextlib import suppress

import pytest
from django.core.management import call_command

from automations import Conflict, Invalid, OutcomeUnknown
from automations.models import AuditEntry, Flow, Run
from automations.replay.report import replay
from automations.runs import clock, control
from automations.runs.control import Retry
from automations.runs.maintenance import timeouts
from automations.runs.unknown import MarkDone, mark_done, unknown_calls
from tests.building import flow, node, statuses, step
from tests.harness import Killed, die, drain, let_leases_run_out, work
from tests.organizations import grant

UNKNOWN = "outcome-unknown"
AFTER = node("after", got="{{ $json }}")


@pytest.fixture
def pay(endpoint):
    """Its first call gets a 504."""
    endpoint.reply("/pay", 504)
    return node("pay", "http.request", url=f"{endpoint.url}/pay", method="POST", json=["{{ $json }}", "{{ now }}"])


def finished(flows, run_id):
    drain()
    return flows.record(run_id)


def test_marking_as_done_goes_on_without_the_call(acme, api, endpoint, pay):
    run_id = acme.flows.run(flow(pay, AFTER))["id"]
    assert api(acme.owner, f"runs/{run_id}/map/").json()["unknown"] == [
        {"run": str(run_id), "node": "pay", "iteration": []}
    ]
    answer = api(acme.owner, f"runs/{run_id}/mark-done/", {"output": {"id": 8202522731445525542}})
    assert (answer.status_code, answer.json()["status"]) == (202, "pending")
    assert api(acme.owner, f"runs/{run_id}/mark-done/", {}).status_code == 409

    run = finished(acme.flows, run_id)
    assert (run["status"], run["output"], len(endpoint.calls)) == ("succeeded", {"got": {"id": 8202522731445525542}}, 1)
    assert statuses(run, "pay") == ["failed", "succeeded"]
    assert step(run, "pay")["logs"] == ["Marked as done by owner. The call was not made again."]
    assert AuditEntry.objects.filter(action="run.marked_done").count() == 1


def test_who_may_mark_a_step_and_give_its_output(acme, api, pay):
    run_id = acme.flows.run(flow(pay, AFTER))["id"]

    def mark(user, body, **token):
        return api(user, f"runs/{run_id}/mark-done/", body, **token).status_code

    assert (mark(acme.outsider, {}), mark(acme.teammate, {}), mark(acme.owner, {}, read_only=True)) == (404, 404, 403)
    grant(acme.teammate, acme.org, "view_run")
    assert mark(acme.teammate, {}) == 403
    grant(acme.teammate, acme.org, "view_run", "run_flow")
    assert (mark(acme.teammate, {"output": 1}), mark(acme.teammate, {})) == (403, 202)
    assert finished(acme.flows, run_id)["output"] == {"got": None}


def test_from_the_command_line(flows, endpoint, pay, capsys):
    run_id = str(flows.run(flow(pay, AFTER))["id"])
    with pytest.raises(SystemExit):
        call_command("automations", "runs", "mark-done", run_id, "--output", "{", "--json")
    assert "as JSON" in json.loads(capsys.readouterr().out)["error"]
    call_command("automations", "runs", "mark-done", run_id, "--output", '{"id": 7}')
    assert capsys.readouterr().out == f"Run {run_id} is pending.\n"
    assert (finished(flows, run_id)["output"], len(endpoint.calls)) == ({"got": {"id": 7}}, 1)


def test_a_retry_sends_it_again_with_the_same_key_and_waits_out_a_409(flows, endpoint, pay):
    endpoint.reply("/pay", 409)
    run_id = flows.run(flow(pay))["id"]
    control.retry(flows.user, run_id, Retry())
    assert statuses(finished(flows, run_id), "pay") == ["failed", "failed", "succeeded"]
    assert len({call.headers["idempotency-key"] for call in endpoint.calls}) == 1


def test_only_the_item_that_was_looked_at_is_marked(flows, endpoint, pay):
    endpoint.reply("/pay", 504)
    run = flows.run(flow(node("loop", "core.for_each"), pay), ["a", "b", "c"])
    mark_done(flows.user, run["id"], how := MarkDone(output="first", attempt=run["attempt"]))
    drain()
    assert unknown_calls(flows.user, run["id"])[0]["iteration"] == [1]
    with pytest.raises(Conflict, match="retried since you looked"):
        mark_done(flows.user, run["id"], how)
    mark_done(flows.user, run["id"], MarkDone(output="second"))
    assert finished(flows, run["id"])["output"]["results"][:2] == ["first", "second"]
    assert [json.loads(call.body)[0] for call in endpoint.calls] == ["a", "b", "c"]


def test_a_refused_call_cannot_be_marked(flows, endpoint, pay):
    endpoint.replies.clear()
    endpoint.reply("/pay", 400)
    with pytest.raises(Conflict, match="Retry it instead"):
        mark_done(flows.user, flows.run(flow(pay))["id"], MarkDone())


def test_a_node_with_several_outputs_needs_to_be_told_which_fire(flows, on_call):
    def lose(ctx, value):
        raise OutcomeUnknown("No answer.")

    on_call(lose)
    run_id = flows.run(flow(node("ask", "probe.fork"), node("a"), node("b"), edges="start>ask:yes>a ask:no>b"))["id"]
    for fire in (None, ["maybe"]):
        with pytest.raises(Invalid, match="yes, no"):
            mark_done(flows.user, run_id, MarkDone(fire=fire))
    mark_done(flows.user, run_id, MarkDone(fire=["no"]))
    run = finished(flows, run_id)
    assert statuses(run, "a") + statuses(run, "b") == ["skipped", "succeeded"]


def test_a_run_that_timed_out_with_a_once_call_in_flight(flows, on_call):
    def die(ctx, value):
        raise Killed

    on_call(die)
    run_id = flows.start(flow(node("pay", "probe.external", once=True), timeout_seconds=5))
    with pytest.raises(Killed):
        work()
    clock.skip(6)
    timeouts.time_out()
    let_leases_run_out()
    assert finished(flows, run_id)["error_code"] == "timed-out"
    mark_done(flows.user, run_id, MarkDone())
    assert finished(flows, run_id)["status"] == "succeeded"


class TestAChildsCall:
    @pytest.fixture
    def parent(self, flows, pay):
        flows.publish(flow(pay, name="Child"))
        return node("call", "core.call_flow", flow="Child", retry={"attempts": 3})

    def test_is_marked_in_the_child(self, flows, endpoint, parent):
        run = flows.run(flow(parent, AFTER))
        child = Run.objects.get(flow__name="Child").id
        assert (run["error_code"], run["error"].count("may have gone through")) == (UNKNOWN, 1)
        assert unknown_calls(flows.user, run["id"]) == [{"run": child, "node": "pay", "iteration": []}]
        with pytest.raises(Conflict, match=f"The call is in run {child}"):
            mark_done(flows.user, run["id"], MarkDone())
        mark_done(flows.user, child, MarkDone(output=7))
        control.retry(flows.user, run["id"], Retry())
        assert (finished(flows, run["id"])["output"], len(endpoint.calls)) == ({"got": 7}, 1)

    def test_is_sent_again_with_its_key_by_a_retry_of_the_parent(self, flows, endpoint, parent):
        run_id = control.retry(flows.user, flows.run(flow(parent))["id"], Retry())
        assert finished(flows, run_id)["status"] == "succeeded"
        first, second = (call.headers["idempotency-key"] for call in endpoint.calls)
        assert (first, Run.objects.count()) == (second, 2)

    def test_reaches_the_error_branch_though_an_earlier_item_was_refused(self, flows, endpoint, parent):
        endpoint.replies["/pay"].insert(0, (400, {}, b""))
        parent["settings"]["items"] = [1, 2]
        run = flows.run(flow(parent, AFTER, edges="start>call:error>after"))
        assert (run["output"]["got"]["code"], len(endpoint.calls)) == (UNKNOWN, 2)


@pytest.mark.parametrize("way", ["failed", "marked", "branch"])
def test_a_replay_takes_the_same_way_and_sends_nothing(flows, endpoint, pay, way):
    run_id = flows.run(flow(pay, AFTER, edges="start>pay:error>after" if way == "branch" else None))["id"]
    if way == "marked":
        mark_done(flows.user, run_id, MarkDone(output=7))
        drain()
    report = replay(flows.user, Flow.objects.get())
    assert (report["replayed"], report["same"], len(endpoint.calls)) == (1, 1, 1)


def test_a_filter_resends_only_when_asked_to(acme, api, endpoint, pay):
    endpoint.reply("/pay", 400)
    endpoint.reply("/pay", 504)
    lost, _, named = (acme.flows.run(flow(pay))["id"] for _ in range(3))
    assert api(acme.owner, "runs/retry/", {"ids": [str(named)]}).json() == {"count": 1, "refused": []}
    outcome = api(acme.owner, "runs/retry/", {"status": "failed"}).json()
    assert (outcome["count"], [each["id"] for each in outcome["refused"]]) == (1, [str(lost)])
    assert api(acme.owner, "runs/retry/", {"status": "failed", "resend": True}).json()["count"] == 1
    assert (finished(acme.flows, lost)["status"], len(endpoint.calls)) == ("succeeded", 6)


def test_a_node_whose_worker_was_lost_in_mid_call_cannot_be_renamed_for_a_retry(flows, on_call):
    on_call(die)
    run_id = flows.start(flow(node("pay", "probe.external")))
    while flows.record(run_id)["status"] != "failed":
        with suppress(Killed):
            drain()
        let_leases_run_out()
    flows.publish(flow(node("charge", "probe.external")))
    with pytest.raises(Conflict, match="renamed"):
        control.retry(flows.user, run_id, Retry(mode="newest"))
