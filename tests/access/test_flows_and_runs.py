"""An owner, a teammate and an outsider, through the functions, the REST API and admin."""

import pytest
from django.contrib.auth.models import Group

import automations
from automations.access.credentials import create_token
from automations.errors import Denied, NotFound
from automations.flows import editing, running
from automations.models import Flow, Run, Token
from tests.building import flow, node, order, statuses
from tests.harness import Flows, drain, work
from tests.organizations import grant, leave

WAITS = flow(node("nap", "core.delay", seconds=9), node("add", "probe.add_group", name="g"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda owner: owner.delete(), "no longer exists"),
        (lambda owner: type(owner).objects.filter(pk=owner.pk).update(is_active=False), "not active"),
        (lambda owner: leave(owner), "no longer a member"),
        (lambda owner: grant(owner, Flow.objects.get().organization), "lacks the permission auth.add_group"),
    ],
)
def test_what_the_owner_loses_during_a_delay_stops_the_next_step(acme, change, message):
    acme.flows.start(WAITS)
    work()
    change(acme.owner)
    drain()
    assert (Run.objects.get().status, Group.objects.count()) == ("failed", 0)
    assert message in Run.objects.get().error


def test_a_right_is_checked_as_each_node_runs(acme, on_call):
    on_call(lambda ctx, value: grant(acme.owner, acme.org, "add_flow"))
    first, second = (node(name, "probe.add_group", name=name) for name in ("first", "second"))
    run = acme.flows.run(flow(first, node("revoke", "probe.pure"), second))
    assert (order(run), statuses(run, "second")) == (["start", "first", "revoke"], ["failed"])


def test_running_anothers_flow_takes_a_permission_and_acts_as_the_owner(acme):
    published = acme.flows.publish(WAITS).flow
    grant(acme.teammate, acme.org, "view_flow")
    with pytest.raises(NotFound):
        automations.start(published, user=acme.outsider)
    with pytest.raises(Denied):
        automations.start(published, user=acme.teammate)
    grant(acme.teammate, acme.org, "run_flow")
    run_id = automations.start("Test", user=acme.teammate)
    drain()
    assert acme.flows.record(run_id)["output"] == {"by": "owner"}


def test_an_editor_saves_a_draft_but_borrows_no_rights(acme):
    published = acme.flows.publish(flow()).flow
    for user in (acme.teammate, acme.outsider):
        for document in (flow(), flow(name="New")):
            with pytest.raises(Denied):
                editing.import_flow(user, document, acme.org)
    grant(acme.teammate, acme.org, "add_flow", "change_flow")
    with pytest.raises(Denied, match="Only the owner"):
        editing.import_flow(acme.teammate, WAITS, acme.org, publish=True)
    editing.import_flow(acme.teammate, WAITS, acme.org)
    assert (Flow.objects.get().published, Flow.objects.get().owner) == (published.published, acme.owner)

    running.start_file(WAITS, {}, user=acme.teammate, organization=acme.org)
    drain()
    assert "teammate lacks" in Run.objects.get().error


@pytest.mark.built_in
def test_djangos_own_permissions_count_in_the_default_organization(acme):
    assert Flows(acme.outsider).output(WAITS) == {"by": "outsider"}
    with pytest.raises(Denied):
        Flows(acme.owner).publish(flow(name="Mine"))


def test_rest_starts_and_reads_a_run(acme, api):
    published = acme.flows.publish(flow(node("a", v="{{ $json.v }}"))).flow
    assert [each["name"] for each in api(acme.owner, "flows/").json()["results"]] == ["Test"]
    started = api(acme.owner, f"flows/{published.id}/run/", {"input": {"v": 10**30}})
    work()
    run = api(acme.owner, f"runs/{started.json()['run_id']}/").json()
    assert (started.status_code, run["output"], order(run)) == (202, {"v": 10**30}, ["start", "a"])


