import pytest
from django.contrib.auth.models import Group

from automations.access.secrets import set_secret
from automations.errors import Invalid
from automations.flows import editing, running
from automations.models import Flow, Run, Step
from automations.replay.report import replay
from tests.building import flow, node, statuses
from tests.harness import drain
from tests.organizations import BASICS, grant


def orders(limit=100, text="Order {{ $json.id }} at {{ now }}", *more):
    return flow(
        node("large", "core.condition", left="{{ $json.total }}", operator="gt", right=limit),
        node("nap", "core.delay", seconds=60),
        node("mail", "probe.external", value={"text": text}),
        *more,
    )


@pytest.fixture
def past(acme, on_call):
    """Three runs. After them, calling a node with an effect fails the test."""
    on_call(lambda ctx, value: {"sent": value})
    runs = [acme.flows.run(orders(), {"id": n, "total": total})["id"] for n, total in enumerate([50, 150, 500])]
    on_call(lambda ctx, value: pytest.fail("A replay called a node."))
    return runs


def kinds(report):
    return {run["run"]: [(each["kind"], each["node"]) for each in run["differences"]] for run in report["runs"]}


def test_an_unchanged_draft_differs_in_nothing_and_writes_nothing(acme, past, api):
    steps = Step.objects.count()
    report = api(acme.owner, "flows/Test/replay/", {}).json()
    assert (report["replayed"], report["same"], Run.objects.count(), Step.objects.count()) == (3, 3, 3, steps)
    assert replay(acme.owner, Flow.objects.get(), last=2)["replayed"] == 2


def test_another_branch_is_reported_with_what_it_adds_and_drops(acme, past):
    assert kinds(replay(acme.owner, Flow.objects.get(), orders(200))) == {
        past[1]: [("branch", "large"), ("dropped", "mail"), ("output", None)]
    }
    group = node("group", "probe.add_group", name="x")
    assert kinds(replay(acme.owner, Flow.objects.get(), orders(10, "Order {{ $json.id }} at {{ now }}", group))) == {
        past[0]: [("branch", "large"), ("new", "nap"), ("new", "mail"), ("unknown", "mail")],
        **{run: [("new", "group"), ("output", None)] for run in past[1:]},
    }
    assert not Group.objects.exists()


def test_another_input_and_a_failure_are_shown(acme, past):
    [change] = replay(acme.owner, Flow.objects.get(), orders(100, "No. {{ $json.id }}"))["runs"][0]["differences"][0][
        "changes"
    ]
    assert (change["path"], change["before"][:7], change["after"]) == ("value.text", "Order 2", "No. 2")
    report = replay(acme.owner, Flow.objects.get(), orders("many"))
    assert report["kinds"]["fails"] == 3


def test_loops_secrets_and_recorded_errors_replay_the_same(acme, endpoint):
    grant(acme.owner, acme.org, *BASICS, "change_secret")
    set_secret(acme.owner, acme.org, "KEY", "s3cret value", hosts=[endpoint.url])
    call = node("call", "http.request", url=endpoint.url + "/{{ $json }}?k={{ secrets.KEY }}", on_error="continue")
    document = flow(node("each", "core.for_each"), node("nap", "core.delay", seconds=5), call)
    assert statuses(acme.flows.run(document, ["a", "b"]), "call") == ["succeeded"] * 2
    acme.flows.run(document, "no list")
    report = replay(acme.owner, Flow.objects.get())
    assert (report["same"], len(endpoint.calls)) == (2, 2)

    call["settings"]["url"] = call["settings"]["url"].replace("KEY", "LIVE_KEY")
    [run] = replay(acme.owner, Flow.objects.get(), flow(*document["nodes"][1:-1], call))["runs"]
    change = {"path": "url", "before": "secrets.KEY", "after": "secrets.LIVE_KEY"}
    assert [each["changes"] for each in run["differences"]] == [[change]] * 2


def test_only_runs_whose_data_the_editor_may_see_are_replayed(acme, past, api):
    assert api(acme.outsider, "flows/Test/replay/", {}).status_code == 404
    grant(acme.teammate, acme.org, "change_flow", "view_run")
    assert api(acme.teammate, "flows/Test/replay/", {}).json()["found"] == 0


def test_a_test_run_takes_pinned_outputs(acme, past, api):
    editing.import_flow(acme.owner, orders(100, "x", node("out", got="{{ $json.id }}")), acme.org)
    pins = {"large": {"output": {}, "fire": ["true"]}, "nap": {"output": None}, "mail": {"output": {"id": 9}}}
    run_id = api(acme.owner, "flows/Test/test/", {"pins": pins}).json()["run_id"]
    drain()
    assert acme.flows.record(run_id)["output"] == {"got": 9}
    for wrong, message in [({"large": {"output": 1}}, "which output"), ({"male": {"output": 1}}, 'mean "mail"')]:
        with pytest.raises(Invalid, match=message):
            running.start_draft(Flow.objects.get(), {}, user=acme.owner, pins=wrong)


def test_a_new_type_order_or_delay_is_a_difference(acme, on_call):
    on_call(lambda ctx, value: None)
    a, b, nap, end = (
        node("a", "probe.external"),
        node("b", "probe.external"),
        node("nap", "core.delay", seconds=5),
        node("end"),
    )
    run_id = acme.flows.run(flow(a, b, nap, end))["id"]
    fan = "start>a start>b start>nap>end"
    for nodes, expected in [
        ([b, a, nap], [("order", "a")]),
        ([a | {"type": "probe.database"}, b, nap], [("new", "a"), ("dropped", "a")]),
        ([a, b, node("nap", "core.delay", seconds=9)], [("changed", "nap")]),
    ]:
        assert kinds(replay(acme.owner, Flow.objects.get(), flow(*nodes, end, edges=fan))) == {run_id: expected}


@pytest.mark.parametrize("failing", [node("a", "http.request", url="{{ $json.no }}"), node("a", "user.get", user="x")])
@pytest.mark.usefixtures("unchecked")
def test_a_step_that_never_got_as_far_as_its_call_replays_the_same(acme, failing):
    assert acme.flows.run(flow(failing))["status"] == "failed"
    assert replay(acme.owner, Flow.objects.get())["same"] == 1
