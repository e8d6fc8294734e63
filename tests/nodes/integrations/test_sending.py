import base64
import hmac
import json
import logging
import re
from urllib.parse import quote, unquote

import pytest

from automations.graph.catalog import describe, fields
from automations.models import Run
from automations.nodes.integrations import x
from automations.nodes.integrations.text import without_markdown, without_mentions
from automations.runs import clock
from tests.building import flow, node
from tests.endpoint import Endpoint
from tests.harness import work
from tests.nodes.integrations.services import KEY, REPO, SERVICES, TOKEN, WEBHOOK, sent

NO_MENTIONS = {"content": "hi", "allowed_mentions": {"parse": []}}


@pytest.mark.parametrize(
    ("service", "changes", "authorization", "body", "output"),
    [
        ("github", {}, f"Bearer {TOKEN}", {"body": "hi"}, {"id": 5, "url": "u"}),
        (
            "slack",
            {"thread": "1.10"},
            f"Bearer {TOKEN}",
            {"channel": "C1", "text": "hi", "mrkdwn": False, "thread_ts": "1.10"},
            {"channel": "C1", "ts": "1.20"},
        ),
        ("webhook", {}, None, NO_MENTIONS, {"id": "9", "channel_id": "8"}),
        (
            "telegram",
            {"reply_to": 2, "topic": 4},
            None,
            {"chat_id": "-100", "text": "hi", "reply_parameters": {"message_id": 2}, "message_thread_id": 4},
            {"message_id": 3, "chat_id": -100},
        ),
    ],
)
def test_sending(send, endpoint, service, changes, authorization, body, output):
    assert send(service, **changes)["output"] == output
    assert (endpoint.calls[0].headers["authorization"], sent(endpoint)) == (authorization, body)
    assert {each["name"] for each in fields(describe(SERVICES[service][0])["result"])} == set(output)