def test_rest_pages_and_filters_runs(acme, api):
    good = [str(acme.flows.start(flow())) for _ in range(3)]
    bad = str(acme.flows.start(flow(node("a", "core.fail"), name="Bad")))
    work()

    def ids(query):
        page = api(acme.owner, f"runs/?{query}").json()
        return [run["id"] for run in page["results"]] + (ids(page["next"].split("?")[1]) if page["next"] else [])

    assert (ids("limit=2&flow=Test"), ids("status=failed")) == (good[::-1], [bad])


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("flows/Test/run/", {"v": 1}, 400),
        ("flows/Test/run/", "{", 400),
        ("flows/nothing/run/", {}, 404),
        ("flows/a%00b/", None, 404),
        ("flows/Test/run/", None, 405),
        ("runs/nothing/", None, 404),
        ("runs/?status=done", None, 400),
        ("runs/?format=x&status=done", None, 400),
        ("runs/?cursor=x", None, 404),
        ("runs/?cursor=cD1ub3BlJm89MA==", None, 404),
    ],
)
def test_rest_errors_have_one_shape(acme, api, path, body, status):
    acme.flows.publish(flow())
    response = api(acme.owner, path, body)
    assert (response.status_code, list(response.json())) == (status, ["error", "code"])


def test_rest_takes_only_a_live_token(acme, client):
    token = create_token(acme.owner)
    assert token not in str(Token.objects.values().get())
    client.force_login(acme.owner)
    assert client.get("/api/v1/runs/").status_code == 401
    assert client.get("/api/v1/runs/", headers={"Authorization": f"Bearer {token}x"}).status_code == 401
    acme.owner.is_active = False
    acme.owner.save()
    assert client.get("/api/v1/runs/", headers={"Authorization": f"Bearer {token}"}).status_code == 401


@pytest.mark.parametrize(
    ("who", "permissions", "sees_run", "sees_data"),
    [
        ("owner", [], True, True),
        ("teammate", [], False, False),
        ("teammate", ["view_run"], True, False),
        ("teammate", ["view_run_data"], True, True),
        ("outsider", [], False, False),
    ],
)
def test_who_sees_a_run_and_its_data(acme, api, client, who, permissions, sees_run, sees_data):
    run_id = acme.flows.run(flow(node("a", "core.fail", message="{{ $json }}")), "<b>private")["id"]
    grant(acme.teammate, acme.org, *permissions)
    client.force_login(user := getattr(acme, who))
    assert len(api(user, "runs/").json()["results"]) == sees_run
    assert (str(run_id) in client.get("/admin/automations/run/").text) == sees_run
    assert (client.get(f"/admin/automations/run/{run_id}/change/").status_code == 200) == sees_run
    for route in ("", "map/", "steps/"):
        for page in (
            api(user, f"runs/{run_id}/{route}"),
            client.get(f"/admin/automations/flow/api/runs/{run_id}/{route}"),
        ):
            assert (page.status_code == 200, "private" in page.text) == (sees_run, sees_data)


def test_admin_filters_cannot_probe_data(acme, client):
    acme.flows.run(flow(), "private")
    grant(acme.teammate, acme.org, "view_run")
    client.force_login(acme.teammate)
    assert client.get("/admin/automations/run/?output__contains=priv").status_code == 400


def test_only_the_owner_enables_a_flow_in_admin(acme, client):
    published = acme.flows.publish(flow()).flow
    grant(acme.teammate, acme.org, "change_flow")
    for user, action, enabled in [
        (acme.teammate, "disable", False),
        (acme.teammate, "enable", False),
        (acme.owner, "enable", True),
    ]:
        client.force_login(user)
        client.post("/admin/automations/flow/", {"action": action, "_selected_action": published.pk})
        assert Flow.objects.get().enabled is enabled


@pytest.mark.django_db(transaction=True)  # so that the check goes along with each commit
@pytest.mark.parametrize("on_error", ["stop", "continue"])
@pytest.mark.parametrize("fate", ["leaves", "is deactivated", "is deleted"])
def test_a_loop_of_calls_stops_at_once_when_its_owner_goes(acme, on_call, django_user_model, fate, on_error):
    owner, calls = django_user_model.objects.filter(pk=acme.owner.pk), []
    goes = {
        "leaves": lambda: leave(acme.owner),
        "is deactivated": lambda: owner.update(is_active=False),
        "is deleted": owner.delete,
    }

    def call(ctx, value):
        calls.append(value)
        if value == 2:
            goes[fate]()

    on_call(call)
    call_each = node("call", "probe.external", value="{{ $json }}", on_error=on_error)
    run_id = acme.flows.start(flow(node("each", "core.for_each"), call_each), [1, 2, 3, 4])
    drain()
    assert (calls, Run.objects.get(pk=run_id).error_code) == ([1, 2], "owner-gone")
