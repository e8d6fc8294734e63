"""The owner is an admin of Acme, the teammate a viewer there, and the outsider holds every right elsewhere."""

import json

import pytest
from django.test import Client

from automations.access.credentials import create_token
from automations.models import Membership, Role, Run
from automations.testing import Engine
from tests.building import flow, node
from tests.organizations import acme as organizations  # noqa: F401


def hold(user, organization, *roles):
    held = [Role.objects.get_or_create(organization=organization, name=name)[0] for name in roles]
    Membership.objects.get(user=user, organization=organization).roles.set(held)


class Person:
    """Someone at the REST API, in admin and as the owner of flows."""

    def __init__(self, user, organization):
        self.user, self.organization = user, organization
        self.client, self.engine = Client(), Engine(user, organization)
        self.client.force_login(user)
        self.headers = {"Authorization": f"Bearer {create_token(user)}"}

    def call(self, method, path, **given):
        if method in ("GET", "DELETE"):
            return self.client.generic(method, f"/api/v1/{path}", query_params=given, headers=self.headers)
        return self.client.generic(
            method, f"/api/v1/{path}", json.dumps(given, default=str), "application/json", headers=self.headers
        )

    def ok(self, method, path, **given):
        answer = self.call(method, path, **given)
        assert answer.status_code < 300, answer.text
        return answer.json()

    def make(self, path, **given):
        return self.ok("POST", path, organization=self.organization.pk, **given)

    def rows(self, path, **given):
        return self.ok("GET", path, **given)["results"]

    def refusal(self, method, path, **given):
        answer = self.call(method, path, **given)
        return f"{answer.status_code} {answer.json().get('error')}"

    def node(self, kind, **settings):
        """Its output, or else its error."""
        step = self.engine.run_node(kind, settings)
        return step["error"] or step["output"]

    def listen(self, *events):
        for event in events:
            self.engine.publish(flow(node("in", "trigger.event", event=event), name=event))

    def heard(self):
        """The names and payloads of the flows that have been started for this person since the last call."""
        runs = Run.objects.filter(owner=self.user.pk, version__number__isnull=False).order_by("id")
        found = [(run.flow.name, self.engine.record(run.id)["trigger"]) for run in runs]
        runs.delete()
        return found


@pytest.fixture
def acme(organizations):  # noqa: F811
    hold(organizations.owner, organizations.org, "admin")
    hold(organizations.teammate, organizations.org, "viewer")
    return organizations


@pytest.fixture
def owner(acme):
    return Person(acme.owner, acme.org)


@pytest.fixture
def teammate(acme):
    return Person(acme.teammate, acme.org)


@pytest.fixture
def outsider(acme):
    return Person(acme.outsider, acme.other)
