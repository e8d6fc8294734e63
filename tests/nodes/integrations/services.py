import json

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


def sent(endpoint):
    return json.loads(endpoint.calls[-1].body)
