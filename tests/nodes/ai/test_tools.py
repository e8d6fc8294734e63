import json

import pytest
from django.db import connection

from automations.access import secrets
from automations.flows import editing, publishing, running
from automations.models import Flow, Run
from automations.nodes.ai import provider
from automations.nodes.ai.tools import ToolRuns
from automations.replay.report import replay
from automations.runs import control
from automations.runs.unknown import MarkDone, mark_done
from automations.testing import Engine
from tests.building import flow, node, statuses, step
from tests.harness import Flows, Killed, drain, let_leases_run_out, work
from tests.nodes.ai.given import CITY, OSLO, ROME, WEATHER, every_provider, results, tool_runs


@every_provider
def test_flows_as_tools(flows, model, asking, weather):
    model.calls(OSLO, ROME)
    model.calls(OSLO)
    model.says("Sunny.")
    run = flows.run(asking(tools=[WEATHER], max_tool_calls=3))
    output, (first, second, _) = run["output"], map(json.dumps, model.asked)
    assert (output["value"], output["usage"]) == ("Sunny.", {"input_tokens": 33, "output_tokens": 21, "requests": 3})
    children = [flows.record(call["run_id"]) for call in output["tool_calls"]]
    assert [child["trigger"]["city"] for child in children] == ["Oslo", "Rome", "Oslo"]
    assert "The weather in a city." in first
    assert second.index("Sun in Oslo") < second.index("Sun in Rome")
    assert ("c2lnbmVk" in second) == (model.provider in ("anthropic", "google")), "Signed reasoning is sent back."
    assert (statuses(run, "ask"), len(step(run, "ask")["logs"])) == (["succeeded"], 6)


def test_the_model_hears_of_its_mistakes_and_of_a_failed_tool(flows, model, asking, weather):
    weather(node("no", "core.fail", message="No such city."))
    model.calls(("rm", {}), ("get_weather", {"city": 1}), ("get_weather", '{"city'), OSLO)
    model.calls(("final_answer", {"city": "none"}))
    output = flows.output(asking(tools=[WEATHER], schema=CITY))
    errors = [
        "There is no such tool, only get_weather.",
        'The input does not fit the tool\'s schema: city: the value is not of type "string".',
        'The input does not fit the tool\'s schema: the value is not of type "object".',
        "no: No such city.",
    ]
    assert results(model.asked[1]) == [{"error": each} for each in errors]
    assert [call["error"] for call in output["tool_calls"]] == errors
    assert (output["value"], tool_runs()) == ({"city": "none"}, ["failed"])


def test_a_key_that_is_also_a_word_of_the_settings_does_not_garble_later_turns(flows, model, asking, weather):
    """Local servers take any key, and their manuals suggest their own name."""
    secrets.set_secret(flows.user, flows.organization, "OLLAMA_KEY", "ollama", hosts=["127.0.0.1"])
    model.calls(OSLO)
    model.says("Sunny.")
    run = flows.run(asking(tools=[WEATHER], api_key="OLLAMA_KEY", prompt="Ask ollama."))
    assert (run["error"], step(run, "ask")["input"]["prompt"]) == (None, "Ask [secret].")


def test_the_cap_on_calls(flows, model, asking, weather):
    model.calls(OSLO)
    model.calls(("rm", {}), ROME)
    assert "more tool calls than max_tool_calls (2)" in flows.run(asking(tools=[WEATHER], max_tool_calls=2))["error"]
    assert tool_runs() == ["succeeded"]


@pytest.mark.usefixtures("unchecked")
def test_anothers_flow_is_no_tool(flows, model, asking, django_user_model):
    other = Flows(django_user_model.objects.create_superuser("other"), flows.organization)
    other.publish(flow(node("sky"), name="Get weather"))
    assert "has another owner" in flows.run(asking(tools=[WEATHER]))["error"]
    assert not model.asked


def test_a_flow_that_is_its_own_tool_stops_at_the_chain_limit(flows, model, asking, settings):
    settings.AUTOMATIONS_MAX_CHAIN_DEPTH = 1
    for _ in range(2):
        model.calls(("test", {}))
    for _ in range(2):
        model.says("Done.")
    assert flows.output(asking(tools=[{"flow": "Test", "description": "Itself."}]))["value"] == "Done."
    assert "AUTOMATIONS_MAX_CHAIN_DEPTH" in results(model.asked[2])[0]["error"]


