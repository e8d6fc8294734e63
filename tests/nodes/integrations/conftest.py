"""Every service is a stand-in on loopback, which answers as the service's documentation says."""

import json

import pytest

from automations.access import secrets
from automations.nodes.integrations import discord, slack, telegram, x
from automations.nodes.integrations.github import api as github
from tests.building import flow, node, step
from tests.nodes.integrations.services import KEY, SERVICES, TOKEN, WEBHOOK, X_SECRETS


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch, endpoint):
    for module in (github, slack, discord, telegram, x):
        monkeypatch.setattr(module, "API", endpoint.url)


@pytest.fixture
def store(flows):
    def store(hosts=None, **named):
        everything = {"TOKEN": TOKEN, "WEBHOOK": WEBHOOK} | {name: f"{KEY}{name}" for name in X_SECRETS.values()}
        for name, value in (named or everything).items():
            secrets.set_secret(flows.user, flows.organization, name, value, hosts=hosts)

    store()
    return store


@pytest.fixture
def reply(endpoint):
    return lambda path, body, status=200, **headers: endpoint.reply(path, status, json.dumps(body).encode(), **headers)


@pytest.fixture
def run(flows, store):
    """A node's last step. Its run is in `run`."""

    def run(kind, item=None, /, **settings):
        record = flows.run(flow(node("call", kind, **settings)), item)
        return step(record, "call") | {"run": record}

    return run


@pytest.fixture
def send(run, reply):
    def send(service, item=None, **changes):
        kind, settings, path, answer = SERVICES[service]
        reply(path, answer)
        return run(kind, item, **settings | changes)

    return send
