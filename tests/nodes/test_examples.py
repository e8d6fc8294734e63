"""Each flow in examples/, with local servers in place of the services that it names."""

import hmac
import json
from datetime import timedelta
from pathlib import Path

import pytest

from automations.graph.registry import NODE_TYPES
from automations.nodes.integrations import slack
from automations.runs import clock
from automations_site.modules.kanban.models import Board, Card
from tests.building import step
from tests.nodes.providers import StandIn

EXAMPLES = Path(__file__).parents[2] / "examples"
JSON = {"Content_Type": "application/json"}


@pytest.fixture
def example(endpoint):
    def load(name):
        text = next(EXAMPLES.rglob(f"{name}.json")).read_text()
        for host in ("www.djangoproject.com", "api.stripe.com", "crm.example.com"):
            text = text.replace(f"https://{host}", endpoint.url)
        return json.loads(text.replace("http://127.0.0.1:11434", endpoint.url))

    return load


def subjects(mailbox):
    return [message["Subject"] for message in mailbox.messages]


def test_each_has_a_test():
    assert {f"test_{path.stem.replace('-', '_')}" for path in EXAMPLES.rglob("*.json")} <= set(globals())


def test_those_that_would_reach_outside_by_themselves_are_loaded_disabled():
    kinds = {
        path.name: [each["type"] for each in json.loads(path.read_text())["nodes"]] for path in EXAMPLES.glob("*.json")
    }
    unasked = [name for name, types in kinds.items() if not {"trigger.manual", "trigger.http"} & set(types)]
    outside = {name for name in unasked if any(NODE_TYPES[each].effect == "external" for each in kinds[name])}
    assert outside == set((EXAMPLES / "disabled.txt").read_text().splitlines()[1:])


def test_large_orders(engine, example):
    run = engine.run_flow(example("large-orders"), {"body": {"id": 7, "total": 9}})
    assert run["output"] == {"text": "Order 7 is fine"}


def test_invoice_total(engine, example):
    run = engine.run_flow(example("invoice-total"), {"lines": [{"quantity": 2, "price": 5}]})
    assert run["output"] == {"net": 10, "gross": 12}


def test_refund_approval(engine, example):
    run = engine.run_flow(example("refund-approval"), {"body": {"order": 7, "amount": 80}})
    engine.approve({"amount": 60})
    assert engine.record(run["id"])["output"] == {"refunded": 60}


def test_sales_by_region(engine, example):
    run = engine.run_flow(example("sales-by-region"), {"body": "Region;Amount\r\nN;1.10\r\nS;2\r\nN;2.20"})
    assert step(run, "answer")["input"]["json"] == [
        {"key": "N", "count": 2, "total": 3.3},
        {"key": "S", "count": 1, "total": 2},
    ]


def test_feed_digest(engine, example, endpoint, mailbox):
    engine.publish(example("feed-digest"))
    for titles in ("A", "BA", "BA"):
        items = "".join(f"<item><guid>{each}</guid><title>Post {each}</title></item>" for each in titles)
        feed = f'<rss version="2.0"><channel><title>Blog</title>{items}</channel></rss>'
        endpoint.reply("/rss/weblog/", body=feed.encode())
        engine.skip(days=7)
    assert subjects(mailbox) == ["1 new in Blog"] * 2
    assert mailbox.messages[1].get_body(["plain"]).get_content().split()[:2] == ["Post", "B"]


def test_trial_reminder(engine, example, mailbox):
    ends = clock.now().date() + timedelta(days=14)
    engine.run_flow(example("trial-reminder"), {"body": {"email": "a@example.com", "trial_ends": ends}})
    assert (mailbox.recipients, (ends - clock.now().date()).days, clock.now().hour) == ([["a@example.com"]], 3, 9)


