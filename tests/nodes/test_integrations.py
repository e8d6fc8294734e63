"""Every service is a stand-in on loopback, which answers as the service's documentation says."""

import base64
import hmac
import json
import logging
import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

import pytest

from automations.access import secrets
from automations.designing.outline import outline
from automations.errors import NotFound
from automations.graph.catalog import describe, fields
from automations.graph.issues import InvalidFlow
from automations.models import Run
from automations.nodes.integrations import discord, slack, telegram, x
from automations.nodes.integrations.github import api as github
from automations.nodes.integrations.text import without_markdown, without_mentions
from automations.runs import clock
from tests.building import flow, node, step
from tests.endpoint import Endpoint
from tests.harness import drain, payloads, work

KEY = "k3y-Of_TheBot9"
TOKEN = f"4242:{KEY}"
WEBHOOK = f"https://discord.com/api/webhooks/77/{KEY}"
X_SECRETS = {name: name.upper() for name in ("api_key", "api_secret", "access_token", "access_token_secret")}
REPO, ISSUES = {"secret": "TOKEN", "repo": "acme/shop"}, "/repos/acme/shop/issues"


def issue(number=1, **more):
    people = {"user": {"login": "ann"}, "assignees": [{"login": "bo"}], "labels": [{"name": "bug"}]}
    return {"number": number, "title": "T", "state": "open", "url": "api", "html_url": "page", **people, **more}


PULL = issue(head={"ref": "fix", "sha": "abc"}, base={"ref": "main"})

# For each service: a node, its settings, the path that it calls, and a good answer.
SERVICES = {
    "github": (
        "github.comment",
        REPO | {"number": 1, "body": "hi"},
        f"{ISSUES}/1/comments",
        {"id": 5, "html_url": "u"},
    ),
    "slack": (
        "slack.send_message",
        {"secret": "TOKEN", "channel": "C1", "text": "hi"},
        "/chat.postMessage",
        {"ok": True, "channel": "C1", "ts": "1.20"},
    ),
    "discord": (
        "discord.send_message",
        {"secret": "TOKEN", "channel": 8202522731445525542, "text": "hi"},
        "/channels/8202522731445525542/messages",
        {"id": "9", "channel_id": "8"},
    ),
    "webhook": (
        "discord.send_message",
        {"secret": "WEBHOOK", "text": "hi"},
        f"/webhooks/77/{KEY}",
        {"id": "9", "channel_id": "8"},
    ),
    "telegram": (
        "telegram.send_message",
        {"secret": "TOKEN", "chat": -100, "text": "hi"},
        f"/bot{TOKEN}/sendMessage",
        {"ok": True, "result": {"message_id": 3, "chat": {"id": -100}}},
    ),
    "x": ("x.post", X_SECRETS | {"text": "hi"}, "/tweets", {"data": {"id": "12", "text": "hi"}}),
}


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch, endpoint):
    for module in (github, slack, discord, telegram, x):
        monkeypatch.setattr(module, "API", endpoint.url)


@pytest.fixture
def store(flows):
    def store(hosts=None, **named):
        everything = {"TOKEN": TOKEN, "WEBHOOK": WEBHOOK} | {name: f"{KEY}{name}" for name in X_SECRETS.values()}
        for name, value in (named or everything).items():
            secrets.set_secret(flows.user, flows.organization, name, value, hosts=hosts)

    store()
    return store


@pytest.fixture
def reply(endpoint):
    return lambda path, body, status=200, **headers: endpoint.reply(path, status, json.dumps(body).encode(), **headers)


@pytest.fixture
def run(flows, store):
    """A node's last step. Its run is in `run`."""

    def run(kind, item=None, /, **settings):
        record = flows.run(flow(node("call", kind, **settings)), item)
        return step(record, "call") | {"run": record}

    return run


@pytest.fixture
def send(run, reply):
    def send(service, item=None, **changes):
        kind, settings, path, answer = SERVICES[service]
        reply(path, answer)
        return run(kind, item, **settings | changes)

    return send


def sent(endpoint):
    return json.loads(endpoint.calls[-1].body)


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
        ("slack", 200, {"ok": False, "error": "internal_error"}, {}, 60),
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