@pytest.mark.parametrize("service", SERVICES)
class TestEveryService:
    @pytest.mark.parametrize(("status", "calls"), [(503, 2), (429, 2), (401, 1), (403, 1), (404, 1), (200, 1)])
    def test_only_passing_failures_are_tried_again(self, send, endpoint, service, status, calls):
        endpoint.reply(SERVICES[service][2], status, b"<html>")
        assert (send(service)["status"], len(endpoint.calls)) == ("succeeded" if calls == 2 else "failed", calls)

    @pytest.mark.parametrize("status", [500, 504])
    def test_after_a_server_error_only_a_call_whose_repeat_is_dropped_goes_again(self, send, endpoint, service, status):
        endpoint.reply(SERVICES[service][2], status)
        code = send(service)["run"]["error_code"]
        assert (code, len(endpoint.calls)) == ((None, 2) if service == "discord" else ("outcome-unknown", 1))
        assert len({call.body for call in endpoint.calls}) == 1

    def test_an_echoed_secret_is_masked(self, send, endpoint, service, caplog):
        def echo(handler):
            text = f"{handler.path} {handler.headers['authorization']}".encode()
            handler.wfile.write(b"HTTP/1.1 400 No\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text))

        caplog.set_level(logging.DEBUG)
        endpoint.reply = lambda *_, **__: None
        endpoint.replies[SERVICES[service][2]] = echo
        result = send(service)
        assert "[secret]" in result["error"]
        assert KEY not in str(result) + caplog.text

    def test_a_secret_that_lists_hosts_goes_only_there(self, send, store, endpoint, service):
        store(hosts=["127.0.0.1:1"])
        assert ("may go only to" in send(service)["error"], endpoint.calls) == (True, [])
        store(hosts=["127.0.0.1"])
        assert send(service)["status"] == "succeeded"

    def test_a_redirect_elsewhere_is_not_followed(self, send, store, endpoint, service):
        store(hosts=["127.0.0.1"])
        with Endpoint() as other:
            endpoint.reply(SERVICES[service][2], 307, Location=f"{other.url}/x")
            assert (send(service)["status"], other.calls) == ("failed", [])

    def test_the_guard_applies(self, send, endpoint, settings, service):
        settings.AUTOMATIONS_ALLOW_HOSTS = []
        assert (send(service)["status"], endpoint.calls) == ("failed", [])


def test_slacks_internal_error_may_have_posted_the_message(send, reply, endpoint):
    reply(SERVICES["slack"][2], {"ok": False, "error": "internal_error"})
    assert (send("slack")["run"]["error_code"], len(endpoint.calls)) == ("outcome-unknown", 1)


def test_discord_gets_no_repeat_after_it_has_forgotten_the_nonce(send, endpoint):
    endpoint.reply(SERVICES["discord"][2], 502, Retry_After="600")
    assert (send("discord")["run"]["error_code"], len(endpoint.calls)) == ("outcome-unknown", 1)


@pytest.mark.parametrize(
    ("kind", "given", "path", "calls"),
    [
        ("create_issue", {"title": "T"}, "issues", 1),
        ("update_issue", {"number": 1, "title": "T"}, "issues/1", 1),
        ("create_pull_request", {"title": "T", "head": "a", "base": "b"}, "pulls", 1),
        ("add_labels", {"number": 1, "labels": ["a"]}, "issues/1/labels", 3),
        ("remove_label", {"number": 1, "label": "a"}, "issues/1/labels/a", 3),
        ("merge_pull_request", {"number": 1}, "pulls/1/merge", 3),
        ("get_issue", {"number": 1}, "issues/1", 3),
        ("list_issues", {}, "issues", 3),
    ],
)
def test_which_of_githubs_calls_go_again_after_a_server_error(run, endpoint, kind, given, path, calls):
    endpoint.reply(f"/repos/acme/shop/{path}", 502, times=3)
    assert (run(f"github.{kind}", **REPO, **given)["status"], len(endpoint.calls)) == ("failed", calls)


@pytest.mark.usefixtures("unchecked")
def test_a_later_node_gains_no_right_to_the_secret(flows, store, reply, endpoint):
    kind, settings, path, answer = SERVICES["slack"]
    reply(path, answer)
    later = node("later", "http.request", url=endpoint.url, auth={"type": "bearer", "secret": "TOKEN"})
    assert "to no host" in flows.run(flow(node("call", kind, **settings), later))["error"]


@pytest.mark.parametrize(
    ("service", "status", "body", "headers", "seconds"),
    [
        ("github", 403, {}, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": 200}, 200),
        ("github", 403, {}, {"Retry-After": "90", "x-ratelimit-remaining": "7", "x-ratelimit-reset": 200}, 90),
        ("github", 403, {"message": "You have exceeded a secondary rate limit."}, {}, 60),
        ("slack", 429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "45"}, 45),
        ("slack", 200, {"ok": False, "error": "service_unavailable"}, {}, 60),
        ("discord", 429, {"retry_after": 75.5}, {}, 75.5),
        ("telegram", 429, {"ok": False, "parameters": {"retry_after": 33}}, {}, 33),
        ("x", 429, {}, {"x-rate-limit-reset": 120}, 120),
        (
            "x",
            429,
            {},
            {
                "x-rate-limit-remaining": "9",
                "x-rate-limit-reset": 280,
                "x-user-limit-24hour-remaining": "0",
                "x-user-limit-24hour-reset": 150,
            },
            150,
        ),
    ],
)
def test_rate_limits(flows, store, reply, service, status, body, headers, seconds):
    kind, settings, path, _ = SERVICES[service]
    now = int(clock.now().timestamp())
    reply(
        path, body, status, **{name: now + each if name.endswith("reset") else each for name, each in headers.items()}
    )
    flows.start(flow(node("call", kind, **settings)))
    work()
    assert Run.objects.get().due_at.timestamp() - now == pytest.approx(seconds, abs=8)


@pytest.mark.parametrize(
    ("service", "name", "most"),
    [
        ("github", "body", 65_536),
        ("slack", "text", 40_000),
        ("discord", "text", 2_000),
        ("telegram", "text", 4_096),
        ("x", "text", 280),
    ],
)
def test_lengths_are_checked_before_sending(send, endpoint, service, name, most):
    assert f"at most {most:,}" in send(service, **{name: "é" * (most + 1)})["error"]
    assert "empty" in send(service, {"text": None}, **{name: " {{ $json.text }}"})["error"]
    assert endpoint.calls == []
    assert send(service, **{name: "é" * most})["status"] == "succeeded"


@pytest.mark.parametrize(
    ("service", "switches", "text", "expected"),
    [
        ("slack", [], "<!channel> <http://a|b> &", "&lt;!channel&gt; &lt;http://a|b&gt; &amp;"),
        ("slack", ["markup"], "<!here> <@U1> <http://a|b>", "&lt;!here> &lt;@U1> <http://a|b>"),
        ("slack", ["mentions"], "<@U1> <http://a|b>", "<@U1> &lt;http://a|b&gt;"),
        ("slack", ["markup", "mentions"], "<!here> <http://a|b>", "<!here> <http://a|b>"),
        ("discord", [], "[a](http://b) **c**", r"\[a\](http://b) \*\*c\*\*"),
        ("discord", ["markup"], "**c**", "**c**"),
        ("discord", [], "<@1>", r"\<@1>"),
        ("discord", ["mentions"], "<@1>- <@!2> <@&3> <#4> *<@x>", r"<@1>- <@!2> <@&3> <#4> \*\<@x>"),
        ("github", [], "<img> @org/all", "\\<img> @\u200borg/all"),
        ("github", ["markup", "mentions"], "<img> @ann", "<img> @ann"),
        ("telegram", [], "<b> @ann", "<b> @\u200bann"),
        ("x", [], "@ann", "@\u200bann"),
        ("x", ["mentions"], "@ann", "@ann"),
    ],
)
def test_text_stays_text(send, endpoint, service, switches, text, expected):
    send(service, **{"body" if service == "github" else "text": text}, **dict.fromkeys(switches, True))
    assert expected in sent(endpoint).values()


def test_links_and_addresses_are_left_whole():
    text = "https://a.test/@b/c_d?e=f&g=h and ann@a.test, 1-2"
    assert without_mentions(without_markdown(text)) == text
    assert without_markdown("# a\n  - b\n\\") == "\\# a\n  \\- b\n\\\\"
    assert without_markdown("9. a\n4) b\n1.5\n. c") == "9\\. a\n4\\) b\n1.5\n. c"
    assert without_mentions("https://@ann https://a.test,@bo").count("\u200b") == 2
    assert without_mentions("&#64;ann") == "&#64;\u200bann"


def test_slack_fails_with_a_200(send, reply, endpoint):
    reply("/chat.postMessage", {"ok": False, "error": "channel_not_found"})
    assert (send("slack")["error"], len(endpoint.calls)) == ("Slack refused the message: channel_not_found.", 1)


def test_discord_gets_one_nonce_for_all_attempts(send, endpoint):
    endpoint.reply(SERVICES["discord"][2], 502)
    send("discord")
    send("discord", mentions=True)
    first, again, other = (json.loads(call.body) for call in endpoint.calls)
    assert first == again == NO_MENTIONS | {"nonce": first["nonce"], "enforce_nonce": True}
    assert (len(first["nonce"]), endpoint.calls[0].headers["authorization"]) == (25, f"Bot {TOKEN}")
    assert other["nonce"] != first["nonce"]
    assert "everyone" in other["allowed_mentions"]["parse"]


def test_a_discord_webhook_keeps_its_thread(send, store, endpoint):
    store(WEBHOOK=f"https://discordapp.com/api/v9/webhooks/77/{KEY}?thread_id=5\n")
    send("webhook")
    assert endpoint.paths == [f"/webhooks/77/{KEY}?wait=true&thread_id=5"]


@pytest.mark.parametrize(
    ("service", "value"),
    [
        ("webhook", "{url}/api/webhooks/77/abcdef"),
        ("webhook", WEBHOOK + "/../../../users"),
        ("webhook", TOKEN),
        ("discord", WEBHOOK),
        ("telegram", "4242:abcdef/../getMe?"),
        ("slack", "abcdef\r\nX-Other: 1"),
    ],
)
def test_a_secret_of_the_wrong_form_is_not_sent(send, store, endpoint, service, value):
    store(**dict.fromkeys(["TOKEN", "WEBHOOK"], value.format(url=endpoint.url)))
    assert (send(service)["status"], endpoint.calls) == ("failed", [])


@pytest.mark.parametrize(
    ("service", "name", "value"),
    [
        *[("github", "repo", each) for each in ("a/..", "../a", "a/b/c", "a/b?c", "a/b#", "@a/b", "a/b\n", "a")],
        ("github", "number", "1/../2"),
        ("discord", "channel", "1/../2"),
    ],
)
def test_data_cannot_change_the_path(send, endpoint, service, name, value):
    assert send(service, {"value": value}, **{name: "{{ $json.value }}"})["error"].startswith(name)
    assert endpoint.calls == []


def test_telegram_markup(send, endpoint):
    assert "mention" in send("telegram", text='<a href="tg://user?id=1">a</a>', markup=True)["error"]
    assert send("telegram", text=f"<b>{'&lt;' * 4_096}</b>", markup=True)["status"] == "succeeded"
    assert sent(endpoint)["parse_mode"] == "HTML"


def test_x_is_signed_as_oauth_1_says(send, endpoint):
    assert send("x", reply_to=11)["output"] == {"id": "12", "text": "hi", "url": "https://x.com/i/status/12"}
    assert sent(endpoint) == {"text": "hi", "reply": {"in_reply_to_tweet_id": "11"}}
    claims = dict(re.findall(r'(\w+)="([^"]*)"', endpoint.calls[0].headers["authorization"]))
    signature = unquote(claims.pop("oauth_signature"))
    parts = ["POST", f"{endpoint.url}/tweets", "&".join(f"{name}={claims[name]}" for name in sorted(claims))]
    key, text = f"{KEY}API_SECRET&{KEY}ACCESS_TOKEN_SECRET", "&".join(quote(each, safe="") for each in parts)
    assert base64.b64decode(signature) == hmac.digest(key.encode(), text.encode(), "sha1")
    assert (claims["oauth_consumer_key"], claims["oauth_token"]) == (f"{KEY}API_KEY", f"{KEY}ACCESS_TOKEN")


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("cafe\u0301", 4),
        ("日本", 4),
        ("👨\u200d👩\u200d👧🙋🏽🇫🇷1\ufe0f\u20e3", 8),
        (f"See https://a.test/{'b' * 300}.", 28),
    ],
)
def test_how_x_counts(text, length):
    assert x.weighted_length(text) == length