def test_failed_payment(engine, example, store, client, mailbox):
    def stripe(event, invoice):
        data = {"id": invoice, "attempt_count": 1, "customer_email": f"{invoice}@example.com"}
        body, now = (
            json.dumps({"id": event + invoice, "type": event, "data": {"object": data}}),
            clock.now().timestamp(),
        )
        signature = f"t={now:.0f},v1={hmac.digest(b'key', f'{now:.0f}.{body}'.encode(), 'sha256').hex()}"
        client.post("/webhook/stripe", body, "application/json", headers={"Stripe-Signature": signature})
        engine.work()

    store("STRIPE_WEBHOOK", "key")
    engine.publish(example("failed-payment"))
    stripe("invoice.payment_failed", "pays")
    stripe("invoice.payment_failed", "never")
    stripe("invoice.paid", "pays")
    engine.skip(days=3, seconds=1)
    engine.skip(days=4, seconds=1)
    assert mailbox.recipients == [["pays@example.com"], ["never@example.com"], ["never@example.com"]]
    runs = engine.runs("Chase a failed payment")
    assert [step(run, "hand_over")["status"] for run in runs] == ["skipped", "succeeded", "skipped"]


def test_issue_to_card(engine, example, store, endpoint, monkeypatch):
    monkeypatch.setattr(slack, "API", endpoint.url)
    endpoint.reply("/chat.postMessage", body=b'{"ok": true, "channel": "C1", "ts": "1.2"}', **JSON)
    store("GITHUB_WEBHOOK", "hook-secret")
    store("SLACK_TOKEN", "slack-token")
    board = Board.objects.create(organization=engine.organization, name="Support")
    board.columns.create(organization=engine.organization, name="New", position=0)
    engine.run_flow(example("issue-to-card"), {"body": {"issue": {"number": 7, "title": "Bug", "html_url": "url"}}})
    assert (Card.objects.get().title, json.loads(endpoint.calls[0].body)["text"]) == ("#7 Bug", "New issue #7 Bug url")


def test_nightly_report(engine, example, store, postgres, mailbox):
    psycopg = pytest.importorskip("psycopg")
    store("SHOP_DATABASE", url := postgres.create("outside"))
    with psycopg.connect(url) as shop:
        shop.execute("CREATE TABLE orders (id int, customer text, total numeric, placed_at timestamptz)")
        shop.execute("INSERT INTO orders VALUES (1, 'a', 9.50, '2030-01-01 23:59Z'), (2, 'b', 1, '2030-01-02 00:00Z')")
    assert engine.run_flow(example("nightly-report"), {"scheduled_for": "2030-01-02T02:00:00Z"})["error"] is None
    [attached] = mailbox.messages[0].iter_attachments()
    assert attached.get_content().decode("utf-8-sig") == "id,customer,total\r\n1,a,9.50\r\n"


def test_sync_customers(engine, example, store, endpoint):
    store("STRIPE_KEY", "stripe-key", hosts=["127.0.0.1"])
    engine.publish(example("sync-customers"))
    for pages in (["cb", "a"], ["fe", "dc", "ba"]):
        for page in pages:
            body = {"data": [{"id": each} for each in page], "has_more": page != pages[-1]}
            endpoint.reply("/v1/customers", body=json.dumps(body).encode(), **JSON)
        engine.skip(hours=1)
    assert [json.loads(call.body)["id"] for call in endpoint.calls if call.body] == list("cbafed")
    cursors = [path.partition("&starting_after=")[2] for path in endpoint.paths if "customers" in path]
    assert cursors == ["", "b", "", "e"]


def test_support_triage(engine, example, endpoint):
    model, payload = StandIn(endpoint, "openai_compatible"), {"body": {"text": "I was charged twice."}}
    model.says({"option": "billing", "confidence": 95})
    model.says({"reply": "We will look."})
    run = engine.run_flow(example("support-triage"), payload)
    assert step(run, "draft")["output"]["value"] == {"reply": "We will look."}
    assert model.asked[1]["messages"][-1]["content"] == "I was charged twice."
    model.says({"option": "billing", "confidence": 40})
    assert step(engine.run_flow(example("support-triage"), payload), "review")["status"] == "waiting"
