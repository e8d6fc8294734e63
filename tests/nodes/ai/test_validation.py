import subprocess
import sys

import pytest

from automations.graph import registry
from tests.nodes.ai.given import CITY, LOCAL, ROOT, WEATHER, issues


def referring(reference, **definitions):
    return {"type": "object", "properties": {"a": {"$ref": reference}}, "$defs": definitions}


DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"provider": "openai"}, "api_key: the provider openai needs it"),
        ({"base_url": None}, "base_url: the provider openai_compatible needs it"),
        ({"base_url": "{{ $json.url }}"}, "base_url"),
        ({"model": "../files"}, "a model's name"),
        ({"schema": {"type": "array"}}, '"type": "object"'),
        ({"schema": {"type": "object", "required": "a"}}, "the schema is not valid"),
        ({"schema": referring("http://127.0.0.1:1/a.json")}, "own definitions"),
        ({"schema": referring("#/$defs/a", a={"$dynamicRef": "#a"})}, "not supported"),
        ({"schema": referring("#/$defs/a", a={"$ref": "#/$defs/a"})}, "refers to itself"),
        ({"schema": referring("#/$defs/d0", **DOUBLING)}, "over 10,000 parts"),
        ({"tools": [WEATHER, WEATHER]}, 'two tools are called "get_weather"'),
        ({"tools": [WEATHER | {"flow": "天気"}]}, "give the tool a name"),
        ({"tools": "{{ $json.tools }}"}, "tools"),
    ],
)
def test_bad_settings(settings, problem):
    ((code, message),) = issues("agent.ask", **LOCAL | {"prompt": "{{ $json }}"} | settings)
    assert (code, problem in message) == ("invalid-settings", True), message


def test_a_schema_may_refer_to_its_own_definitions(flows, model, asking):
    model.says({"a": "a" * 5_000 + "!"})
    schema = referring("#/$defs/word", word={"type": "string", "pattern": "^(a+)+$"})
    assert "a: the value does not match" in flows.run(asking(schema=schema, retry={"attempts": 1}))["error"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"cases": []}, "at least 1"),
        ({"cases": ["low_confidence"]}, "cannot be called"),
        ({"cases": ["bug"], "descriptions": {"bgu": "Broken"}}, '"bgu", which is not one of the cases'),
        ({"cases": ["bug"], "threshold": 70}, "threshold"),
    ],
)
def test_bad_cases(settings, problem):
    assert problem in issues("ai.choose", **LOCAL | settings)[0][1]


@pytest.mark.parametrize("name", ["ai.chat", "ai.extract", "ai.classify", "ai.transform", "ai.agent", "ai.embed"])
def test_other_products_names_get_a_hint(name):
    assert issues(name) == [("deprecated-type", f"Use agent.ask or ai.choose instead of {name}.")]


def test_validation_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(registry.EXTRAS, "ai", ("not_installed",))
    ((code, message),) = issues("agent.ask", **LOCAL, prompt="Hello?", schema=CITY)
    assert (code, message.endswith('pip install ".[ai]"')) == ("missing-extra", True)


def test_starting_up_imports_nothing_of_the_extra():
    modules = set(registry.EXTRAS["ai"])
    code = f"import django, sys; django.setup(); import automations.nodes; print({modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
