import pytest
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission

from automations.access import members, rules, secrets
from automations.access.ready_made import READY_MADE_ROLES
from automations.errors import Denied
from automations.models import AuditEntry, Notification, Role
from tests.building import flow, node
from tests.harness import Flows
from tests.organizations import grant

MODEL = get_user_model()._meta.model_name
CHANGE_USER = f"change_{MODEL}"
RIGHTS = (
    "add_flow",
    "view_membership",
    "change_membership",
    CHANGE_USER,
    "add_notification",
    "view_flow",
    "view_run",
)


@pytest.fixture
def act(acme):
    grant(acme.owner, acme.org, *RIGHTS)
    grant(get_user_model().objects.create_user("customer"), acme.org)

    def run(action, user="customer", **settings):
        record = acme.flows.run(flow(node("a", action if "." in action else f"user.{action}", user=user, **settings)))
        return record["error"] or record["output"]

    return run


def test_get_update_and_deactivate(act):
    customer = get_user_model().objects.get(username="customer")
    assert act("get", customer.pk)["username"] == "customer"
    assert "valid email" in act("update", values={"email": "nonsense"})
    act("update", values={"email": "c@example.com"})
    assert "password" not in act("deactivate")
    customer.refresh_from_db()
    assert (customer.email, customer.is_active) == ("c@example.com", False)


@pytest.mark.parametrize("action", ["get", "deactivate"])
@pytest.mark.usefixtures("unchecked")
def test_user_nodes_reach_only_ordinary_members_and_take_a_permission(acme, act, action):
    get_user_model().objects.create_user("stranger")
    assert "no member" in act(action, "stranger")
    assert "staff or superusers" in act(action, "teammate")
    grant(acme.owner, acme.org, "add_flow")
    assert "lacks the permission" in act(action)
    assert not get_user_model().objects.filter(is_active=False).exists()


def test_an_account_that_reaches_further_than_the_owner_is_not_theirs_to_change(acme, act):
    customer = get_user_model().objects.get(username="customer")
    customer.user_permissions.add(Permission.objects.get(codename=f"delete_{MODEL}"))
    assert "permissions that owner lacks" in act("update", values={"email": "mine@example.com"})
    get_user_model().objects.filter(pk=customer.pk).update(is_active=False)
    assert "permissions that owner lacks" in act("update", values={"email": "mine@example.com"})
    customer.user_permissions.clear()
    grant(customer, acme.org, "change_secret")
    assert "permissions that owner lacks" in act("update", values={"email": "mine@example.com"})
    grant(customer, acme.other)
    assert "another organization" in act("deactivate")


def test_a_notification_reaches_one_member_alone(acme, act, api):
    act("notification.send", "teammate", title="Hello")
    path = f"notifications/{Notification.objects.get().pk}/read/"
    assert (api(acme.owner, "notifications/").json()["results"], api(acme.owner, path, {}).status_code) == ([], 404)
    assert api(acme.teammate, "notifications/").json()["results"][0]["title"] == "Hello"
    assert api(acme.teammate, path, {}).json()["read_at"]
    assert "no member" in act("notification.send", "outsider", title="Hello")


@pytest.mark.built_in
def test_no_node_grants_a_right_that_the_owner_lacks(acme, act):
    grant(acme.owner, acme.org, *RIGHTS, *(name.partition(".")[2] for name in READY_MADE_ROLES["viewer"]))
    assert act("assign_role", role="viewer")["roles"] == ["customer", "viewer"]
    assert act("remove_role", role="viewer")["roles"] == ["customer"]
    assert "which owner lacks" in act("assign_role", role="admin")
    grant(acme.teammate, acme.org, "change_secret")
    secrets.set_secret(acme.teammate, acme.org, "KEY", "value", roles=["viewer"])
    assert "opens the secret" in act("assign_role", role="viewer")
    assert [entry.action for entry in AuditEntry.objects.filter(target="customer").order_by("id")] == [
        "role.assigned",
        "role.removed",
    ]


@pytest.mark.built_in
def test_ready_made_roles_and_a_service_user_that_owns_a_flow(acme, admin_user):
    org = members.create_organization(admin_user, "New")
    assert {role.name: role.permissions.count() for role in Role.objects.filter(organization=org)} == {
        name: len(permissions) for name, permissions in READY_MADE_ROLES.items()
    }
    members.add_member(admin_user, org, acme.owner, ["admin"])
    robot = members.add_service_user(acme.owner, org, "robot", ["builder"])
    assert (Flows(robot, org).output(flow(), 1), robot.has_usable_password()) == (1, False)
    assert not rules.allowed(robot, rules.ADD_FLOW, acme.org)
    with pytest.raises(Denied):
        members.add_member(robot, org, robot, ["admin"])
    with pytest.raises(Denied):
        members.create_organization(acme.owner, "Mine")
    with pytest.raises(Denied, match="existing account"):
        members.add_member(acme.owner, org, acme.outsider)
