import gzip
import json
import os

import brotli
import pytest
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from automations.errors import Invalid
from automations.flows import editing, publishing, webhooks
from automations.models import Organization, Run, Webhook
from tests.building import flow, node
from tests.harness import Flows, work

JSON, FORM, BOM = "application/json", "application/x-www-form-urlencoded", b"\xef\xbb\xbf"
LATIN_XML = '<?xml version="1.0" encoding="ISO-8859-1"?><n>Müller</n>'


def hook(name="Test", **settings):
    return flow(
        node("in", "trigger.http", **{"path": "orders", **settings}), node("out", body="{{ $json }}"), name=name
    )


@pytest.fixture
def post(flows, client):
    def send(body=b"{}", kind=JSON, path="/webhook/orders", method="POST", **headers):
        headers = {"Authorization": f"Bearer {send.imported.new_secret}", **headers}
        return client.generic(method, path, body, CONTENT_TYPE=kind, headers=headers)

    send.imported = flows.publish(hook())
    return send


def payload():
    return json.loads(Run.objects.get().payload)


def test_a_post_starts_a_run_whose_payload_holds_no_credential(flows, post):
    headers = {"Cookie": "a=b", "X-Api-Key": "k", "X-Gitlab-Token": "t", "X-Kind": "push"}
    response = post(b'{"id": 1}', path="/webhook/orders/?a=1&a=2&b=x+%C3%A9", **headers)
    work()
    run = flows.record(response.json()["run_id"])
    assert (response.status_code, run["output"]) == (200, {"body": {"id": 1}})
    assert run["trigger"] == {
        "body": {"id": 1},
        "query": {"a": ["1", "2"], "b": "x é"},
        "headers": {"content-length": "9", "content-type": JSON, "x-kind": "push"},
        "method": "POST",
    }


@pytest.mark.parametrize(
    ("body", "kind", "expected"),
    [
        (BOM + b'{"a": 8202522731445525542}\r\n', JSON, {"a": 8202522731445525542}),
        (b"", JSON, {}),
        (BOM + b" \n", JSON, {}),
        (b"", "", {}),
        (b"[1]", "Application/CloudEvents+JSON; charset=UTF-8", [1]),
        ('"é"'.encode("utf-16"), JSON, "é"),
        (b'"\xe9"', f"{JSON}; charset=iso-8859-1", "é"),
        (b'"a\\u0000b"', JSON, "a\0b"),
        (b"a=1&a=2&b=x+y&c=", FORM, {"a": ["1", "2"], "b": "x y", "c": ""}),
        (BOM + b"a=%C3%A9\r\n", FORM, {"a": "é"}),
        (b"a=%E9", f"{FORM}; charset=windows-1252", {"a": "é"}),
        (b"a=%80&_charset_=windows-1252", FORM, {"a": "€", "_charset_": "windows-1252"}),
        (b"a=%C3%A9&charset=any&&b&c=1%2B1=%", FORM, {"a": "é", "charset": "any", "b": "", "c": "1+1=%"}),
        (b"a=" + b"%E2%82%AC" * 30_000, FORM, {"a": "€" * 30_000}),
        (b'{"a": "x&y=z"}', FORM, {"a": "x&y=z"}),
        (b'{"a": 1}', "", {"a": 1}),
        (b"[warning] disk", "", "[warning] disk"),
        (BOM + "é\r\n".encode(), "text/plain", "é\r\n"),
        (b"<a/>", "application/xml", "<a/>"),
        (b"<a b='1'/>", FORM, "<a b='1'/>"),
        (LATIN_XML.encode("latin-1"), "text/xml", LATIN_XML),
        (LATIN_XML.encode("latin-1"), "", LATIN_XML),
        (b"\x80 5", "text/plain; charset=iso-8859-1", "€ 5"),
        ("a,é".encode("utf-16"), "text/csv", "a,é"),
        ("<meta charset=latin1>é".encode(), "text/plain", "<meta charset=latin1>é"),
        (b"1\n2\n", "application/x-ndjson", "1\n2\n"),
        (rb'{"a\udc00": "\ud83d x \ud83d\ud83d\ude00 \\ud83d"}', JSON, {"a\ufffd": "\ufffd x \ufffd😀 \\ud83d"}),
        (encode_multipart(BOUNDARY, {"a": ["1", "2"], "b": "é"}), MULTIPART_CONTENT, {"a": ["1", "2"], "b": "é"}),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bodies_as_senders_post_them(post, body, kind, expected):
    assert post(body, kind).status_code == 200
    assert payload()["body"] == expected


def test_a_form_with_a_long_field(post):
    post(encode_multipart(BOUNDARY, {"t": "x" * 3_000_000}), MULTIPART_CONTENT)
    assert len(payload()["body"]["t"]) == 3_000_000


def test_the_trigger_chooses_the_status(flows, post):
    flows.publish(hook(status=202, when="{{ $json.ok }}"))
    assert [post(body).status_code for body in (b'{"ok": true}', b"{}")] == [202, 202]
    flows.publish(hook(status=204))
    response = post()
    assert (response.status_code, response.content, flows.record(response["x-run-id"])["status"]) == (
        204,
        b"",
        "pending",
    )


def test_a_plain_request_costs_two_queries(post, django_assert_num_queries):
    post()  # which compiles the version and counts the backlog
    with django_assert_num_queries(2):
        post()


@pytest.mark.parametrize(("pack", "name"), [(gzip.compress, "gzip"), (brotli.compress, "br")])
def test_a_packed_body(post, pack, name):
    post(pack(b"[1]"), **{"Content-Encoding": name})
    assert payload()["body"] == [1]


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"path": "/webhook/other"}, 404, "No flow"),
        ({"path": "/webhook/a%00b"}, 404, "No flow"),
        ({"method": "GET"}, 405, "takes POST"),
        ({"Authorization": ""}, 401, "Bearer"),
        ({"Authorization": "Bearer wröng"}, 401, "wrong"),
        ({"body": b'{"a": }'}, 400, "line 1 column 7"),
        ({"body": b'{"a": }', "kind": FORM}, 400, "line 1 column 7"),
        ({"body": b"[" * 100 + b"]" * 100}, 400, "AUTOMATIONS_MAX_DEPTH"),
        ({"body": b'"\xe9"'}, 400, "utf-8"),
        ({"body": b'["\\ud83d", NaN]'}, 400, "NaN"),
        ({"body": b"M\xfcller", "kind": "text/plain; charset=utf-8"}, 400, "charset that it names"),
        ({"body": b"a=%E9", "kind": FORM}, 400, "charset"),
        ({"body": b"x", "kind": f"{FORM}; charset=nonsense"}, 400, "charset"),
        ({"body": b"x", "kind": "multipart/form-data"}, 400, "boundary"),
        ({"body": b"x", "kind": f"{FORM}; charset=punycode"}, 400, "charset"),
        ({"body": encode_multipart(BOUNDARY, {"a": "long"})[:-25], "kind": MULTIPART_CONTENT}, 400, "form"),
        ({"body": b"x", "Content-Encoding": "gzip"}, 400, "unpack"),
        ({"body": b" " * (5 * 1024 * 1024 + 1)}, 413, "AUTOMATIONS_MAX_BODY_BYTES"),
        ({"body": gzip.compress(b" " * 50_000_000), "Content-Encoding": "gzip"}, 413, "AUTOMATIONS_MAX_BODY_BYTES"),
    ],
)
def test_refusals_name_the_cause_and_start_nothing(post, request_, status, message):
    response = post(**request_)
    assert (response.status_code, Run.objects.count()) == (status, 0)
    assert message in response.json()["error"]


