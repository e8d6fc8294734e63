import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext

from automations import PermanentError, TemporaryError
from automations.access import notifications
from automations.errors import Conflict, Denied, NotFound
from automations.flows import publishing, running
from automations.models import Flow, Run
from automations.runs import control
from automations.runs.control import Retry
from automations.runs.plans import Target
from automations.triggers.firing import fire
from tests.building import flow, node, order, statuses
from tests.harness import Flows, drain, work
from tests.organizations import BASICS, grant, leave

NAP = flow(node("nap", "core.delay", seconds=3600), node("after"))
FAILS = flow(node("no", "core.fail", message="Sold out"))


def test_pending_and_waiting_runs_are_cancelled_by_those_who_may(acme, api):
    waiting = acme.flows.start(NAP)
    work()
    pending = acme.flows.start(NAP)
    assert api(acme.outsider, f"runs/{waiting}/cancel/", {}).status_code == 404
    grant(acme.teammate, acme.org, "view_run")
    assert api(acme.teammate, f"runs/{waiting}/cancel/", {}).status_code == 403
    assert [api(acme.owner, f"runs/{run}/cancel/", {}).json()["status"] for run in (waiting, pending)] == [
        "cancelled"
    ] * 2
    assert api(acme.owner, f"runs/{waiting}/cancel/", {}).status_code == 409
    drain()
    assert [order(acme.flows.record(run)) for run in (waiting, pending)] == [["start"], []]
    assert not notifications.inbox(acme.owner)


@pytest.mark.parametrize("is_last", [False, True])
def test_a_running_run_records_the_call_in_flight_and_goes_no_further(acme, on_call, is_last):
    on_call(lambda ctx, value: str(control.cancel(acme.owner, ctx.run_id)))
    more = [] if is_last else [node("next", "probe.add_group", name="never")]
    run = acme.flows.run(flow(node("call", "probe.external"), *more))
    assert (run["status"], run["error"], order(run)) == ("cancelled", "Cancelled by owner.", ["start", "call"])
    assert not Group.objects.exists()


def test_bulk_actions_follow_the_filter_and_need_one(acme, api):
    naps = [acme.flows.start(NAP) for _ in range(3)]
    other = acme.flows.start(NAP | {"name": "Other"})
    asks = acme.flows.start(flow(node("ask", "core.human_in_loop", timeout_seconds=9)))
    far = acme.far_flows.start(NAP)
    work()
    assert api(acme.owner, "runs/cancel/", {}).status_code == 400
    assert api(acme.owner, f"runs/{asks}/end-delay/", {}).status_code == 409
    assert api(acme.owner, "runs/end-delay/", {"flow": "Test"}).json() == {"count": 3, "refused": []}
    work()
    assert api(acme.owner, "runs/cancel/", {"status": "waiting", "until": "2000-01-01"}).json()["count"] == 0
    assert api(acme.owner, "runs/cancel/", {"status": "waiting"}).json()["count"] == 2
    found = dict(Run.objects.values_list("id", "status"))
    assert [found[run] for run in (*naps, other, asks, far)] == ["succeeded"] * 3 + ["cancelled"] * 2 + ["waiting"]


def test_a_retry_goes_on_at_the_failed_item_with_a_new_round_of_attempts(acme, on_call, api):
    calls = []

    def flaky(ctx, n):
        calls.append(n)
        if n == 2 and calls.count(2) < 6:
            raise TemporaryError("Down")
        return n

    on_call(flaky)
    run = acme.flows.run(
        flow(node("each", "core.for_each"), node("call", "probe.external", value="{{ $json }}")), [1, 2, 3]
    )
    assert api(acme.owner, "runs/retry/", {"flow": "Test"}).json()["count"] == 1
    assert api(acme.owner, f"runs/{run['id']}/retry/", {}).status_code == 409
    drain()
    run = acme.flows.record(run["id"])
    assert (run["output"]["results"], run["error"], calls) == ([1, 2, 3], None, [1, *[2] * 6, 3])


def looped(*body, first="charge"):
    return flow(node(first, "probe.external"), node("each", "core.for_each", items=[1, 2]), *body)


