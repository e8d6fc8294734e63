"""Removing a member of the default organization, of which everyone else is one."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.contrib.auth.models import Permission

from automations.access import mail, members, rules, secrets
from automations.access.backends import backend
from automations.errors import Denied, NotFound, OwnerGone
from automations.models import Approval, Membership, Run
from automations.runs import clock
from tests.building import flow, node
from tests.harness import Flows, drain, work
from tests.organizations import grant
from tests.transactions import elsewhere, open_transaction


@pytest.fixture(params=["with a role", "never added"])
def builder(request, flows, django_user_model):
    user = django_user_model.objects.create_user("builder", "builder@example.com", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=["add_flow", "view_flow", "view_run"]))
    if request.param == "with a role":
        members.add_member(flows.user, flows.organization, user, ["builder"])
    return user


def remove(flows, user):
    members.remove_member(flows.user, flows.organization, user)


def test_their_flows_stop_until_they_are_added_again(flows, builder, endpoint):
    secrets.set_secret(flows.user, flows.organization, "KEY", "a long value", hosts=["127.0.0.1"])
    call = node("call", "http.request", url=endpoint.url, auth={"type": "bearer", "secret": "KEY"})
    theirs = Flows(builder)
    run_id = theirs.start(flow(node("nap", "core.delay", seconds=60), call))
    work()
    remove(flows, builder)
    drain()
    assert (Run.objects.get(pk=run_id).error_code, endpoint.calls) == (OwnerGone.code, [])
    with pytest.raises(Denied):
        theirs.publish(flow(name="New"))
    with pytest.raises(NotFound, match="not a member"):
        remove(flows, builder)

    members.add_by_name(flows.user, flows.organization, "builder", [], service=False)
    assert (theirs.run(flow(call))["error"], len(endpoint.calls)) == (None, 1)


def test_they_see_and_decide_nothing(flows, builder, api, client, settings, mailoutbox):
    settings.AUTOMATIONS_SEND_EMAIL = True
    Flows(builder).run(flow(node("ask", "core.human_in_loop"), name="Refunds"))
    client.force_login(builder)
    lists = ["flows/", "runs/", "approvals/", "notifications/", "organizations/"]
    pages = ["/inbox/", "/admin/automations/flow/", "/admin/automations/run/"]

    def seen():
        return [bool(api(builder, path).json()["results"]) for path in lists] + [
            b"Refunds" in client.get(path).content for path in pages
        ]

    assert all(seen())
    remove(flows, builder)
    assert not any(seen())
    assert (
        api(builder, "secrets/").json()["error"] == "builder is not a member of Default, or of any other organization."
    )
    assert api(builder, f"approvals/{Approval.objects.get().pk}/approve/", {}).status_code == 404
    assert (mail.send_next(clock.now()), mailoutbox) == (True, [])


def test_no_flow_finds_them_or_brings_them_back(flows, builder):
    remove(flows, builder)
    for step in (
        node("a", "user.get", user="builder"),
        node("a", "user.assign_role", user="builder", role="viewer"),
        node("a", "notification.send", user="builder", title="Hello"),
    ):
        assert "has no member" in flows.run(flow(step))["error"]
    assert "names nobody" in flows.run(flow(node("a", "core.human_in_loop", approvers=["builder"])))["error"]
    assert members.member_names(flows.organization, 10) == ["owner"]
    assert not Membership.objects.exists()


def test_a_manager_removes_nobody_with_more_rights_and_brings_nobody_back(flows, builder, django_user_model):
    manager, default = django_user_model.objects.create_user("manager"), flows.organization
    grant(manager, default, "change_membership")
    with pytest.raises(Denied, match="which manager lacks"):
        members.remove_member(manager, default, builder)
    members.add_member(flows.user, default, manager, ["admin"])
    with pytest.raises(Denied, match="which manager lacks"):
        members.remove_member(manager, default, flows.user)
    members.remove_member(manager, default, members.find_managed(manager, default, "builder"))
    with pytest.raises(Denied, match="Only a superuser"):
        members.add_member(manager, default, builder)


def test_who_counts_as_a_member_takes_one_query(flows, builder, django_user_model, django_assert_num_queries):
    other, default = members.create_organization(flows.user, "Other"), flows.organization
    anyone = django_user_model.objects.create_user("anyone")
    members.add_member(flows.user, other, builder)
    remove(flows, builder)
    assert rules.choose_organization(builder) == other
    for organization, member in ((default, anyone), (other, builder)):
        with django_assert_num_queries(2):
            assert set(backend().members(organization.pk)) == {flows.user, member}
            assert rules.run_owner(member.pk, organization.pk) == member


@pytest.mark.two_writers
def test_a_role_given_during_a_removal_does_not_undo_it(transactional_db, flows, django_user_model):
    user, other = django_user_model.objects.create_user("ana"), members.create_organization(flows.user, "Other")
    members.add_member(flows.user, other, user)
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(lambda: members.remove_member(flows.user, other, user)):
            giving = pool.submit(elsewhere(lambda: members.set_role(flows.user, other, user, "viewer", held=True)))
            wait([giving], timeout=0.3)
        assert isinstance(giving.exception(), NotFound)
    assert not Membership.objects.exists()