def test_a_body_just_under_the_limit(flows, post):
    body = os.urandom(2_600_000).hex()
    run_id = post(body, "text/plain").json()["run_id"]
    work()
    assert flows.record(run_id)["output"] == {"body": body}


def test_only_a_key_makes_two_requests_one(post):
    assert post().json() != post().json()
    assert post(**{"Idempotency-Key": "k"}).json() == post(b"[]", **{"Idempotency-Key": "k"}).json()
    assert Run.objects.count() == 3


def test_when_and_dedupe_key(flows, post):
    flows.publish(hook(when="{{ gt $json.total 10 }}", dedupe_key="{{ $json.id }}"))
    bodies = [{"total": 1}, {"total": 11, "id": 1}, {"total": 12, "id": 1}, {"total": 11}, {"total": 11}, {}]
    small, first, again, keyless, other, broken = (post(json.dumps(body)).json()["run_id"] for body in bodies)
    assert (small, again) == (None, first)
    assert keyless != other
    assert post(b'{"total": 11}', **{"Idempotency-Key": "1"}).json()["run_id"] != first
    assert "Cannot order null" in flows.record(broken)["error"]


def test_the_secret_is_given_once_kept_hashed_and_can_be_replaced(flows, post):
    secret, published = post.imported.new_secret, post.imported.flow
    assert secret not in str(Webhook.objects.values().get()) + json.dumps(editing.export_flow(published))
    assert flows.publish(hook(methods=["put", "POST"])).new_secret is None
    assert post(method="PUT").status_code == 200
    new = webhooks.rotate_secret(flows.user, published)
    assert (post().status_code, post(Authorization=f"bearer {new}").status_code) == (401, 200)


def test_an_open_webhook_must_be_chosen_and_closing_it_makes_a_secret(flows, client):
    assert flows.publish(hook(auth="none")).new_secret is None
    assert client.post("/webhook/orders").status_code == 200
    assert flows.publish(hook()).new_secret
    assert client.post("/webhook/orders").status_code == 401


def test_only_what_is_published_and_enabled_listens(flows, post):
    editing.import_flow(flows.user, hook(path="draft"), flows.organization)
    assert (post(path="/webhook/draft").status_code, post().status_code) == (404, 200)
    publishing.set_enabled(flows.user, post.imported.flow, False)
    assert post().status_code == 404
    publishing.set_enabled(flows.user, post.imported.flow, True)
    flows.publish(flow())
    assert post().status_code == 404


def test_a_path_is_taken_only_within_its_organization(flows, client):
    flows.publish(hook())
    with pytest.raises(Invalid, match="already listens"):
        flows.publish(hook(name="Second"))
    other = Flows(flows.user, Organization.objects.create(name="Other")).publish(hook(auth="none")).flow
    assert client.post(webhooks.describe(other)["url"]).status_code == 200
    assert Run.objects.get().flow == other