def test_a_fixed_flow_continues_a_run_unless_that_would_repeat_something(acme, on_call):
    calls = []
    on_call(lambda ctx, value: calls.append(ctx.node_name))
    run_id = acme.flows.run(looped(node("half", n="{{ div 1 (sub $json 2) }}")))["id"]
    fixed = node("half", n="{{ $json }}")
    acme.flows.publish(looped(fixed, first="renamed"))
    with pytest.raises(Conflict, match='"charge" has run'):
        control.retry(acme.owner, run_id, Retry(mode="newest"))
    nodes = [*looped(fixed)["nodes"], node("early", "core.for_each", items=[1])]
    acme.flows.publish(flow(*nodes, edges="start>charge>early early:done>each>half"))
    with pytest.raises(Conflict, match='"early" is new'):
        control.retry(acme.owner, run_id, Retry(mode="newest"))
    acme.flows.publish(looped(fixed))
    control.retry(acme.owner, run_id, Retry(mode="newest"))
    drain()
    run = acme.flows.record(run_id)
    assert (run["version"], run["output"]["results"], calls) == (4, [{"n": -1}, {"n": 2}], ["charge"])


def test_starting_over_makes_a_new_run_of_the_newest_version(acme, api):
    old = acme.flows.run(FAILS, {"id": 7})["id"]
    acme.flows.publish(flow())
    new = api(acme.owner, f"runs/{old}/retry/", {"mode": "restart"}).json()["run_id"]
    drain()
    assert (acme.flows.record(old)["status"], acme.flows.record(new)["output"]) == ("failed", {"id": 7})


def test_a_retry_does_not_slip_past_a_filter_that_failed(acme):
    def filtered(when):
        return acme.flows.publish(flow(node("in", "trigger.event", event="x", when=when))).flow

    first = filtered("{{ gt $json.totl 100 }}")
    small, large = (fire(Target(first.id, first.published_id, acme.owner.pk), {"total": n}, "x") for n in (1, 500))
    filtered("{{ gt $json.total 100 }}")
    with pytest.raises(Conflict, match="filter"):
        control.retry(acme.owner, small, Retry(mode="newest"))
    control.retry(acme.owner, large, Retry(mode="newest"))
    drain()
    assert acme.flows.record(large)["output"] == {"total": 500}


@pytest.mark.usefixtures("unchecked")
def test_retrying_borrows_no_rights(acme):
    run_id = acme.flows.run(FAILS)["id"]
    grant(acme.teammate, acme.org, "change_flow", "run_flow", "view_run")
    publishing.take_over(acme.teammate, Flow.objects.get())
    Flows(acme.teammate, acme.org).publish(flow(node("steal", "probe.add_group", name="x")))
    for user, how in [(acme.teammate, Retry()), (acme.teammate, Retry(as_me=True)), (acme.owner, Retry(mode="newest"))]:
        with pytest.raises(Denied):
            control.retry(user, run_id, how)
    with pytest.raises(NotFound):
        control.retry(acme.outsider, run_id, Retry())


def test_a_new_owner_continues_as_themselves_what_was_denied(acme, api):
    run_id = acme.flows.start(flow(node("nap", "core.delay", seconds=9), node("add", "probe.add_group", name="x")))
    work()
    leave(acme.owner)
    grant(acme.teammate, acme.org, *BASICS, "change_flow")
    publishing.take_over(acme.teammate, Flow.objects.get())
    drain()
    assert "as yourself" in notifications.inbox(acme.teammate).get().text
    assert api(acme.teammate, "runs/retry/", {"flow": "Test"}).json()["count"] == 0
    assert api(acme.teammate, "runs/retry/", {"flow": "Test", "as_me": True}).json()["count"] == 1
    work()
    run = Flows(acme.teammate, acme.org).record(run_id)
    assert (run["output"], statuses(run, "nap")) == ({"by": "teammate"}, ["succeeded"])


def test_the_owner_is_told_once_and_the_failure_flow_runs_for_each_run(acme, on_call):
    with pytest.raises(NotFound, match="failure_flow"):
        acme.flows.publish(FAILS | {"settings": {"failure_flow": "Alarm"}})
    alarm = flow(node("ring", "probe.external", value="{{ $json }}"), name="Alarm")
    acme.flows.publish(alarm)
    acme.flows.publish(alarm | {"settings": {"failure_flow": "Alarm"}})
    heard = []

    def ring(ctx, value):
        heard.append(value)
        raise PermanentError("The alarm is broken too.")

    on_call(ring)
    runs = [acme.flows.run(FAILS | {"settings": {"failure_flow": "Alarm"}}) for _ in range(3)]
    running.start_draft(Flow.objects.get(name="Test"), {}, user=acme.owner)
    drain()
    assert [(each["run_id"], each["node"], each["error"]) for each in heard] == [
        (str(run["id"]), "no", "no: Sold out") for run in runs
    ]
    assert [each.title for each in notifications.inbox(acme.owner)] == [
        'A run of "Alarm" failed',
        'A run of "Test" failed',
    ]


