"""Order, branches, errors and loops."""

import pytest

from automations import TemporaryError
from automations.models import Run
from automations.runs import clock
from tests.building import flow, node, order, statuses, step
from tests.harness import skip_to_next_due, work

YES = {"left": 1, "operator": "eq", "right": 1}


def failing(times):
    left = [times]

    def call(ctx, value):
        left[0] -= 1
        if left[0] >= 0:
            raise TemporaryError("not yet")
        return {}

    return call


def test_the_record_has_the_trigger_first_and_resolved_settings_as_input(flows):
    run = flows.run(flow(node("a", n="{{ add $json.n 1 }}", gone="{{ $json.gone }}")), {"n": 1})
    assert (run["status"], run["version"], run["attempt"], run["trigger"]) == ("succeeded", 1, 1, {"n": 1})
    assert order(run) == ["start", "a"]
    assert step(run, "a")["input"] == {"values": {"n": 2, "gone": None}}
    assert "$json.gone" in step(run, "a")["logs"][0]
    assert run["output"] == {"n": 2, "gone": None}


def test_ready_nodes_go_in_file_order_unless_a_reference_says_otherwise(flows):
    nodes = node("c", v="{{ steps.a.v }}"), node("b"), node("a", v=1), node("start", "trigger.manual")
    assert order(flows.run(flow(*nodes, edges="start>a start>b start>c"))) == ["start", "b", "a", "c"]


def test_a_join_runs_once_and_a_reference_revives_nothing(flows):
    nodes = node("if", "core.condition", **YES), node("yes", v=1), node("no", v=2)
    join = node("join", item="{{ $json }}", no="{{ steps.no }}")
    run = flows.run(flow(*nodes, join, edges="start>if:true>yes>join if:false>no>join"))
    assert (statuses(run, "no"), statuses(run, "join")) == (["skipped"], ["succeeded"])
    assert run["output"] == {"item": {"v": 1}, "no": None}


@pytest.mark.parametrize(
    ("mode", "expected"), [("append", [{"a": 1, "b": 1}, {"b": 2}]), ("combine", {"a": 1, "b": 2})]
)
def test_merge(flows, mode, expected):
    nodes = node("x", a=1, b=1), node("y", b=2), node("m", "core.merge", mode=mode)
    assert flows.output(flow(*nodes, edges="start>y>m start>x>m")) == {"value": expected}


def test_merge_flattens_one_level(flows):
    nodes = node("x", "core.constant", value=[1, [2]]), node("y", "core.constant", value=3), node("m", "core.merge")
    assert flows.output(flow(*nodes, edges="start>x>m start>y>m")) == {"value": [1, [2], 3]}


def test_set_lays_values_over_the_item_only_if_asked(flows):
    assert flows.output(flow(node("a", values={"b": 3}, keep=True)), {"a": 1, "b": 2}) == {"a": 1, "b": 3}
    assert "object" in flows.run(flow(node("a", values={}, keep=True)), [1])["error"]


def test_node_reads_what_was_passed_on_and_the_first_of_a_list(flows):
    nodes = node("list", "core.constant", value=[{"v": 1}, {"v": 2}]), node("if", "core.condition", **YES)
    assert flows.output(flow(*nodes, node("out", v='{{ $node["if"].json.v }}'))) == {"v": 1}


def test_ids_of_the_flow_the_run_and_the_actor(flows, owner):
    run = flows.run(flow(node("a", ids=["{{ $workflow.id }}", "{{ $execution.id }}", "{{ $execution.actor }}"])))
    assert run["output"]["ids"] == [str(run["flow"]), str(run["id"]), owner.pk]


def test_pulled_in_nodes_run_once_just_before_a_consumer_that_runs(flows):
    document = flow(
        node("if", "core.condition", **YES),
        node("no", v="{{ steps.unused }}"),
        node("yes", v="{{ steps.outer.v }}"),
        node("again", v="{{ steps.outer.v }}"),
        node("outer", v=["{{ steps.inner.v }}", "{{ $json }}"]),
        node("inner", v=1),
        node("unused"),
        node("behind"),
        edges="start>if:true>yes>again if:false>no inner>behind",
    )
    run = flows.run(document, {"not": "seen"})
    assert order(run) == ["start", "if", "inner", "outer", "yes", "again"]
    assert (statuses(run, "unused"), statuses(run, "behind")) == ([], ["skipped"])
    assert run["output"] == {"v": [1, None]}


