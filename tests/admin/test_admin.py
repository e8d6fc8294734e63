import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.test import Client

import automations
from automations.access import secrets
from automations.access.credentials import create_token, token_user
from automations.flows import subscriptions
from automations.models import AuditEntry, Membership, Role, Run, Secret, Token
from automations.runs import clock
from automations.runs.maintenance import counter, pruner
from automations.runs.monitoring.overview import overview
from tests.building import flow, node
from tests.forms import Form
from tests.harness import work
from tests.organizations import BASICS, grant

A = "/admin/automations"
FAILS = flow(node("no", "core.fail"), name="Fails")


def credential(response):
    return re.search(r'credential">(.*?)<', response.text)[1]


@pytest.mark.parametrize("site", [A, "/members/automations"])
def test_every_page_opens_and_an_outsider_sees_no_row(acme, client, site):
    grant(acme.owner, acme.org, *Permission.objects.values_list("codename", flat=True))
    acme.flows.run(flow(node("in", "trigger.http", path="private"), node("no", "core.fail"), name="private"))
    secrets.set_secret(acme.owner, acme.org, "private", "value")
    subscriptions.subscribe(acme.owner, acme.org, "https://private.example.com", ["x"])
    create_token(acme.owner, "private")
    outsider = Client()
    outsider.force_login(acme.outsider)
    client.force_login(acme.owner)
    pages = set(re.findall(rf'href="({site}/\w+/(?:add/)?)"', client.get(f"{site}/").text)) - {f"{site}/approval/"}
    assert len(pages) >= 13
    for page in pages:
        listed = client.get(page)
        assert listed.status_code == 200
        assert "private" not in outsider.get(page).text
        for row in re.findall(rf'href="({page}[^/"]+/change/)', listed.text)[:1]:
            assert client.get(row).status_code == 200
            assert outsider.get(row).status_code in (302, 404)


def test_a_member_who_is_not_staff_gets_the_member_site_alone(acme, client, django_user_model):
    grant(clerk := django_user_model.objects.create_user("clerk", password="a long password"), acme.org, "add_flow")
    client.post("/members/login/", {"username": clerk.username, "password": "a long password"})
    assert client.get("/").url == "/members/automations/flow/"
    assert '"api": "/members/automations/flow/api/"' in client.get("/members/automations/flow/add/").text
    assert client.get("/members/automations/auditentry/").status_code == 403
    assert client.get(f"{A}/flow/api/flows/").status_code == 302
    assert automations.member_site.name == "automations_members"


def test_a_session_opens_the_api_only_through_admin_and_with_its_csrf_token(acme):
    client = Client(enforce_csrf_checks=True)
    client.force_login(acme.owner)
    assert client.get("/api/v1/flows/").status_code == 401
    assert client.get(f"{A}/flow/api/flows/").status_code == 200
    assert client.post(f"{A}/flow/api/flows/", {"file": flow()}, "application/json").status_code == 403


@pytest.mark.built_in
def test_a_manager_edits_roles_and_members_within_their_own_rights(acme, client):
    grant(acme.owner, acme.org, "change_membership", "view_run")
    client.force_login(acme.owner)

    def save_role(page, codename):
        return client.post(
            f"{A}/role/{page}/", {"name": "clerk", "permissions": Permission.objects.get(codename=codename).pk}
        )

    assert "which owner lacks" in save_role("add", "run_flow").text
    save_role("add", "view_run")
    role = Role.objects.get(name="clerk")
    assert "which owner lacks" in save_role(f"{role.pk}/change", "run_flow").text
    assert [each.codename for each in role.permissions.all()] == ["view_run"]
    own = Role.objects.get(name="owner")
    more = {"name": "owner", "permissions": Permission.objects.values_list("pk", flat=True)}
    assert "which owner lacks" in client.post(f"{A}/role/{own.pk}/change/", more).text
    Secret.objects.create(organization=acme.org, name="KEY", hosts="[]", roles='["boss"]')
    assert "opens the secret" in client.post(f"{A}/role/{own.pk}/change/", {"name": "boss"}).text
    Secret.objects.update(roles='["owner"]')
    assert "Change that first" in client.post(f"{A}/role/{own.pk}/change/", {"remove": "1"}).text
    member = f"{A}/membership/{Membership.objects.get(user=acme.teammate).pk}/change/"
    assert "which owner lacks" in client.post(member, {"roles": ["admin", "clerk"]}).text
    client.post(member, {"roles": ["clerk"]})
    assert "no member" in client.post(f"{A}/membership/add/", {"user_name": "outsider"}).text
    client.post(member, {"remove": "Remove"})
    assert [entry.action for entry in AuditEntry.objects.order_by("id")] == [
        "role.created",
        "role.assigned",
        "role.removed",
        "member.removed",
    ]


