"""Two organizations, with an owner, a teammate and an outsider. Their tests also run with a project's own tenants."""

from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Permission

from automations.access.credentials import create_token
from automations.models import Membership, Role
from tests.harness import Flows
from tests.shop.models import Shop

OWN_TENANTS = apps.is_installed("tests.tenants")
Seat = apps.get_model("tenants.Seat") if OWN_TENANTS else Membership
BASICS = ("add_flow", "add_group", "view_order", "add_order", "change_order", "delete_order")


def grant(user, organization, *codenames):
    """Make the user a member with just these permissions, in a role of their own name."""
    if OWN_TENANTS:
        Seat.objects.update_or_create(user=user, tenant=organization, defaults={"codenames": codenames})
        return
    role = Role.objects.update_or_create(organization=organization, name=user.username)[0]
    role.permissions.set(Permission.objects.filter(codename__in=codenames))
    Membership.objects.get_or_create(user=user, organization=organization)[0].roles.add(role)


def leave(user):
    Seat.objects.filter(user=user).delete()


@pytest.fixture
def acme(db, django_user_model):
    organizations = apps.get_model(settings.AUTOMATIONS_ORGANIZATION_MODEL).objects
    org, other = (organizations.create(name=name) for name in ("Acme", "Other"))
    owner, teammate, outsider = (
        django_user_model.objects.create_user(name, is_staff=True) for name in ("owner", "teammate", "outsider")
    )
    grant(owner, org, *BASICS)
    grant(teammate, org)
    grant(outsider, other, *Permission.objects.values_list("codename", flat=True))
    outsider.user_permissions.set(Permission.objects.all())
    # The owner works in `shop`, and in `far_shop` of the other organization, but not in `hidden_shop`.
    shop, hidden_shop, far_shop = (Shop.objects.create(org=each) for each in (org, org, other))
    shop.staff.add(owner, teammate)
    far_shop.staff.add(owner, outsider)
    flows, far_flows = Flows(owner, org), Flows(outsider, other)
    return SimpleNamespace(**{name: value for name, value in locals().items() if name != "db"})


@pytest.fixture
def api(client):
    def call(user, path, body=None, **token):
        headers = {"Authorization": f"Bearer {create_token(user, **token)}"}
        if body is None:
            return client.get(f"/api/v1/{path}", headers=headers)
        return client.post(f"/api/v1/{path}", body, "application/json", headers=headers)

    return call