@pytest.fixture
def waiting(flows, model, asking, weather):
    """A run whose tool waits for a person."""
    weather(node("may", "core.human_in_loop"))
    model.calls(OSLO)
    model.says("Sunny.")
    run_id = flows.start(asking(tools=[WEATHER]) | {"settings": {"timeout_seconds": 3_600}})
    work()
    assert (flows.record(run_id)["status"], tool_runs()) == ("waiting", ["waiting"])
    return run_id


def test_cancelling_the_caller_cancels_its_tool(flows, model, waiting):
    control.cancel(flows.user, waiting)
    drain()
    assert (tool_runs(), len(model.asked)) == (["cancelled"], 1)


@pytest.mark.parametrize("times_out", [False, True])
def test_a_tool_may_wait_for_a_person(flows, model, waiting, times_out):
    engine = Engine(flows.user)
    if times_out:
        engine.skip(hours=2)
        assert tool_runs() == ["cancelled"]
        control.retry(flows.user, waiting, control.Retry())
        work()
    engine.approve()
    assert (flows.record(waiting)["output"]["value"], tool_runs()) == ("Sunny.", ["succeeded"])
    assert results(model.asked[1]) == [{"output": {"sky": "Sun in Oslo"}}]


def test_retries_repeat_no_tool_call(flows, model, asking, weather):
    model.calls(OSLO)
    model.sends(503, "Busy")
    model.sends(401, "Expired")
    model.says("Sunny.")
    run = flows.run(asking(tools=[WEATHER]))
    assert "Expired" in run["error"]
    control.retry(flows.user, run["id"], control.Retry())
    drain()
    assert (flows.record(run["id"])["output"]["value"], tool_runs()) == ("Sunny.", ["succeeded"])
    assert model.asked[1] == model.asked[2] == model.asked[3]


@pytest.mark.parametrize(("where", "survived"), [("start", 0), ("gather", 0), ("gather", 1), ("post", 1)])
def test_a_crash_repeats_no_tool_call(flows, model, asking, weather, monkeypatch, where, survived):
    holder = provider.Provider if where == "post" else ToolRuns
    real, passed = getattr(holder, where), []

    def dies(*arguments):
        passed.append(result := real(*arguments))
        if len(passed) == survived + 1:
            raise Killed
        return result

    monkeypatch.setattr(holder, where, dies)
    model.calls(OSLO)
    for _ in range(2):
        model.says("Sunny.")
    run_id = flows.start(asking(tools=[WEATHER]))
    with pytest.raises(Killed):
        work()
    let_leases_run_out()
    drain()
    run = flows.record(run_id)
    assert (run["output"]["value"], statuses(run, "ask"), tool_runs()) == ("Sunny.", ["succeeded"], ["succeeded"])
    assert len(model.asked) == 2 + (where == "post")


def test_no_transaction_is_open_while_the_model_thinks(flows, model, asking, weather, monkeypatch):
    blocks, depths, real = connection.atomic_blocks, [], provider.Provider.post
    monkeypatch.setattr(provider.Provider, "post", lambda *given: depths.append(len(blocks)) or real(*given))
    model.calls(OSLO)
    model.says("Sunny.")
    flows.output(asking(tools=[WEATHER]))
    assert depths == [len(blocks)] * 2


def test_each_item_of_a_loop_has_its_own_conversation(flows, model, weather):
    for call in (OSLO, ROME):
        model.calls(call)
        model.says(call[1]["city"])
    ask = node("ask", "agent.ask", **model.settings, prompt="{{ $json }}", tools=[WEATHER])
    output = flows.output(flow(node("each", "core.for_each"), ask), [1, 2])
    assert [each["value"] for each in output["results"]] == ["Oslo", "Rome"]
    assert results(model.asked[3]) == [{"output": {"sky": "Sun in Rome"}}]


