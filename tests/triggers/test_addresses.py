"""Parameters in a webhook's path, and calls from pages on other origins."""

import pytest

from automations.errors import Invalid
from automations.flows import publishing, webhooks
from automations.graph.issues import InvalidFlow
from automations.models import Organization, Run
from tests.building import flow, node
from tests.harness import Flows, work

SHOP, ALLOW = "https://shop.example", "Access-Control-Allow-Origin"


def at(path, name=None, **settings):
    trigger = node("in", "trigger.http", path=path, **{"auth": "none"} | settings)
    return flow(trigger, node("out", got="{{ trigger.params }}"), name=name or path)


@pytest.fixture
def reached(flows, client):
    def post(path):
        response = client.post(f"/webhook/{path}")
        if response.status_code != 200:
            return response.status_code
        work()
        run = flows.record(response.json()["run_id"])
        return run["flow_name"], run["output"]["got"]

    return post


def test_the_narrowest_path_wins(flows, reached):
    flows.publish(at("orders/:id/:part"))
    flows.publish(at("orders/:id/lines"))
    flows.publish(at("orders/:id"))
    fixed = flows.publish(at("orders/new")).flow
    assert reached("orders/new") == ("orders/new", None)
    assert reached("orders/007/") == ("orders/:id", {"id": "007"})
    assert reached("orders/%C3%A9%20@%25") == ("orders/:id", {"id": "é @%"})
    assert reached("orders/7/lines") == ("orders/:id/lines", {"id": "7"})
    assert reached("orders/new/notes") == ("orders/:id/:part", {"id": "new", "part": "notes"})
    publishing.set_enabled(flows.user, fixed, False)
    missing = ["orders/new", "orders", "orders//lines", "orders/1/2/3", "ORDERS/1", "%25/1", "%00/1", "x" * 301]
    assert [reached(each) for each in missing] == [404] * len(missing)


def test_patterns_that_overlap_are_refused(flows):
    flows.publish(at("a/:x/c", "First"))
    for path in ("a/:x/c", "a/:y/c", "a/b/:y"):
        with pytest.raises(Invalid, match=r'already listens at the path "a/:x/c"'):
            flows.publish(at(path))
    flows.publish(at("a/:x/d"))
    assert webhooks.describe(flows.publish(at("a/:y/c", "First")).flow)["url"].endswith("/webhook/a/:y/c")
    for path in (":x/a", "a/:x/:x", "a/b:x", "a/:"):
        with pytest.raises(InvalidFlow, match="path"):
            flows.publish(at(path))


def test_a_pattern_keeps_to_its_organization(flows, client):
    other = Organization.objects.create(name="Other")
    ours, theirs = (each.publish(at("a/:x")).flow for each in (flows, Flows(flows.user, other)))
    for path, expected in (("a/1", ours), (f"@{other.pk}/a/1", theirs)):
        assert Run.objects.get(pk=client.post(f"/webhook/{path}").json()["run_id"]).flow == expected


def test_preflights_and_the_answers_after_them(flows, client):
    def preflight(origin):
        asked = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization,x-a"}
        return client.options("/webhook/a/1", headers={"Origin": origin} | asked)

    flows.publish(at("a/:x"))
    assert (preflight(SHOP).status_code, ALLOW in preflight(SHOP)) == (405, False)
    secret = flows.publish(at("a/:x", auth="bearer", methods=["PUT"], cors=["HTTPS://Shop.example:443/"])).new_secret
    granted, refused = preflight(SHOP), preflight(f"{SHOP}.evil.example")
    assert (granted.status_code, granted[ALLOW], granted["Access-Control-Allow-Methods"]) == (204, SHOP, "PUT")
    assert granted["Access-Control-Allow-Headers"] == "authorization, x-a"
    assert (refused.status_code, ALLOW in refused, refused["Vary"], Run.objects.count()) == (403, False, "Origin", 0)

    for method, token, body, status in (
        ("PUT", secret, "{}", 200),
        ("PUT", secret, "{", 400),
        ("PUT", "wrong", "{}", 401),
        ("POST", secret, "{}", 405),
    ):
        headers = {"Origin": SHOP, "Authorization": f"Bearer {token}"}
        answer = client.generic(method, "/webhook/a/1", body, "application/json", headers=headers)
        assert (answer.status_code, answer[ALLOW], "Access-Control-Allow-Credentials" in answer) == (
            status,
            SHOP,
            False,
        )

    flows.publish(at("a/:x", cors=["*"]))
    assert preflight("null")[ALLOW] == "*"
    for origin in ("shop.example", f"{SHOP}/form", "https://*.example", "null"):
        with pytest.raises(InvalidFlow, match="write an origin"):
            flows.publish(at("a/:x", cors=[origin]))
