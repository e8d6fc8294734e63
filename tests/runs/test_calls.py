import pytest

from automations import PermanentError
from automations.models import Run
from automations.runs import control, transitions
from automations.runs.maintenance import settler
from automations.runs.worker.executor import execute
from automations.runs.worker.foreground import see_through
from tests.building import flow, node, statuses, step
from tests.harness import Flows, drain, skip_to_next_due, work
from tests.organizations import BASICS, grant

DOUBLE = flow(node("twice", "core.constant", value="{{ mul $json 2 }}"), name="Child")


def calling(**settings):
    return flow(node("call", "core.call_flow", flow="Child", **settings))


def test_a_call_gives_the_output_of_one_child_or_of_many_in_order(acme):
    acme.flows.publish(DOUBLE)
    assert acme.flows.output(calling(input=21))["value"] == {"value": 42}
    assert acme.flows.output(calling(items=[])) == {"value": [], "run_ids": []}
    output = acme.flows.output(calling(items=list(range(450)), concurrency=300))
    assert output["value"] == [{"value": 2 * n} for n in range(450)]
    assert acme.flows.record(output["run_ids"][7])["trigger"] == 7


def test_no_more_children_than_the_concurrency_are_under_way(acme):
    acme.flows.publish(
        flow(node("nap", "core.delay", seconds="{{ $json }}"), node("out", n="{{ $json }}"), name="Child")
    )
    run_id, most = acme.flows.start(calling(items=[50, 10, 30, 5, 20], concurrency=2)), 0
    while work() or Run.objects.filter(finished_at=None):
        most = max(most, Run.objects.filter(flow__name="Child", finished_at=None).count())
        skip_to_next_due()
    assert (most, [each["n"] for each in acme.flows.record(run_id)["output"]["value"]]) == (2, [50, 10, 30, 5, 20])


def test_a_child_that_waits_and_then_fails_fails_the_step(acme):
    acme.flows.publish(
        flow(node("nap", "core.delay", seconds=5), node("no", "core.fail", message="Sold out"), name="Child")
    )
    run = acme.flows.run(calling())
    assert run["error"].startswith('call: no: Sold out (in "Child", run ')
    assert statuses(run, "call") == ["failed"]
    handled = acme.flows.run(calling(on_error="continue"))
    assert (handled["status"], "Sold out" in handled["output"]["error"]) == ("succeeded_with_errors", True)


def test_a_retry_repeats_no_child_that_succeeded(acme, on_call):
    calls, broken = [], {2}

    def charge(ctx, n):
        calls.append(n)
        if n in broken:
            raise PermanentError("Declined")
        return n

    on_call(charge)
    acme.flows.publish(flow(node("charge", "probe.external", value="{{ $json }}"), name="Child"))
    run = acme.flows.run(calling(items=[0, 1, 2, 3, 4], concurrency=1))
    assert ("item 2" in run["error"], calls) == (True, [0, 1, 2])
    broken.clear()
    control.retry(acme.owner, run["id"], control.Retry())
    drain()
    assert (acme.flows.record(run["id"])["output"]["value"], calls) == ([0, 1, 2, 3, 4], [0, 1, 2, 2, 3, 4])


def test_cancelling_the_parent_cancels_children_and_theirs_but_not_those_it_does_not_wait_for(acme):
    acme.flows.publish(flow(node("ask", "core.human_in_loop"), name="Leaf"))
    acme.flows.publish(flow(node("call", "core.call_flow", flow="Leaf"), name="Child"))
    free = node("free", "core.call_flow", flow="Leaf", items=[1, 2], wait=False)
    run_id = acme.flows.start(flow(free, node("call", "core.call_flow", flow="Child", items=[1, 2])))
    work()
    control.cancel(acme.owner, run_id)
    work()
    assert sorted(Run.objects.values_list("status", flat=True)) == ["cancelled"] * 5 + ["waiting"] * 2
    assert len(step(acme.flows.record(run_id), "free")["output"]["run_ids"]) == 2


def test_a_worker_that_dies_after_ending_a_child_loses_no_result(acme, monkeypatch):
    acme.flows.publish(DOUBLE)
    run_id = acme.flows.start(calling(input=1))
    execute(transitions.claim_one(run_id), lambda: False)
    with monkeypatch.context() as patch:
        patch.setattr(settler, "settle", lambda only: 0)
        execute(transitions.claim_one(Run.objects.get(parent=run_id).id), lambda: False)
    assert acme.flows.record(run_id)["waits_for"] == "flow"
    work()
    assert acme.flows.record(run_id)["output"]["value"] == {"value": 2}


def test_a_flow_that_calls_itself_stops_at_the_chain_limit(acme):
    assert "MAX_CHAIN_DEPTH" in acme.flows.run(calling() | {"name": "Child"})["error"]


@pytest.mark.usefixtures("unchecked")
def test_calling_borrows_no_rights(acme):
    acme.far_flows.publish(DOUBLE)
    assert 'no flow "Child"' in acme.flows.run(calling())["error"]
    grant(acme.teammate, acme.org, *BASICS)
    Flows(acme.teammate, acme.org).publish(DOUBLE)
    for rights, missing in [(["view_flow"], "run_flow"), (["run_flow"], "view_run_data")]:
        grant(acme.owner, acme.org, *BASICS, *rights)
        assert missing in acme.flows.run(calling(input=1))["error"]
    assert acme.flows.output(calling(input=1, wait=False))["value"] is None
    assert Run.objects.get(flow__name="Child").owner == acme.teammate


def test_the_command_line_sees_children_through_until_one_needs_a_person(acme):
    acme.flows.publish(flow(node("nap", "core.delay", seconds=0.05), name="Child"))
    other = acme.flows.start(flow(name="Other"))
    acme.flows.publish(flow(node("ask", "core.human_in_loop"), name="Asks"))
    run_id = acme.flows.start(
        flow(*calling(items=[1, 2, 3], concurrency=2)["nodes"], node("b", "core.call_flow", flow="Asks"))
    )
    see_through(run_id, lambda: False)
    assert [each["status"] for each in acme.flows.record(run_id)["steps"]] == ["succeeded", "succeeded", "waiting"]
    assert (Run.objects.get(flow__name="Asks").status, Run.objects.get(pk=other).status) == ("waiting", "pending")


def test_children_that_start_together_each_count_against_the_chain_limit(acme, settings):
    settings.AUTOMATIONS_MAX_CHAIN_RUNS = 5
    acme.flows.publish(DOUBLE)
    assert len(acme.flows.output(calling(items=[1] * 5))["value"]) == 5
    error = acme.flows.run(calling(items=[1] * 7))["error"]
    assert "MAX_CHAIN_RUNS" in error
    assert "item 5," in error
