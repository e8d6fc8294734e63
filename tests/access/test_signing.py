import pytest

from automations.access import secrets
from automations.access.credentials import create_token
from automations.errors import Denied
from automations.models import Secret
from automations.testing import Engine
from tests.building import flow, node

SIGN = {"text": "what do ya want for nothing?", "secret": "KEY"}


def test_only_a_marked_secret_signs(flows):
    secrets.set_secret(flows.user, flows.organization, "KEY", "Jefe")
    assert "not marked for signing" in Engine(flows.user).run_node("crypto.hmac", SIGN)["error"]
    with pytest.raises(Denied, match="not marked for signing"):
        flows.publish(flow(node("sign", "crypto.hmac", **SIGN)))
    secrets.set_secret(flows.user, flows.organization, "KEY", "other", signing=True)
    secrets.set_secret(flows.user, flows.organization, "KEY", "Jefe")  # the mark stays
    assert flows.output(flow(node("sign", "crypto.hmac", **SIGN)))["value"].startswith("5bdcc146bf60")


def test_it_is_marked_over_rest_and_in_admin_but_only_along_with_the_value(owner, client):
    def put(**body):
        headers = {"Authorization": f"Bearer {create_token(owner)}"}
        return client.put("/api/v1/secrets/KEY/", body, "application/json", headers=headers)

    assert put(value="a").json()["signing"] is False
    assert put(signing=True).status_code == 400
    assert put(value="a", signing=True).json()["signing"] is True
    client.force_login(owner)
    page = f"/admin/automations/secret/{Secret.objects.get().pk}/change/"
    assert 'id="id_signing" checked' in client.get(page).text
    for form in ({"value": "b"}, {"value": "b", "signing": "on"}):
        client.post(page, form)
        assert Secret.objects.get().signing == ("signing" in form)
