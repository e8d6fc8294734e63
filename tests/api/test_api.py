import re
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from automations.access import members, secrets
from automations.access.credentials import create_token
from automations.api.routing import all_routes
from automations.flows import problems, subscriptions
from automations.runs.record_links import to_one
from automations.runs.sql.inserts import insert_links
from tests.building import flow, node
from tests.harness import work
from tests.organizations import OWN_TENANTS, grant


@pytest.fixture
def call(acme, client):
    grant(acme.owner, acme.org, *Permission.objects.values_list("codename", flat=True))

    def send(method, path, body=None, user=acme.owner, **token):
        headers = {"Authorization": f"Bearer {create_token(user, **token)}"}
        if method in ("get", "delete"):
            return getattr(client, method)(
                f"/api/v1/{path}", query_params={"organization": acme.org.pk, **(body or {})}, headers=headers
            )
        return getattr(client, method)(f"/api/v1/{path}", body or {}, "application/json", headers=headers)

    return send


def test_every_list_makes_the_same_queries_however_long_it_is(acme, call, client):
    here = {"organization": str(acme.org.pk)}

    def made(path, **body):
        return call("post", path, body).json()["id"]

    def add(number):
        acme.flows.start(
            flow(node("in", "trigger.http", path=f"p{number}"), node("ask", "core.human_in_loop"), name=f"F{number}")
        )
        run_id = acme.flows.start(flow(*(node(f"n{each}") for each in range(number + 1))))
        work()
        insert_links([to_one(run_id, run_id, "shop.order", each) for each in range(number + 1)])
        secrets.set_secret(acme.owner, acme.org, f"S{number}", "value")
        subscriptions.subscribe(acme.owner, acme.org, "https://example.com", ["x"])
        grant(type(acme.owner).objects.create_user(f"user{number}"), acme.org, "view_run", "add_flow")
        board, model = (made(path, name=f"n{number}", **here) for path in ("kanban/boards/", "data/models/"))
        made(f"data/models/{model}/fields/", name="a", type="text")
        for each in range(number + 1):
            made(f"kanban/boards/{board}/cards/", title="a", assignee="teammate")
            made(f"data/models/{model}/records/", values={"a": each})
        made("wiki/pages/", title="a", parent=made("wiki/pages/", title="b", **here), **here)
        made("flags/", name=f"n{number}", **here)
        return {"<str:flow>": "Test", "<str:run>": run_id, "<int:board>": board, "<int:model>": model}

    def measure(ids):
        lists = [
            route.path
            for route in all_routes()
            if route.method == "GET" and route.function.__name__.startswith("list_")
        ]
        found = {}
        for path in lists:
            problems.forget()  # a tick may have read the versions already, which saves a query
            with CaptureQueriesContext(connection) as queries:
                rows = call("get", re.sub("<.*?>", lambda part: str(ids[part[0]]), path)).json()["results"]
            found[path] = len(queries), len(rows)
        return found

    call("get", "secrets/")  # which makes the default organization
    few = measure(add(0))
    many = measure([add(number) for number in range(1, 5)][-1])
    assert {path: queries for path, (queries, _) in many.items()} == {
        path: queries for path, (queries, _) in few.items()
    }
    unchanged = {path for path in few if many[path][1] <= few[path][1]}
    assert unchanged == {"node-types/", "event-types/", "organizations/", *["members/", "roles/"] * OWN_TENANTS}


def test_pages_follow_each_other_without_a_gap(acme, call, client):
    for number in range(5):
        subscriptions.subscribe(acme.owner, acme.org, f"https://example.com/{number}", ["x"])
    page, urls = call("get", "subscriptions/", {"limit": 2}).json(), []
    while urls.extend(row["url"][-1] for row in page["results"]) or page["next"]:
        page = client.get(page["next"], headers={"Authorization": f"Bearer {create_token(acme.owner)}"}).json()
    assert urls == list("43210")


def test_a_flow_is_imported_edited_published_and_rolled_back(acme, call):
    made = call(
        "post", "files/import/", {"file": flow(node("a", n=1)), "publish": True, "organization": str(acme.org.pk)}
    ).json()
    path, edit = f"flows/{made['id']}/", {"file": flow(node("a", n=2)), "revision": 1}
    assert call("put", f"{path}draft/", edit).json()["revision"] == 2
    assert call("put", f"{path}draft/", edit).json()["code"] == "conflict"
    assert '@@ "a"' in call("get", f"{path}diff/").json()["diff"]
    assert call("post", f"{path}publish/", {"revision": 2}).json()["version"] == 2
    assert call("post", f"{path}versions/1/roll-back/").json()["version"] == 3
    assert call("get", f"{path}draft/", user=acme.teammate).status_code == 404


def test_secrets_are_write_only_and_stay_in_their_organization(acme, call):
    body = {"value": "hunter2", "hosts": ["example.com"], "organization": str(acme.org.pk)}
    stored = call("put", "secrets/KEY/", body).json()
    assert stored == {"name": "KEY", "hosts": ["example.com"], "roles": [], "signing": False}
    assert [call("put", "secrets/KEY/", body, user=user).status_code for user in (acme.teammate, acme.outsider)] == [
        403,
        404,
    ]
    assert "hunter2" not in call("get", "secrets/").text + call("get", "audit/").text
    assert [call("delete", "secrets/KEY/").status_code for _ in range(2)] == [200, 404]


@pytest.mark.built_in
def test_members_and_roles(acme, call):
    here = {"organization": str(acme.org.pk)}
    assert call("put", "roles/clerk/", here | {"permissions": ["automations.view_run"]}).status_code == 200
    assert (
        'mean \\"automations.view_run'
        in call("put", "roles/clerk/", here | {"permissions": ["automations.view_rn"]}).text
    )
    assert call("post", "members/", here | {"user": "robot", "service": True, "roles": ["clerk"]}).json()["roles"] == [
        "clerk"
    ]
    assert call("put", "members/robot/", here | {"roles": ["viewer"]}).json() == {
        "user": "robot",
        "service": True,
        "roles": ["viewer"],
    }
    assert call("put", "members/outsider/", here | {"roles": []}).status_code == 404
    assert call("delete", "members/robot/", user=acme.teammate).status_code == 403
    assert [call("delete", path).status_code for path in ("members/robot/", "roles/clerk/")] == [200, 200]
    assert len(members.list_members(acme.owner, acme.org)) == 2


def test_a_read_only_token_may_validate_but_change_nothing(acme, call):
    assert call("post", "files/validate/", {"file": flow()}, read_only=True).json()["valid"]
    assert call("post", "flows/", {"file": flow()}, read_only=True).status_code == 403


def test_every_refusal_has_one_shape(acme, call, client, settings, monkeypatch):
    answers = [
        client.get("/api/v1/flows/"),
        call("get", "nothing/"),
        call("patch", "flows/"),
        call("get", "runs/", {"cursor": "cD14"}),
    ]
    settings.AUTOMATIONS_API_REQUESTS_PER_MINUTE = 2
    monkeypatch.setattr("automations.api.view.time", SimpleNamespace(time=lambda: 90))
    answers.append([call("get", "flows/") for _ in range(3)][-1])
    assert [(each.status_code, set(each.json())) for each in answers] == [
        (code, {"error", "code"}) for code in (401, 404, 405, 404, 429)
    ]
    assert (answers[-1]["Retry-After"], call("get", "flows/", user=acme.teammate).status_code) == ("30", 200)
