import json

import pytest

from automations.access import secrets
from automations.models import Run
from automations.runs import clock
from tests.building import node, statuses, step
from tests.harness import drain, work
from tests.nodes.ai.given import CITY, KEY, WEATHER, every_provider, tool_runs


@every_provider
def test_text_and_token_use(flows, model, asking):
    model.says("Hi.")
    run = flows.run(asking(system="Be brief.", prompt="Greet {{ $json.name }}", max_tokens=321), {"name": "Ann"})
    usage = {"input_tokens": 11, "output_tokens": 7, "requests": 1}
    assert run["output"] == {"value": "Hi.", "usage": usage, "tool_calls": []}
    assert step(run, "ask")["logs"] == ["small read 11 tokens and wrote 7."]
    (call,) = model.endpoint.calls
    assert call.headers[model.key_header].removeprefix("Bearer ") == KEY
    assert all(word in call.body.decode() for word in ("Be brief.", "Greet Ann", "321"))


@every_provider
@pytest.mark.parametrize("json_mode", ["auto", "tool", "prompted"])
def test_an_object(flows, model, asking, json_mode):
    if json_mode == "tool":
        model.calls(("final_answer", {"city": "Oslo"}))
    else:
        model.says('```json\n{"city": "Oslo"}\n```')
    assert flows.output(asking(schema=CITY, json_mode=json_mode))["value"] == {"city": "Oslo"}
    assert "city" in json.dumps(model.asked)


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ({"city": 7}, 'does not fit the schema: city: the value is not of type "string"'),
        ({}, '"city" is a required property'),
        ("Oslo, I think.", "Cannot read the model's answer as JSON"),
        ('{"city": "Oslo", "size": NaN}', "NaN"),
        ("", "answer is empty"),
    ],
)
def test_an_answer_that_does_not_fit_is_asked_for_again(flows, model, asking, answer, error):
    model.says(answer)
    model.says({"city": "Oslo"})
    run = flows.run(asking(schema=CITY))
    assert error in run["steps"][1]["error"]
    assert run["steps"][1]["logs"] == ["small read 11 tokens and wrote 7."]
    assert run["output"]["value"] == {"city": "Oslo"}


@every_provider
@pytest.mark.parametrize(("end", "error"), [("refused", "The model refused"), ("cut", "cut off at max_tokens (4,096)")])
def test_a_refusal_or_a_cut_answer_is_permanent(flows, model, asking, end, error):
    model.says("I would rather", end)
    run = flows.run(asking())
    assert error in run["error"]
    assert statuses(run, "ask") == ["failed"]


@every_provider
@pytest.mark.parametrize("body", ["<html>Gateway</html>", "{}", "[]", '{"id": "1", "choi'])
def test_a_malformed_answer_passes(flows, model, asking, body):
    model.sends(200, body)
    model.says("Hi.")
    run = flows.run(asking())
    assert statuses(run, "ask") == ["failed", "succeeded"]
    assert run["steps"][1]["error"].startswith(("The provider's answer is not of the", "The model's answer is empty"))


@every_provider
@pytest.mark.parametrize("status", [429, 529])
def test_only_we_retry_and_when_the_provider_says(flows, model, asking, status):
    model.sends(status, {"error": {"message": "Slow down"}}, retry_after="200")
    model.says("Hi.")
    run_id = flows.start(asking())
    work()
    assert len(model.asked) == 1
    assert (Run.objects.get().due_at - clock.now()).total_seconds() == pytest.approx(200, abs=20)
    drain()
    run = flows.record(run_id)
    assert f"HTTP {status} from 127.0.0.1" in run["steps"][1]["error"]
    assert run["output"]["value"] == "Hi."


@pytest.mark.parametrize(("status", "code"), [(401, "invalid_api_key"), (429, "insufficient_quota"), (307, "moved")])
def test_what_waiting_cannot_cure_is_permanent_and_shows_no_key(flows, model, asking, status, code):
    model.sends(status, {"error": {"code": code, "message": f"Your key {KEY}"}}, location="/elsewhere")
    run = flows.run(asking())
    assert code in run["error"]
    assert "Your key [secret]" in run["error"]
    assert len(model.asked) == 1


def test_a_key_that_comes_back_is_stored_nowhere(flows, model, asking, weather):
    weather(node("wait", "core.wait_for_signal", key="never"))
    model.calls(("get_weather", {"city": KEY}))
    run_id = flows.start(asking(tools=[WEATHER]))
    work()
    assert tool_runs() == ["waiting"]
    assert KEY not in str([*Run.objects.values(), *(flows.record(run.id) for run in Run.objects.all())])
    assert "[secret]" in Run.objects.get(pk=run_id).position


@every_provider
def test_nothing_comes_from_the_environment(flows, model, asking, monkeypatch):
    for vendor in ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI"):
        for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{vendor}_{name}", "ambient")
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "x-ambient: ambient")
        monkeypatch.setenv(f"{vendor}_BASE_URL", f"{model.endpoint.url}/ambient")
    model.says("Hi.")
    no_key = {"api_key": ""} if model.provider == "openai_compatible" else {}
    assert flows.output(asking(**no_key))["value"] == "Hi."
    assert "ambient" not in str([(call.path, call.headers.items()) for call in model.endpoint.calls])


@pytest.mark.parametrize(("kind", "error"), [("openai", "only to api.openai.com"), ("openai_compatible", "to no host")])
def test_a_key_goes_to_another_host_only_if_it_is_listed(flows, model, asking, kind, error):
    secrets.set_secret(flows.user, flows.organization, "UNLISTED", KEY)
    assert error in flows.run(asking(provider=kind, api_key="UNLISTED"))["error"]
    assert not model.asked


@every_provider
def test_the_guard_applies(flows, model, asking, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = []
    secrets.set_secret(flows.user, flows.organization, "KEY", KEY, hosts=[model.endpoint.url])
    assert "127.0.0.1 is not a public address" in flows.run(asking())["error"]
    assert not model.asked


def test_a_call_has_a_deadline_and_a_size(flows, model, asking, settings):
    slow = asking(base_url=f"{model.endpoint.url}/held", timeout_seconds=0.2, retry={"attempts": 1})
    assert "did not answer within 0.2 s" in flows.run(slow)["error"]
    settings.AUTOMATIONS_MAX_OUTPUT_BYTES = 5_000
    model.says("a" * 6_000)
    assert "The size of the response is over the limit of 5,000" in flows.run(asking())["error"]