def test_a_filter_never_widens_by_mistake_and_named_runs_each_get_an_answer(acme, api):
    run_id, done = acme.flows.start(NAP), acme.flows.start(flow())
    work()
    assert api(acme.owner, "runs/cancel/", {"since": "20990131"}).json()["count"] == 0
    for wrong in ({"since": "2099"}, {"until": "9999-12-31T23:59-14:00"}, {"flow": "", "status": "waiting"}):
        assert api(acme.owner, "runs/cancel/", wrong).status_code in (400, 404)
    answer = api(acme.owner, "runs/cancel/", {"ids": [run_id, done, acme.far_flows.start(NAP)]}).json()
    assert (answer["count"], [each["code"] for each in answer["refused"]]) == (1, ["conflict", "not-found"])


def test_starting_over_by_filter_does_each_piece_of_work_once(acme, api):
    acme.flows.publish(FAILS | {"name": "Child"})
    first = acme.flows.run(flow(node("call", "core.call_flow", flow="Child")))["id"]
    acme.flows.publish(flow(name="Child"))
    for count in (1, 0):
        assert api(acme.owner, "runs/retry/", {"status": "failed", "mode": "restart"}).json()["count"] == count
        drain()
    with pytest.raises(Conflict, match="started over"):
        control.retry(acme.owner, first, Retry())
    publishing.archive(acme.owner, Flow.objects.get(name="Test"))
    with pytest.raises(Conflict, match="archived"):
        control.retry(acme.owner, Run.objects.get(pk=first).successor, Retry(mode="restart"))


def test_a_new_gate_before_the_open_loop_refuses_the_newest_version(acme):
    loop = [node("each", "core.for_each", items=[1]), node("no", "core.fail")]
    run_id = acme.flows.run(flow(*loop))["id"]
    acme.flows.publish(flow(node("gate", "core.condition", left=0, operator="truthy"), *loop))
    with pytest.raises(Conflict, match="the way there has changed"):
        control.retry(acme.owner, run_id, Retry(mode="newest"))


def test_a_round_of_attempts_is_whole_also_after_a_permanent_error(acme, on_call):
    errors = iter([TemporaryError("1"), PermanentError("2"), TemporaryError("3"), TemporaryError("4"), None])

    def call(ctx, value):
        if error := next(errors):
            raise error

    on_call(call)
    run_id = acme.flows.run(flow(node("call", "probe.external")))["id"]
    control.retry(acme.owner, run_id, Retry())
    drain()
    assert statuses(acme.flows.record(run_id), "call") == ["failed"] * 4 + ["succeeded"]


def test_an_heir_does_not_run_a_version_that_they_never_saw(acme):
    run_id = acme.flows.start(flow(node("add", "probe.add_group", name="x")))
    acme.flows.publish(flow())
    leave(acme.owner)
    drain()
    grant(acme.teammate, acme.org, *BASICS, "change_flow")
    publishing.take_over(acme.teammate, Flow.objects.get())
    assert "as yourself" in notifications.inbox(acme.teammate).get().text
    with pytest.raises(Denied, match="not the one that you took over"):
        control.retry(acme.teammate, run_id, Retry(as_me=True))


def test_cancelling_many_takes_a_few_statements_for_each_batch_and_their_children_too(acme, api):
    acme.flows.publish(NAP | {"name": "Child"})
    document = flow(node("call", "core.call_flow", flow="Child"), concurrency={"key": "{{ $json }}"})
    published = acme.flows.publish(document).flow
    for number in range(120):
        running.start(published, number // 2, user=acme.owner)
    work()
    for named in (False, True):
        ids = Run.objects.unfinished().filter(flow=published).order_by("id").values_list("pk", flat=True)
        which = {"ids": list(ids)} if named else {"flow": "Test", "status": "waiting"}
        with CaptureQueriesContext(connection) as queries:
            assert api(acme.owner, "runs/cancel/", which).json() == {"count": 60, "refused": []}
        assert len(queries) < 60
        assert not Run.objects.unfinished().filter(flow__name="Child")
        work()
    assert (Run.objects.count(), Run.objects.unfinished().count()) == (240, 0)