def test_replay_calls_no_model_and_no_tool(flows, model, asking, weather):
    model.calls(OSLO)
    model.says("Sunny.")
    flows.output(asking(tools=[WEATHER]))
    past = Flow.objects.get(name="Test")
    assert "Goodbye?" not in json.dumps(replay(flows.user, past), default=str)
    assert "Goodbye?" in json.dumps(replay(flows.user, past, asking(tools=[WEATHER], prompt="Goodbye?")), default=str)
    assert (len(model.asked), tool_runs()) == (2, ["succeeded"])


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_tool_whose_outcome_is_unknown_is_left_to_a_person(flows, model, asking, weather, endpoint, is_marked):
    weather(node("order", "http.request", method="POST", url=f"{endpoint.url}/order", json={}))
    endpoint.reply("/order", 504)
    model.calls(OSLO)
    model.says("Sunny.")
    run = flows.run(asking(tools=[WEATHER]))
    assert (run["error_code"], endpoint.paths[1:]) == ("outcome-unknown", ["/order"])
    if is_marked:
        mark_done(flows.user, Run.objects.get(parent=run["id"]).id, MarkDone())
    control.retry(flows.user, run["id"], control.Retry())
    drain()
    assert (flows.record(run["id"])["output"]["value"], tool_runs()) == ("Sunny.", ["succeeded"])
    assert endpoint.paths.count("/order") == (1 if is_marked else 2)


def test_a_changed_question_finds_the_runs_of_its_tools_again(flows, model, asking, weather):
    """Their ids come from the key, which the first retry changes and the second must not."""

    def retry_with(prompt):
        flows.publish(asking(tools=[WEATHER], prompt=prompt))
        control.retry(flows.user, run_id, control.Retry(mode="newest"))
        work()

    weather(node("nap", "core.delay", seconds=60))
    model.sends(400, {})
    model.calls(OSLO)
    model.sends(400, {})
    model.calls(ROME)
    model.says("Sunny.")
    run_id = flows.run(asking(tools=[WEATHER]))["id"]
    retry_with("Second?")
    drain()
    retry_with("Third?")
    drain()
    assert (flows.record(run_id)["output"]["value"], tool_runs()) == ("Sunny.", ["succeeded"] * 2)


def test_a_tool_stays_the_flow_that_it_meant(flows, model, asking, weather):
    asker, tool = flows.publish(asking(tools=[WEATHER])).flow, Flow.objects.get(name=WEATHER["flow"])
    editing.save_draft(flows.user, tool, editing.export_flow(tool) | {"name": "Forecast"}, tool.revision)
    publishing.publish(flows.user, tool, tool.revision)
    flows.publish(flow(node("no", "core.fail", message="The wrong flow."), name=WEATHER["flow"]))
    model.calls(OSLO)
    model.says("Sunny.")
    run_id = running.start(asker, user=flows.user)
    drain()
    [call] = flows.record(run_id)["output"]["tool_calls"]
    assert (call["error"], flows.record(call["run_id"])["flow_name"]) == (None, "Forecast")


@pytest.mark.parametrize("model", ["openai"], indirect=True)
@pytest.mark.parametrize(("name", "reasons"), [("gpt-6.1-sol", True), ("unheard-of", False)])
def test_openai_stores_nothing_so_each_request_holds_all(flows, model, asking, weather, name, reasons):
    model.calls(OSLO)
    model.says("Sunny.")
    assert flows.output(asking(model=name, tools=[WEATHER]))["value"] == "Sunny."
    for request in model.asked:
        assert (request["store"], "previous_response_id" in request) == (False, False)
        assert ("reasoning.encrypted_content" in request.get("include", [])) == reasons
    _, *thoughts, call, result = model.asked[1]["input"]
    assert [each["encrypted_content"] for each in thoughts] == ["c2VhbGVk"] * reasons
    assert (call["type"], json.loads(call["arguments"]), "id" in call) == ("function_call", OSLO[1], reasons)
    assert (result["type"], result["call_id"]) == ("function_call_output", call["call_id"])


def test_of_compatible_servers_only_openais_own_is_sent_store(flows, model, asking, monkeypatch):
    for _ in range(2):
        model.says("Hello.")
        flows.output(asking())
        monkeypatch.setitem(provider.HOMES, "openai", model.url)
    assert [request.get("store") for request in model.asked] == [None, False]
