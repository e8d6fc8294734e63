"""What a request's address says is either heeded or refused."""

import pytest
from django.contrib.auth.models import Permission

from automations.access import secrets
from automations.access.credentials import create_token
from automations.flows import subscriptions
from automations.models import Run
from tests.building import flow, node
from tests.harness import Flows, work
from tests.organizations import grant

ASKING = flow(node("in", "trigger.http", path="a"), node("ask", "core.human_in_loop"))


@pytest.fixture
def in_both(acme):
    """The owner has a waiting run of a flow "Test" in each of two organizations."""
    for organization in (acme.org, acme.other):
        grant(acme.owner, organization, *Permission.objects.values_list("codename", flat=True))
        Flows(acme.owner, organization).start(ASKING)
        subscriptions.subscribe(acme.owner, organization, "https://example.com", ["x"])
    work()


def test_a_filter_in_the_wrong_place_does_not_widen_a_change(acme, api, in_both):
    answer = api(acme.owner, "runs/cancel/?flow=Another", {"status": "waiting"})
    assert (answer.status_code, "belongs in the body" in answer.text) == (400, True)
    assert not Run.objects.filter(status="cancelled").exists()


def test_a_misspelt_or_repeated_filter_is_refused(acme, api):
    assert 'Did you mean "status"' in api(acme.owner, "runs/?stauts=failed").json()["error"]
    assert api(acme.owner, "runs/?status=failed&status=waiting").status_code == 400
    assert api(acme.owner, "runs/?status=").status_code == 200


def test_an_empty_organization_deletes_nothing(acme, client):
    grant(acme.owner, acme.org, "change_secret")
    secrets.set_secret(acme.owner, acme.org, "KEY", "value")
    headers = {"Authorization": f"Bearer {create_token(acme.owner)}"}
    answer = client.delete("/api/v1/secrets/KEY/?organization=", headers=headers)
    assert (answer.status_code, "no organization" in answer.text) == (404, True)


def test_the_organization_tells_flows_of_one_name_apart(acme, api, in_both):
    assert api(acme.owner, "flows/Test/").status_code == 400
    started = api(acme.owner, f"flows/Test/run/?organization={acme.other.pk}", {}).json()
    assert Run.objects.get(pk=started["run_id"]).flow.organization == acme.other
    assert api(acme.outsider, f"flows/Test/?organization={acme.org.pk}").status_code == 404


@pytest.mark.parametrize("path", ["flows/", "approvals/", "webhooks/", "subscriptions/"])
def test_a_list_keeps_to_the_organization(acme, api, in_both, path):
    pages = (api(acme.owner, path + query).json() for query in ("", f"?organization={acme.org.pk}"))
    assert [len(page["results"]) for page in pages] == [2, 1]


def test_a_post_without_the_last_slash_is_not_turned_into_a_get(acme, api):
    assert api(acme.owner, "flows", {"file": flow(), "organization": str(acme.org.pk)}).status_code == 201
