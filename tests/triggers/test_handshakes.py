"""The checks are made here as each service's documentation says."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from automations.access import secrets
from automations.errors import NotFound
from automations.graph.issues import InvalidFlow
from automations.models import Run
from automations.runs import clock
from tests.harness import payloads
from tests.triggers.test_signatures import SIGN, hook

JSON = "application/json"


def test_slacks_url_check(flows, client):
    def post(challenge, secret="signing"):
        body = json.dumps({"token": "t", "challenge": challenge, "type": "url_verification"})
        return client.post("/webhook/in", body, JSON, headers=SIGN["slack"](secret, int(clock.now().timestamp()), body))

    secrets.set_secret(flows.user, flows.organization, "SLACK", "signing")
    flows.publish(hook(auth="slack", secret="SLACK", status=204))
    answer = post("3eZb")
    assert (answer.status_code, answer.json(), post("3eZb", "wrong").status_code) == (200, {"challenge": "3eZb"}, 401)
    flows.publish(hook())
    assert post("3eZb").status_code == 401
    flows.publish(hook(auth="none"))
    assert (post("3eZb").json(), Run.objects.count()) == ({"challenge": "3eZb"}, 0)
    assert "script" not in post("<script>").text


def test_metas_check_and_its_events(flows, client):
    def check(token):
        return client.get("/webhook/in", {"hub.mode": "subscribe", "hub.challenge": "1158", "hub.verify_token": token})

    secrets.set_secret(flows.user, flows.organization, "APP", "app secret")
    with pytest.raises(InvalidFlow, match="verify_token is missing"):
        flows.publish(hook(auth="meta", secret="APP"))
    with pytest.raises(NotFound):
        flows.publish(hook(auth="meta", secret="APP", verify_token="VERIFY"))
    secrets.set_secret(flows.user, flows.organization, "VERIFY", "a tökén")
    flows.publish(hook(auth="meta", secret="APP", verify_token="VERIFY"))
    answer = check("a tökén")
    assert (answer.status_code, answer.text, answer["content-type"]) == (200, "1158", "text/plain; charset=utf-8")
    assert (answer["x-content-type-options"], answer["content-security-policy"]) == ("nosniff", "sandbox")
    refused = [check(""), check("app secret"), client.get("/webhook/in"), client.post("/webhook/in", "{}", JSON)]
    assert ([each.status_code for each in refused], Run.objects.count()) == ([403, 403, 405, 401], 0)
    assert client.post("/webhook/in", "{}", JSON, headers=SIGN["github"]("app secret", 0, "{}")).json()["run_id"]


def test_discords_pings_interactions_and_events(flows, client):
    key = Ed25519PrivateKey.generate()

    def post(value, signer=key, age=0, **headers):
        body, time = json.dumps(value), str(int(clock.now().timestamp()) - age)
        signed = {"X-Signature-Ed25519": signer.sign((time + body).encode()).hex(), "X-Signature-Timestamp": time}
        return client.post("/webhook/in", body, JSON, headers=signed | headers)

    secrets.set_secret(flows.user, flows.organization, "KEY", key.public_key().public_bytes_raw().hex())
    flows.publish(hook(auth="discord", secret="KEY"))
    ping = {"id": "1", "type": 1}
    assert post(ping).json() == {"type": 1}
    assert (post({"version": 1, "type": 0}).status_code, Run.objects.count()) == (204, 0)
    refused = [post(ping, Ed25519PrivateKey.generate()), post(ping, age=3_600)]
    refused += [post(ping, **{"X-Signature-Ed25519": each}) for each in ("", "é", "00")]
    assert [each.status_code for each in refused] == [401] * 5

    command, event = {"id": "2", "type": 2}, {"version": 1, "type": 1, "event": {"type": "ENTITLEMENT_CREATE"}}
    assert (post(command).status_code, post(event, age=600).status_code) == (200, 204)
    assert [each["body"] for each in payloads()] == [command, event]
    secrets.set_secret(flows.user, flows.organization, "KEY", "a bot's token")
    assert "public key" in post(ping).json()["error"]
