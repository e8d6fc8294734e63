"""Values stay whole, and stay within their limits."""

import pytest

from automations.errors import TooLarge
from tests.building import flow, node, statuses, step

AWKWARD = {"z": 1, "a": [8202522731445525542, 10**30, 1e300, 1.0, -0.0], "nul": "a\0b", "text": "👩‍🔧 %s \\ '"}
NAP = node("nap", "core.delay", seconds=5)


def test_awkward_values_read_back_equal(flows):
    run = flows.run(flow(node("a", v="{{ $json }}"), NAP, node("b", v="{{ steps.a.v }}")), AWKWARD)
    assert repr(run["output"]["v"]) == repr(run["trigger"]) == repr(AWKWARD)


def test_large_values_read_back_equal(flows):
    payload = ["é" * 20_000, "b"]
    document = flow(node("loop", "core.for_each"), NAP, node("a", v="{{ $json }}"))
    assert flows.output(document, payload)["results"] == [{"v": each} for each in payload]


def test_nul_and_broken_text_survive_in_errors_and_logs(flows, on_call):
    def call(ctx, value):
        ctx.log("a\0b \ud800")
        raise ValueError("c\0d \ud800")

    on_call(call)
    run = flows.run(flow(node("a", "probe.pure", retry={"attempts": 1})))
    assert (step(run, "a")["logs"], run["error"]) == (["a\0b \\ud800"], "a: ValueError: c\0d \\ud800")


def test_python_values_arrive_as_text(flows):
    assert flows.output(flow(node("a", "probe.receipt"))) == {
        "amount": "19.90",
        "at": "2030-01-02T00:00:00Z",
        "id": "00000000-0000-0000-0000-000000000001",
    }


@pytest.mark.parametrize("result", [object(), float("nan")])
def test_an_output_that_is_no_json_fails_for_good(flows, on_call, result):
    on_call(lambda ctx, value: {"v": result})
    run = flows.run(flow(node("a", "probe.pure")))
    assert (statuses(run, "a"), "JSON" in run["error"]) == (["failed"], True)


def test_a_node_cannot_change_what_earlier_steps_gave(flows, on_call):
    on_call(lambda ctx, value: (value["list"].clear(), ctx.item["list"].clear()))
    document = flow(node("a", "probe.pure", value="{{ trigger }}"), node("b", v="{{ trigger.list }}"))
    assert flows.output(document, {"list": [1]}) == {"v": [1]}


def test_only_logs_are_cut(flows, on_call):
    on_call(lambda ctx, value: [ctx.log("x" * 3_000) for _ in range(300)])
    assert step(flows.run(flow(node("a", "probe.pure"))), "a")["logs"] == ["x" * 2_000] * 200


def test_one_steps_output_is_limited_but_a_loops_results_are_not(flows, settings):
    settings.AUTOMATIONS_MAX_OUTPUT_BYTES = 1_000
    assert "AUTOMATIONS_MAX_OUTPUT_BYTES" in flows.run(flow(node("a", v="é" * 500)))["error"]
    document = flow(node("loop", "core.for_each"), node("a", v="x" * 900))
    assert flows.output(document, [1, 2, 3])["count"] == 3


def test_a_full_run_fails_whatever_the_error_policy(flows, settings):
    settings.AUTOMATIONS_MAX_RUN_BYTES = 20_000
    document = flow(node("loop", "core.for_each"), NAP, node("a", v="x" * 1_000, on_error="continue"))
    run = flows.run(document, list(range(100)))
    assert "AUTOMATIONS_MAX_RUN_BYTES" in run["error"]
    assert len(statuses(run, "a")) < 11


def test_a_value_cannot_nest_without_end(flows):
    wrap = node("wrap", "core.set_variable", name="v", value=["{{ vars.v }}"])
    assert "AUTOMATIONS_MAX_DEPTH" in flows.run(flow(node("loop", "core.for_each"), wrap), [0] * 100)["error"]


def test_variables_are_limited(flows, settings):
    settings.AUTOMATIONS_MAX_VARIABLES = 2
    document = flow(node("loop", "core.for_each"), node("v", "core.set_variable", name="{{ $json }}", value=1))
    assert flows.run(document, ["a", "b", "a"])["status"] == "succeeded"
    assert "AUTOMATIONS_MAX_VARIABLES" in flows.run(document, ["a", "b", "c"])["error"]


def test_an_input_past_the_limit_starts_no_run(flows, settings):
    settings.AUTOMATIONS_MAX_BODY_BYTES = 100
    with pytest.raises(TooLarge, match="AUTOMATIONS_MAX_BODY_BYTES"):
        flows.start(flow(), "x" * 100)