def test_a_pulled_in_node_runs_per_item_only_if_it_reads_the_item(flows):
    document = flow(
        node("loop", "core.for_each", items=[1, 2]),
        node("body", v="{{ mul steps.double.v steps.rate.v }}"),
        node("double", v="{{ mul steps.loop.item 2 }}"),
        node("rate", v=10),
        edges="start>loop>body",
    )
    run = flows.run(document)
    assert order(run) == ["start", "loop", "double", "rate", "body", "double", "body"]
    assert run["output"] == {"results": [{"v": 20}, {"v": 40}], "count": 2}


def test_a_disabled_node_passes_its_item_on_but_a_disabled_gate_stays_shut(flows):
    off, gate = node("off", v=1, disabled=True), node("gate", "core.condition", **YES, disabled=True)
    run = flows.run(flow(off, node("next", v="{{ $json.v }}", off="{{ steps.off }}"), gate, node("behind")), {"v": 5})
    assert order(run) == ["start", "next"]
    assert run["output"] == {"v": 5, "off": None}


@pytest.mark.parametrize(("value", "case"), [(7, "7"), ("error", "error"), ("other", "default"), (None, "default")])
def test_switch(flows, value, case):
    switch = node("by", "core.switch", value=value, cases=["7", "7.0", "error"])
    run = flows.run(
        flow(switch, *map(node, ["7", "error", "default"]), edges="start>by:7>7 by:error>error by:default>default")
    )
    assert order(run) == ["start", "by", case]


@pytest.mark.parametrize(
    ("policy", "status", "ran", "output"),
    [
        ("stop", "failed", [], None),
        ("continue", "succeeded_with_errors", ["next"], {"item": {"v": 1}}),
        ("skip", "succeeded_with_errors", [], {"error": "no stock"}),
        ("branch", "succeeded_with_errors", ["caught"], {"item": {"error": "no stock"}}),
        (None, "succeeded_with_errors", ["caught"], {"item": {"error": "no stock"}}),
    ],
)
def test_error_policies(flows, policy, status, ran, output):
    boom = node("boom", "core.fail", message="no stock", on_error=policy)
    after = node("next", item="{{ $json }}"), node("caught", item="{{ $json }}")
    run = flows.run(flow(boom, *after, edges="start>boom>next boom:error>caught"), {"v": 1})
    assert (run["status"], order(run)[1:], run["output"]) == (status, ran, output)


def test_a_failed_gate_that_continues_opens_no_way(flows):
    gate = node("gate", "core.condition", left=None, operator="gt", right=1, on_error="continue")
    assert order(flows.run(flow(gate, node("a"), node("b"), edges="start>gate:true>a gate:false>b"))) == ["start"]


def test_backoff_doubles_up_to_its_cap_and_the_last_attempt_fails_the_run(flows, on_call):
    on_call(failing(99))
    run_id = flows.start(flow(node("a"), node("flaky", "probe.external"), retry={"attempts": 8}))
    waits = []
    work()
    while due := Run.objects.get().due_at:
        assert flows.record(run_id)["status"] == "pending"
        waits.append(round((due - clock.now()).total_seconds()))
        skip_to_next_due()
        work()
    run = flows.record(run_id)
    assert waits == [10, 20, 40, 80, 160, 300, 300]
    assert [each["attempt"] for each in run["steps"]] == [1, 1, *range(1, 9)]
    assert (run["status"], run["error"]) == ("failed", "flaky: not yet")


@pytest.mark.parametrize(
    ("options", "attempts"),
    [({}, 3), ({"retry": {"attempts": 2}}, 2), ({"on_error": "skip"}, 1), ({"on_error": "skip", "retry": {}}, 3)],
)
def test_how_many_attempts_a_node_gets(flows, on_call, options, attempts):
    on_call(failing(99))
    assert statuses(flows.run(flow(node("a", "probe.external", **options))), "a") == ["failed"] * attempts


