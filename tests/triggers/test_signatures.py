"""Signatures are made here as each sender's documentation says."""

import base64
import hmac
import threading
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from automations.access import secrets
from automations.errors import NotFound
from automations.flows import webhooks
from automations.models import Run
from automations.runs import clock, polling
from tests.building import flow, node
from tests.harness import payloads, work

BODY = '{"id":  "evt_é"}'
OLD, NEW = (f"whsec_{base64.b64encode(each * 24).decode()}" for each in (b"o", b"n"))


def hexed(secret, text):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


SIGN = {
    "github": lambda secret, time, body=BODY: {"X-Hub-Signature-256": f"sha256={hexed(secret, body)}"},
    "stripe": lambda secret, time, body=BODY: {
        "Stripe-Signature": f"t={time},v1=00,v1={hexed(secret, f'{time}.{body}')},v0=00"
    },
    "slack": lambda secret, time, body=BODY: {
        "X-Slack-Request-Timestamp": str(time),
        "X-Slack-Signature": f"v0={hexed(secret, f'v0:{time}:{body}')}",
    },
    "standard_webhooks": lambda secret, time, body=BODY: {
        "Webhook-Id": "msg_1",
        "Webhook-Timestamp": str(time),
        "Webhook-Signature": "v1,AA== " + Webhook(secret).sign("msg_1", datetime.fromtimestamp(time, UTC), body),
    },
}


def hook(*nodes, **settings):
    return flow(node("in", "trigger.http", path="in", **settings), *nodes)


@pytest.fixture
def post(client):
    return lambda headers=None, body=BODY: client.post("/webhook/in", body, "application/json", headers=headers)


@pytest.mark.parametrize("style", SIGN)
def test_signatures(flows, post, style):
    def signed(secret, age=0):
        return SIGN[style](secret, int(clock.now().timestamp()) - age)

    with pytest.raises(NotFound):
        flows.publish(hook(auth=style, secret="SIGNING"))
    secrets.set_secret(flows.user, flows.organization, "SIGNING", OLD)
    assert flows.publish(hook(auth=style, secret="SIGNING")).new_secret is None
    refused = [post(), post(signed(NEW)), post(signed(OLD), BODY + " "), post(dict.fromkeys(signed(OLD), "é,=1"))]
    assert ([each.status_code for each in refused], Run.objects.count()) == ([401] * 4, 0)
    assert post(signed(OLD)).status_code == 200
    assert "signature" not in str(payloads())
    assert post(signed(OLD, age=400)).status_code == (200 if style == "github" else 401)  # GitHub signs no time

    secrets.set_secret(flows.user, flows.organization, "SIGNING", NEW, keep_old_until=clock.after(60))
    assert [post(signed(each)).status_code for each in (OLD, NEW)] == [200, 200]
    clock.skip(61)
    assert [post(signed(each)).status_code for each in (OLD, NEW)] == [401, 200]


def test_a_header_token_and_its_rotation(flows, post):
    published = flows.publish(hook(auth="header", header="X-Door"))
    old, new = published.new_secret, webhooks.rotate_secret(flows.user, published.flow, clock.after(60))
    assert [post({"x-door": each}).status_code for each in (old, new, "", "wrong")] == [200, 200, 401, 401]
    assert new not in str(payloads())
    clock.skip(61)
    assert post({"x-door": old}).status_code == 401


def test_a_dedupe_key_from_a_header(flows, post):
    flows.publish(hook(auth="none", dedupe_key="{{ trigger.headers.X-GitHub-Delivery }}"))
    first, again, other = (post({"X-GitHub-Delivery": each}).json() for each in "aab")
    assert first == again != other


class TestRespond:
    @pytest.fixture(autouse=True)
    def _work_while_waiting(self, monkeypatch):
        monkeypatch.setattr(polling, "sleep", lambda seconds: (work(), clock.skip(1)))

    def test_the_caller_gets_the_answer_and_the_run_goes_on(self, flows, post):
        answer = node("answer", "http.respond", status=201, json={"got": "{{ $json.id }}"}, headers={"X-A": 1})
        flows.publish(hook(answer, node("nap", "core.delay", seconds=999), auth="none"))
        response = post()
        assert (response.status_code, response.json(), response["x-a"]) == (201, {"got": "evt_é"}, "1")
        assert flows.record(response["x-run-id"])["status"] == "waiting"

    @pytest.mark.parametrize(
        "nodes",
        [
            [node("nap", "core.delay", seconds=999), node("answer", "http.respond")],
            [node("boom", "core.fail"), node("answer", "http.respond")],
            [node("answer", "http.respond", headers={"Set-Cookie": "sessionid=1"})],
        ],
    )
    def test_without_an_answer_it_gets_the_runs_id(self, flows, post, nodes):
        flows.publish(hook(*nodes, auth="none"))
        assert post().json() == {"run_id": str(Run.objects.get().id)}

    def test_the_wait_is_bounded(self, flows, post, monkeypatch):
        monkeypatch.setattr(polling, "sleep", lambda seconds: clock.skip(1))
        flows.publish(hook(node("answer", "http.respond"), auth="none"))
        assert (post().status_code, Run.objects.get().status) == (202, "pending")

    def test_a_run_that_succeeds_without_answering_gives_the_default(self, flows, post):
        document = hook(node("if", "core.condition", left=1, operator="eq", right=2), node("answer", "http.respond"))
        document["nodes"][0]["settings"] |= {"auth": "none", "status": 201}
        document["edges"][1]["output"] = "true"
        flows.publish(document)
        response = post()
        assert (response.status_code, flows.record(response.json()["run_id"])["status"]) == (201, "succeeded")

    def test_a_repeat_gets_the_first_answer(self, flows, post, monkeypatch):
        flows.publish(hook(node("answer", "http.respond", status=201, text="{{ $json.id }}"), auth="none"))
        answers = [post({"Idempotency-Key": "k"})]
        flows.publish(hook(auth="none"))
        monkeypatch.setattr(polling, "waiters", lambda: threading.Semaphore(0))
        answers.append(post({"Idempotency-Key": "k"}, "{}"))
        assert [(each.status_code, each.text) for each in answers] == [(201, "evt_é")] * 2

    def test_a_flow_that_lists_options_answers_preflights_itself(self, flows, client):
        headers = {"Access-Control-Allow-Origin": "https://b.example", "Access-Control-Allow-Headers": "x-a"}
        flows.publish(
            hook(node("answer", "http.respond", headers=headers), auth="none", methods=["OPTIONS"], cors=["*"])
        )
        response = client.options("/webhook/in", headers={"Access-Control-Request-Method": "POST"})
        assert {name: response[name] for name in headers} == headers
