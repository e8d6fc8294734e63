"""Retrying parents and children does nothing twice."""

import pytest
from django.db import OperationalError

from automations import Conflict, PermanentError
from automations.flows import bulk
from automations.flows.selection import Selection
from automations.hooks import hooks
from automations.models import Run
from automations.runs import clock, control, transitions
from automations.runs.control import Retry
from automations.runs.maintenance import settler, timeouts
from automations.runs.worker import leases
from automations.runs.worker.executor import execute
from tests.building import flow, node
from tests.harness import drain, work

CHARGE = node("charge", "probe.external", value="{{ trigger }}")
CHILD = flow(CHARGE, name="Child")
NEWEST, RESTART = Retry(mode="newest"), Retry(mode="restart")


def calling(name="Test", calls="Child", flow_settings=None, **settings):
    return flow(node("call", "core.call_flow", flow=calls, **settings), name=name, **flow_settings or {})


@pytest.fixture
def bank(on_call):
    """Takes each amount but those that are `declined`."""

    class Bank(list):
        declined = {2}

        def __call__(self, ctx, amount):
            if amount in self.declined:
                raise PermanentError("Declined")
            self.append(amount)
            return amount

    on_call(made := Bank())
    return made


def failed_child():
    return Run.objects.get(flow__name="Child", status="failed", successor=None).id


def retried(flows, run_id, how=None):
    run_id = control.retry(flows.user, run_id, how or Retry())
    drain()
    return flows.record(run_id)


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_child_that_was_started_over_answers_its_parents_call(flows, bank, has_ended):
    flows.publish(CHILD)
    parent = flows.run(calling(items=[1, 2, 3]))["id"]
    second = retried(flows, failed_child(), RESTART)["id"]
    bank.declined = ()
    third = control.retry(flows.user, second, RESTART)
    if has_ended:
        drain()
    output = retried(flows, parent)["output"]
    assert (output["value"], output["run_ids"][1], bank) == ([1, 2, 3], str(third), [1, 3, 2])


def test_a_run_is_started_over_once_and_its_children_are_then_left_alone(flows, bank):
    flows.publish(CHILD)
    parent = flows.run(calling(input=2))["id"]
    child, bank.declined = failed_child(), ()
    retried(flows, parent, RESTART)
    for run_id, how in [(parent, RESTART), (child, Retry()), (child, RESTART)]:
        with pytest.raises(Conflict, match="has been started over"):
            control.retry(flows.user, run_id, how)
    assert bulk.retry(flows.user, Selection(status="failed"), Retry()).count == 0
    drain()
    assert bank == [2]


def test_a_parent_is_not_started_over_while_its_child_goes_on(flows, bank):
    flows.publish(CHILD)
    parent = flows.run(calling(input=2))["id"]
    control.retry(flows.user, failed_child(), Retry())
    with pytest.raises(Conflict, match="is under way"):
        control.retry(flows.user, parent, RESTART)


@pytest.mark.parametrize("how", [Retry(), RESTART])
@pytest.mark.parametrize("in_a_child", [False, True])
def test_no_retry_starts_a_node_that_is_in_flight_however_slow(flows, on_call, in_a_child, how):
    calls, refusals = [], []

    def slow(ctx, value):
        calls.append(value)
        for _ in range(4):  # far longer than a lease
            clock.skip(20)
            timeouts.time_out()
            settler.settle()
            leases.renew()
        try:
            control.retry(flows.user, run_id, how)
        except Conflict as error:
            refusals.append(str(error))
        refusals.append(bulk.retry(flows.user, Selection(flow="Test"), how).count)

    on_call(slow)
    flows.publish(CHILD)
    limit = {"timeout_seconds": 30}
    run_id = flows.start(calling(flow_settings=limit) if in_a_child else flow(CHARGE, **limit))
    work()
    assert ("still in flight" in refusals[0], refusals[1:]) == (True, [0])
    assert (retried(flows, run_id)["status"], len(calls)) == ("succeeded", 1)