def test_attempts_are_counted_per_item_and_keep_their_idempotency_key(flows, on_call):
    keys = []

    def call(ctx, value):
        keys.append(ctx.idempotency_key)
        if keys.count(keys[-1]) < 3:
            raise OSError("down")
        return value

    on_call(call)
    run = flows.run(flow(node("loop", "core.for_each"), node("a", "probe.external", value="{{ $json }}")), [5, 6])
    assert run["output"]["results"] == [5, 6]
    assert (len(keys), len(set(keys))) == (6, 2)
    assert run["steps"][2]["error"] == "OSError: down"


def test_a_reference_of_the_wrong_type_is_a_permanent_error(flows):
    run = flows.run(flow(node("nap", "core.delay", seconds="{{ $json }}")), "soon")
    assert statuses(run, "nap") == ["failed"]
    assert 'got "soon"' in run["error"]


def test_a_delay_holds_no_worker_and_its_step_is_updated_in_place(flows):
    run_id = flows.start(flow(node("nap", "core.delay", seconds=70 * 86400), node("out", v="{{ $json }}")), 3)
    work()
    assert (flows.record(run_id)["status"], statuses(flows.record(run_id), "nap")) == ("waiting", ["waiting"])
    assert Run.objects.get().lease is None
    skip_to_next_due()
    work()
    run = flows.record(run_id)
    assert (statuses(run, "nap"), run["output"], run["attempt"]) == (["succeeded"], {"v": 3}, 1)
    assert (step(run, "nap")["finished_at"] - step(run, "nap")["started_at"]).days == 70


def test_a_time_in_the_past_is_not_waited_for(flows):
    run_id = flows.start(flow(node("nap", "core.delay", until="2020-01-01T02:00:00+02:00")))
    work()
    assert flows.record(run_id)["output"] == {"until": "2020-01-01T00:00:00Z"}


def test_each_item_starts_clean_and_gives_what_finished_last(flows):
    document = flow(
        node("loop", "core.for_each", items=[1, 2, 1]),
        node("one", "core.condition", left="{{ $json }}", operator="eq", right=2),
        node("two", v="{{ steps.loop.index }}"),
        node("peek", "core.delay", seconds="{{ default 1 steps.two.v }}", disabled=True),
        edges="start>loop>one:true>two>peek",
    )
    assert flows.output(document)["results"] == [{"result": False}, {"v": 1}, {"result": False}]


def test_loops_nest_wait_and_share_variables(flows):
    document = flow(
        node("rows", "core.for_each", items=[[1, 2], [], [3]]),
        node("cells", "core.for_each"),
        node("nap", "core.delay", seconds=60),
        node("sum", "core.set_variable", name="sum", value="{{ add (default 0 vars.sum) $json }}"),
        node("out", sum="{{ vars.sum }}", last="{{ $json.2.results.0.value }}"),
        edges="start>rows>cells>nap>sum rows:done>out",
    )
    run = flows.run(document)
    assert run["output"] == {"sum": 6, "last": 6}
    assert [each["iteration"] for each in run["steps"] if each["node"] == "sum"] == [[0, 0], [0, 1], [2, 0]]
    assert step(run, "rows")["finished_at"] >= step(run, "sum")["finished_at"]


def test_a_loop_handles_only_its_own_failure(flows):
    document = flow(node("loop", "core.for_each", on_error="skip"), node("boom", "core.fail"))
    assert flows.run(document, "no list")["status"] == "succeeded_with_errors"
    run = flows.run(document, [1, 2])
    assert (run["status"], statuses(run, "loop"), statuses(run, "boom")) == ("failed", ["failed"], ["failed"])


def test_too_many_items(flows):
    run = flows.run(flow(node("loop", "core.for_each", max_items=2), node("a")), [1, 2, 3])
    assert ("max_items is 2" in run["error"], statuses(run, "a")) == (True, [])


def test_a_thousand_nodes_in_a_chain_of_edges_or_of_references(flows):
    chain = [node(f"n{i}", n="{{ add $json.n 1 }}") for i in range(999)]
    assert flows.output(flow(*chain), {"n": 0}) == {"n": 999}
    pulled = [node(f"n{i}", n=f"{{{{ add steps.n{i + 1}.n 1 }}}}") for i in range(998)]
    assert flows.output(flow(*pulled, node("n998", n=0), edges="start>n0")) == {"n": 998}
