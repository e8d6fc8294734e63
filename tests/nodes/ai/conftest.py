"""The real SDKs talk over HTTP to a stand-in for each provider."""

import pytest

from automations.access import secrets
from automations.nodes.ai import provider
from tests.building import flow, node
from tests.nodes.ai.given import KEY
from tests.nodes.providers import StandIn


@pytest.fixture
def model(request, endpoint, flows, monkeypatch):
    """A hosted provider is reached as its own host, for which the secret needs no listing."""
    model = StandIn(endpoint, getattr(request, "param", "openai_compatible"))
    model.settings = {"provider": model.provider, "model": "small", "api_key": "KEY"}
    if is_hosted := model.provider in provider.HOMES:
        monkeypatch.setitem(provider.HOMES, model.provider, model.url)
    else:
        model.settings["base_url"] = model.url
    secrets.set_secret(flows.user, flows.organization, "KEY", KEY, hosts=None if is_hosted else ["127.0.0.1"])
    return model


@pytest.fixture
def asking(model):
    return lambda **settings: flow(node("ask", "agent.ask", **model.settings | {"prompt": "Hello?"} | settings))


@pytest.fixture
def weather(flows):
    """Publishes the tool's flow, with these nodes before its answer."""

    def publish(*nodes):
        return flows.publish(flow(*nodes, node("sky", sky="Sun in {{ trigger.city }}"), name="Get weather")).flow

    publish()
    return publish
