import hmac
import json
from urllib.parse import urlencode

import pytest

from automations.designing.outline import outline
from automations.errors import NotFound
from automations.graph.catalog import describe
from automations.graph.issues import InvalidFlow
from automations.models import Run
from tests.building import flow, node
from tests.harness import drain, payloads
from tests.nodes.integrations.services import TOKEN


def listening(kind, **settings):
    return flow(node("in", kind, **{"path": "in", "secret": "TOKEN"} | settings), node("out", values="{{ $json }}"))


@pytest.mark.usefixtures("store")
class TestTriggers:
    @pytest.fixture
    def from_github(self, client):
        def post(event, body, delivery="1", *, form=False, secret=TOKEN):
            raw = urlencode({"payload": json.dumps(body)}) if form else json.dumps(body)
            signature = hmac.new(secret.encode(), raw.encode(), "sha256").hexdigest()
            headers = {
                "X-GitHub-Event": event,
                "X-GitHub-Delivery": delivery,
                "X-Hub-Signature-256": f"sha256={signature}",
            }
            kind = "application/x-www-form-urlencoded" if form else "application/json"
            return client.post("/webhook/in", raw, kind, headers=headers)

        return post

    @pytest.fixture
    def from_telegram(self, client):
        def post(body, secret=TOKEN):
            return client.post(
                "/webhook/in", body, "application/json", headers={"X-Telegram-Bot-Api-Secret-Token": secret}
            )

        return post

    def test_a_github_event_starts_one_run_in_either_content_type(self, flows, from_github):
        flows.publish(listening("trigger.github"))
        body = {"action": "opened", "issue": {"title": "é + &"}}
        first, again, form = (from_github("issues", body, each, form=each == "2").json() for each in "112")
        assert first == again != form
        assert payloads() == [{"event": "issues", "action": "opened", "delivery": each, "body": body} for each in "12"]
        drain()
        assert flows.record(first["run_id"])["output"] == body

    def test_which_github_events_start_a_run(self, flows, from_github):
        flows.publish(listening("trigger.github", events=["push", "issues.opened", "ping"], when="{{ $json.ok }}"))
        events = ["push", "issues.opened", "issues.closed", "star.opened", "ping"]
        for each in events:
            name, _, action = each.partition(".")
            assert from_github(name, {"action": action, "ok": True}, each).status_code == 200
        assert from_github("push", {"ok": False}).json() == {"run_id": None}
        assert [each["delivery"] for each in payloads()] == events[:2]

    def test_what_is_not_from_github_is_refused(self, flows, from_github, client):
        flows.publish(listening("trigger.github"))
        answers = [
            from_github("push", {}, secret="wrong"),
            from_github("ping", {}, secret="wrong"),
            from_github("push", []),
            from_github("push", {}, delivery=""),
            client.get("/webhook/in"),
        ]
        assert [each.status_code for each in answers] == [401, 401, 400, 400, 405]
        assert list(Run.objects.values_list("status", flat=True)) == ["failed"] * 2  # those that were signed

    @pytest.mark.parametrize("trigger", [{"kind": "trigger.github"}, {"kind": "trigger.http", "auth": "github"}])
    def test_no_signed_delivery_is_dropped_without_a_trace(self, flows, from_github, settings, trigger):
        settings.AUTOMATIONS_MAX_BODY_BYTES, settings.AUTOMATIONS_MAX_BACKLOG, settings.AUTOMATIONS_MAX_DEPTH = (
            999,
            1,
            9,
        )
        flows.publish(listening(**trigger))
        large = {"text": "x" * 2_000}
        answers = [from_github("push", large, each) for each in "123"]
        assert [each.status_code for each in answers] == [200] * 3
        assert from_github("push", large, secret="wrong").status_code == 401
        assert from_github("push", json.loads("[" * 12 + "]" * 12), "4").status_code == 400
        drain()
        assert [flows.record(each.json()["run_id"])["output"] for each in answers] == [large] * 3
        failed = flows.record(Run.objects.get(status="failed").id)["error"]
        assert ("delivery 4" in failed, "AUTOMATIONS_MAX_DEPTH" in failed) == (True, True)
        assert from_github("push", {}, "4").json()["run_id"] == str(Run.objects.get(status="pending").id)

    def test_telegram_updates(self, flows, from_telegram):
        flows.publish(listening("trigger.telegram"))
        message = {"chat": {"id": 5}, "text": "hi"}
        first, again, other = (from_telegram({"update_id": each, "message": message}).json() for each in (0, 0, 1))
        assert first == again != other
        assert from_telegram({"update_id": 2, "edited_message": message}).json() == {"run_id": None}
        refused = [from_telegram({"update_id": 3, "message": message}, each) for each in ("", "wrong")]
        assert [each.status_code for each in (*refused, from_telegram([]), from_telegram({}))] == [401, 401, 400, 400]
        assert payloads() == [{"update_id": each, "kind": "message", "message": message} for each in (0, 1)]
        drain()
        assert flows.record(first["run_id"])["output"] == message

    @pytest.mark.parametrize("kind", ["trigger.github", "trigger.telegram"])
    def test_publishing_and_designing(self, flows, kind):
        with pytest.raises(NotFound):
            flows.publish(listening(kind, secret="OTHER"))
        with pytest.raises(InvalidFlow):
            flows.publish(listening(kind, secret=""))
        published = flows.publish(listening(kind))
        shown = outline(published.flow, listening(kind))
        assert (published.new_secret, shown["webhook"]["url"].endswith("/webhook/in")) == (None, True)
        assert set(shown["sample"]) == set(describe(kind)["result"]["properties"])