@pytest.mark.parametrize("effect", ["pure", "database", "external"])
def test_a_run_can_be_retried_as_soon_as_its_worker_has_let_go(flows, on_call, effect):
    on_call(lambda ctx, value: None)
    run_id = flows.start(flow(node("nap", "core.delay", seconds=9), node("a", f"probe.{effect}"), timeout_seconds=30))
    work()
    control.end_delay(flows.user, run_id)
    claims = transitions.claim_one(run_id)
    transitions.end(Run.objects.all(), Run.Code.TIMED_OUT, "Too late.")
    execute(claims, lambda: False)
    assert retried(flows, run_id)["status"] == "succeeded"


def test_one_retry_is_enough_for_a_parent_that_timed_out_just_as_its_child_failed(flows, bank):
    flows.publish(CHILD)
    parent = flows.start(calling(input=2, flow_settings={"timeout_seconds": 30}))
    for _ in ("parent", "child"):
        execute(transitions.claim_one(Run.objects.ready().get().id), lambda: False)
    clock.skip(31)
    assert timeouts.time_out() == 1
    bank.declined = ()
    assert (retried(flows, parent)["status"], bank) == ("succeeded", [2])


def test_a_call_that_passes_the_time_asks_for_the_same_when_it_is_retried(flows, bank):
    flows.publish(CHILD)
    parent = flows.run(calling(items=["{{ now }}", 2]))["id"]
    clock.skip(60)
    bank.declined = ()
    assert (retried(flows, parent)["status"], bank[1:]) == ("succeeded", [2])


def test_the_newest_version_of_a_parent_takes_the_newest_of_its_children_and_theirs(flows, bank):
    flows.publish(flow(CHARGE, node("broken", "core.fail"), name="Child"))
    flows.publish(calling("Middle", input=1))
    parent = flows.run(calling(calls="Middle"))["id"]
    flows.publish(flow(CHARGE, node("mended", v=1), name="Child"))
    assert retried(flows, parent)["status"] == "failed"
    assert (retried(flows, parent, NEWEST)["output"]["value"]["value"], bank) == ({"v": 1}, [1])


def test_a_child_that_does_not_fit_its_newest_version_says_so_and_repeats_nothing(flows, bank):
    flows.publish(flow(CHARGE, node("broken", "core.fail"), name="Child"))
    parent = flows.run(calling(input=1))["id"]
    flows.publish(flow(CHARGE | {"name": "renamed"}, name="Child"))
    error = retried(flows, parent, NEWEST)["error"]
    assert f'Run {failed_child()} cannot go on in its newest version. "charge" has run' in error
    assert bank == [1]


def test_an_edited_call_replaces_the_failed_item_and_keeps_what_succeeded(flows, bank):
    flows.publish(CHILD)
    parent = flows.run(calling(items=[1, 2, 3]))["id"]
    flows.publish(calling(items=[3, 20, 1]))
    assert "Item 0 has been run" in retried(flows, parent, NEWEST)["error"]
    flows.publish(calling(items=[1, 20, 3, 4]))
    assert (retried(flows, parent, NEWEST)["output"]["value"], bank) == ([1, 20, 3, 4], [1, 3, 20, 4])


def test_a_child_that_could_not_start_is_started_by_its_parents_retry(flows, bank, settings):
    flows.publish(CHILD)
    settings.AUTOMATIONS_MAX_CHAIN_RUNS = 1
    parent = flows.run(calling(items=[1, 3]))["id"]
    settings.AUTOMATIONS_MAX_CHAIN_RUNS = 10
    assert (retried(flows, parent)["output"]["value"], bank) == ([1, 3], [1, 3])


def test_a_passing_database_error_does_not_lose_the_failure_flow(flows, monkeypatch):
    def fails(run):
        raise OperationalError("deadlock detected")

    flows.publish(flow(name="Alarm"))
    with monkeypatch.context() as patch:
        patch.setattr(hooks, "run_failed", fails)
        run_id = flows.run(flow(node("no", "core.fail"), failure_flow="Alarm"))["id"]
        with pytest.raises(Conflict, match="still being reported"):
            control.retry(flows.user, run_id, Retry())
    drain()
    assert Run.objects.get(flow__name="Alarm").status == "succeeded"
