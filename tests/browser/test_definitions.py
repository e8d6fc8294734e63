"""What validation says of an action, before any browser starts."""

import pytest

import automations
from automations.browser.page import BrowserPage
from automations.conf import config
from automations.errors import Invalid
from automations.graph import registry
from automations.graph.catalog import describe
from automations.graph.compiler import compile_flow
from automations.references.secrets import Secrets
from tests.browser.shop import flow_of, go, on

OPEN = go("https://example.com")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"definition": {"steps": [{"do": "hover"}]}}, "'hover'"),
        ({"definition": {"steps": [{"do": "click"}]}}, "give selectors or a locator"),
        ({"definition": {"steps": [on("click", "a", intnet="")]}}, "intnet is not known here"),
        ({"definition": {"steps": [on("type", "a")]}}, "give either text or secret"),
        ({"definition": {"steps": [{"do": "repeat", "steps": []}]}}, "give either times or over"),
        ({"definition": {"steps": [{"do": "if", "test": "{{ vars }} "}]}}, "one reference and nothing else"),
        ({"definition": {"steps": [go("{{ $json.sit }}")], "inputs": {"site": {}}}}, 'Did you mean "site"'),
        ({"definition": {"steps": [OPEN], "outputs": {"rows": "{{ vars.rows }}"}}}, "Nothing gives vars.rows"),
        ({"definition": {"steps": [go("{{ secrets.KEY }}")]}}, "and not secrets.KEY"),
        ({"definition": {"steps": [OPEN] * 501}}, "at most 500 steps"),
        ({"definition": "{{ trigger }}"}, "definition: Input should be an object"),
        ({"definition": {"steps": [OPEN]}, "bridge": True, "session": "SHOP"}, "gets no secrets"),
        ({"definition": {"steps": [on("type", "a", secret="KEY")]}, "bridge": True}, "gets no secrets"),
    ],
)
def test_a_faulty_action_is_not_valid(settings, message):
    with pytest.raises(Invalid, match=message):
        compile_flow(flow_of(settings), config())


def test_validation_names_the_extra(monkeypatch):
    monkeypatch.setitem(registry.EXTRAS, "browser", ("no_such_module",))
    with pytest.raises(Invalid, match='needs the extra "browser"'):
        compile_flow(flow_of({"definition": {"steps": [OPEN]}}), config())


def test_a_registered_action_is_a_node_type_like_any_other():
    described = describe("probe.headings")
    assert described["description"] == "Read the heading of each of a site's pages."
    assert described["settings"]["required"] == ["site"]
    assert list(described["result"]["properties"]) == ["headings"]
    with pytest.raises(ValueError, match="cannot be called session"):
        automations.browser_action("probe.clash", {"inputs": {"session": {}}, "steps": [OPEN]})


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "javascript:1", "data:text/html,a", "https://example.com/%2E%2E/"]
)
def test_only_plain_web_addresses_reach_the_browser(url):
    with pytest.raises(Invalid):
        BrowserPage(None, 1, Secrets(), {}).go(url)


def test_validation_names_the_extra_that_a_picker_needs(monkeypatch):
    monkeypatch.setitem(registry.EXTRAS, "ai", ("no_such_module",))
    picker = {"provider": "openai", "model": "small", "api_key": "KEY"}
    with pytest.raises(Invalid, match='picker needs the extra "ai"'):
        compile_flow(flow_of({"definition": {"steps": [OPEN]}, "picker": picker}), config())