def test_a_secret_is_written_and_never_shown(acme, client):
    client.force_login(acme.owner)
    form = {"name": "KEY", "value": "one\r\ntwo", "hosts": "api.example.com\r\n"}
    assert client.post(f"{A}/secret/add/", form).status_code == 403
    grant(acme.owner, acme.org, "change_secret")
    refused = client.post(f"{A}/secret/add/", form | {"hosts": "not a host"}).text
    assert ("is not a host" in refused, "one\r\ntwo" in refused) == (True, False)
    client.post(f"{A}/secret/add/", form)
    assert "Open it to replace" in client.post(f"{A}/secret/add/", form | {"value": "other"}).text
    stored = secrets.reveal(acme.owner, acme.org, "KEY")
    assert (stored.value, stored.hosts) == ("one\ntwo", ("api.example.com",))
    grant(acme.owner, acme.org, *BASICS)
    assert "lacks the permission" in client.post(f"{A}/secret/{Secret.objects.get().pk}/change/", {"remove": "1"}).text


def test_a_token_is_shown_once_and_revoked(acme, client):
    client.force_login(acme.owner)
    form = Form(client, f"{A}/token/add/")
    [token] = {credential(form.send(name="Script")) for _ in range(2)}
    assert token_user(f"Bearer {token}", writing=True) == acme.owner
    client.post(f"{A}/token/{Token.objects.get().pk}/change/", {"remove": "1"})
    assert not Token.objects.exists()


def test_only_the_owner_replaces_a_webhooks_secret(acme, client):
    imported = acme.flows.publish(flow(node("in", "trigger.http", path="a")))
    grant(acme.teammate, acme.org, "change_flow")
    page = f"{A}/webhook/{imported.flow.pk}/change/"
    client.force_login(acme.teammate)
    assert "Only the owner" in client.post(page, {"hours": 0}).text
    client.force_login(acme.owner)
    secrets_sent = (imported.new_secret, credential(client.post(page, {"hours": 0})))
    answers = [
        client.post(f"/webhook/@{acme.org.pk}/a", headers={"Authorization": f"Bearer {each}"}) for each in secrets_sent
    ]
    assert [each.status_code for each in answers] == [401, 200]


def test_a_bulk_action_on_all_reaches_only_what_the_filter_shows(acme, client):
    chosen, other = (acme.flows.run(FAILS | {"name": name}) for name in "AB")
    client.force_login(acme.owner)
    form = {"action": "retry", "select_across": 1, "_selected_action": chosen["id"], "index": 0}
    client.post(f"{A}/run/?flow={chosen['flow']}&status=failed&since=24", form)
    assert [Run.objects.get(pk=run["id"]).status for run in (chosen, other)] == ["pending", "failed"]


def test_the_overview_counts_each_run_once_and_outlives_pruning(acme, settings, monkeypatch):
    settings.AUTOMATIONS_KEEP_RUNS = settings.AUTOMATIONS_KEEP_DAYS = 0
    monkeypatch.setattr(counter, "BATCH", 2)
    for document in (flow(), flow(), flow(), FAILS):
        acme.flows.run(document)
    acme.far_flows.run(FAILS)
    acme.flows.start(flow(node("nap", "core.delay", seconds=10**6)))
    work()

    def figures():
        made = overview(acme.owner, 24, 1)
        return made.total.succeeded, [(each.name, count) for each, count in made.failing], dict(+made.unfinished)

    assert figures() == (expected := (3, [("Fails", 1)], {"waiting": 1}))
    for seconds in (20, 2 * 3600):
        clock.skip(seconds)
        while counter.tally():
            pass
        pruner.prune()
        assert figures() == expected
    assert not Run.objects.filter(status="succeeded")


def test_a_page_can_add_to_its_lists_context(acme, rf):
    request = rf.get(f"{A}/token/")
    request.user = acme.owner
    shown = admin.site.get_model_admin(Token).changelist_view(request, {"title": "Keys"}).context_data
    assert shown["title"] == "Keys"
    assert "REST API" in shown["empty_text"]