class TestGitHub:
    @pytest.mark.parametrize(
        ("kind", "settings", "call", "body", "answer", "output"),
        [
            (
                "create_issue",
                {"title": "T", "labels": ["bug"]},
                "POST /issues",
                {"title": "T", "body": "", "labels": ["bug"]},
                issue(),
                {"number": 1, "url": "page", "author": "ann", "labels": ["bug"], "assignees": ["bo"]},
            ),
            (
                "update_issue",
                {"number": 1, "state": "closed", "state_reason": "duplicate", "labels": [], "body": None},
                "PATCH /issues/1",
                {"state": "closed", "state_reason": "duplicate", "labels": []},
                issue(state="closed"),
                {"state": "closed"},
            ),
            ("get_issue", {"number": 1}, "GET /issues/1", None, issue(user=None, assignees=None), {"author": None}),
            (
                "add_labels",
                {"number": 1, "labels": ["b"]},
                "POST /issues/1/labels",
                {"labels": ["b"]},
                [{"name": "a"}, {"name": "b"}],
                {"labels": ["a", "b"]},
            ),
            (
                "remove_label",
                {"number": 1, "label": "a/b ?"},
                "DELETE /issues/1/labels/a%2Fb%20%3F",
                None,
                [],
                {"removed": True},
            ),
            (
                "create_pull_request",
                {"title": "T", "head": "fix", "base": "main"},
                "POST /pulls",
                {"title": "T", "head": "fix", "base": "main", "body": "", "draft": False},
                PULL,
                {"head": "fix", "sha": "abc", "base": "main"},
            ),
            (
                "merge_pull_request",
                {"number": 1, "method": "squash", "sha": "abc"},
                "PUT /pulls/1/merge",
                {"merge_method": "squash", "sha": "abc"},
                {"merged": True, "sha": "def"},
                {"merged": True, "sha": "def"},
            ),
        ],
    )
    def test_calls(self, run, reply, endpoint, kind, settings, call, body, answer, output):
        method, path = call.replace(" ", " /repos/acme/shop").split()
        reply(path, answer)
        assert run(f"github.{kind}", **REPO, **settings)["output"].items() >= output.items()
        assert [(each.method, each.path, json.loads(each.body or "null")) for each in endpoint.calls] == [
            (method, path, body)
        ]

    @pytest.mark.parametrize(
        ("kind", "settings", "error"),
        [
            ("create_issue", {"title": "a" * 257}, "at most 256"),
            ("update_issue", {"number": 1}, "nothing to change"),
            ("remove_label", {"number": 1, "label": "{{ $json.dot }}"}, "other than"),
            ("merge_pull_request", {"number": 1, "sha": "{{ $json.sha }}"}, "empty"),
        ],
    )
    def test_what_is_refused_before_sending(self, run, endpoint, kind, settings, error):
        assert error in run(f"github.{kind}", {"dot": ".", "sha": None}, **REPO, **settings)["error"]
        assert endpoint.calls == []

    @pytest.mark.parametrize(("message", "status"), [("Label does not exist", "succeeded"), ("Not Found", "failed")])
    def test_a_label_that_is_not_there(self, run, reply, message, status):
        reply(f"{ISSUES}/1/labels/a", {"message": message}, 404)
        assert run("github.remove_label", **REPO, number=1, label="a")["status"] == status

    @pytest.mark.parametrize(("limit", "more", "calls"), [(1, True, 1), (2, True, 2), (3, False, 3), (9, False, 3)])
    def test_paging(self, run, reply, endpoint, limit, more, calls):
        def link(page):
            return f'<{endpoint.url}/first>; rel="prev", <{endpoint.url}/pages?after={page}>; rel="next"'

        reply(ISSUES, [issue(9), issue(8, pull_request={}), issue(7)], Link=link(2))
        reply("/pages", [issue(7), issue(6)], Link=link(3))
        reply("/pages", [issue(5, pull_request={})])
        output = run("github.list_issues", **REPO, limit=limit, labels=["a", "b&c"])["output"]
        assert [each["number"] for each in output["issues"]] == [9, 7, 6][:limit]
        assert (output["more"], len(endpoint.calls)) == (more, calls)
        query = dict(parse_qsl(endpoint.paths[0].partition("?")[2]))
        assert query == {"state": "open", "per_page": "100", "labels": "a,b&c"}

    def test_paging_ends(self, run, endpoint):
        endpoint.reply(ISSUES, body=b"[]", times=99, Link=f'<{endpoint.url}{ISSUES}>; rel="next"')
        assert run("github.list_issues", **REPO)["output"] == {"issues": [], "more": True}
        assert len(endpoint.calls) == github.MAX_PAGES

    def test_a_paging_link_elsewhere_is_not_followed(self, run, reply, store):
        store(hosts=["127.0.0.1"])
        with Endpoint() as other:
            reply(ISSUES, [issue()], Link=f'<{other.url}/x>; rel="next"')
            assert ("outside its API" in run("github.list_issues", **REPO)["error"], other.calls) == (True, [])

    def test_listing_pull_requests(self, run, reply, endpoint):
        reply("/repos/acme/shop/pulls", [PULL])
        output = run("github.list_pull_requests", **REPO, base="main")["output"]
        assert ([each["head"] for each in output["pull_requests"]], output["more"]) == (["fix"], False)
        assert endpoint.paths[0].endswith("&base=main")

    def test_a_renamed_repository(self, run, reply, endpoint):
        endpoint.reply(ISSUES, 307, Location=f"{endpoint.url}/repositories/1/issues")
        reply("/repositories/1/issues", issue())
        assert run("github.create_issue", **REPO, title="T")["output"]["number"] == 1
        assert (endpoint.calls[1].method, sent(endpoint)["title"]) == ("POST", "T")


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
            assert from_github(name, {"action": action, "ok": True}, each).status_code == 202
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
        assert ([each.status_code for each in answers], payloads()) == ([401, 401, 400, 400, 405], [])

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
