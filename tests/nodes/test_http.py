import gzip
import json
import socket
import ssl
import time
from io import BytesIO

import pytest
import trustme
from multipart import MultipartParser, parse_options_header

from automations.conf import config
from automations.errors import Denied
from automations.graph.compiler import validate
from automations.models import Run
from automations.net.guard import allowed_addresses
from automations.runs import clock
from devtools.processes import free_port
from tests.building import flow, node, statuses, step
from tests.endpoint import Endpoint
from tests.harness import work

ONCE = {"attempts": 1}


@pytest.fixture
def call(flows):
    return lambda url, payload=None, **settings: flows.run(
        flow(node("a", "http.request", url=url, **settings)), payload
    )


@pytest.fixture
def resolve_to(monkeypatch):
    """Every name gets these answers, one for each look-up."""

    def stub(*answers):
        real, left = socket.getaddrinfo, list(answers)

        def resolve(host, port, *args, **kwargs):
            if not host.endswith(".test"):
                return real(host, port, *args, **kwargs)
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (left.pop(0), port))]

        monkeypatch.setattr(socket, "getaddrinfo", resolve)

    return stub


def test_values_stay_values(call, endpoint):
    sly = 'a/b?c&d="e"'
    url = endpoint.url + "/users/{{ $json }}?x=1"
    call(url, sly, method="post", query={"q": ["{{ $json }}", 2]}, json={"v": "{{ $json }}"}, headers={"X-N": 7})
    (seen,) = endpoint.calls
    assert seen.path == "/users/a%2Fb%3Fc%26d%3D%22e%22?x=1&q=a%2Fb%3Fc%26d%3D%22e%22&q=2"
    assert (json.loads(seen.body), seen.headers["x-n"]) == ({"v": sly}, "7")


def test_a_value_cannot_climb_the_path_or_add_a_header(call, endpoint):
    call(endpoint.url + "/a/{{ $json }}/b", "..")
    assert "header" in call(endpoint.url, "a\r\nX-Admin: 1", headers={"X-Name": "{{ $json }}"})["error"]
    assert endpoint.paths == ["/a/%2E%2E/b"]


@pytest.mark.parametrize(
    ("settings", "kind", "body"),
    [
        ({"form": {"a": [1, 2], "b": "x y"}}, "application/x-www-form-urlencoded", b"a=1&a=2&b=x%20y"),
        ({"text": "é"}, "text/plain; charset=utf-8", "é".encode()),
        ({"json": None}, "application/json", b"null"),
        ({"text": "<a/>", "headers": {"Content-Type": "text/xml"}}, "text/xml", b"<a/>"),
    ],
)
def test_bodies(call, endpoint, settings, kind, body):
    call(endpoint.url, method="PUT", **settings)
    assert (endpoint.calls[0].headers.get_all("content-type"), endpoint.calls[0].body) == ([kind], body)


def parts(seen):
    boundary = parse_options_header(seen.headers["content-type"])[1]["boundary"]
    return [(each.name, each.filename, each.raw) for each in MultipartParser(BytesIO(seen.body), boundary)]


def test_a_form_with_files_is_an_upload(flows, endpoint, call):
    made = node("made", "file.create", name="März; 1.bin", base64="AP8NCg==")
    form = {'say "x"': ["é", 2], "files[]": ["{{ $json }}", "{{ $json }}"]}
    flows.output(flow(made, node("a", "http.request", url=endpoint.url, method="POST", form=form)))
    call(endpoint.url, method="POST", form={"a": 1}, headers={"Content-Type": "multipart/form-data"})
    file = ("files[]", "März; 1.bin", b"\0\xff\r\n")
    assert parts(endpoint.calls[0]) == [('say "x"', None, "é".encode()), ('say "x"', None, b"2"), file, file]
    assert parts(endpoint.calls[1]) == [("a", None, b"1")]
    in_query = flows.run(flow(made, node("a", "http.request", url=endpoint.url, query={"f": "{{ $json }}"})))
    assert ("A file can be sent only" in in_query["error"], len(endpoint.calls)) == (True, 2)


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ('{"amount": 5}', True),
        (' {"name": "{{ $json.name }}"}\n', True),
        ('{"name": "{{ $json.name }}"', True),
        ("{amount: 5}", True),
        ("[1, {{ $json.n }}]", True),
        ("{{ $json | json }}", True),
        ("{{ $json }}", False),
        ("[urgent] {{ $json.title }}", False),
        ("Hello", False),
    ],
)
def test_json_that_was_typed_as_text_is_refused(text, refused):
    document = flow(node("a", "http.request", url="https://a.example", method="POST", json=text))
    assert ["sent in quotes" in each.message for each in validate(document, config())] == [True] * refused


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        (
            b'\xef\xbb\xbf{"id": 8202522731445525542}',
            {"Content_Type": "application/hal+json"},
            {"id": 8202522731445525542},
        ),
        (gzip.compress(b"[1]"), {"Content_Type": "application/json", "Content_Encoding": "gzip"}, [1]),
        (b"", {"Content_Type": "application/json"}, None),
        (b"oops", {"Content_Type": "application/json"}, "oops"),
        (b"\xe9", {"Content_Type": "text/html; charset=ISO-8859-1"}, "é"),
    ],
    ids=range(5),
)
def test_responses(call, endpoint, body, headers, expected):
    endpoint.reply("/", 201, body, **headers)
    output = call(endpoint.url)["output"]
    assert (output["status"], output["body"]) == (201, expected)


@pytest.mark.parametrize(("status", "attempts"), [(400, 1), (404, 1), (408, 3), (429, 3), (503, 3)])
def test_only_passing_errors_are_retried_and_with_one_key(call, endpoint, status, attempts):
    endpoint.reply("/", status, b"why", times=9)
    assert f"HTTP {status} from 127.0.0.1: why" in call(endpoint.url, method="POST")["error"]
    keys = [seen.headers["idempotency-key"] for seen in endpoint.calls]
    assert keys == [keys[0]] * attempts
    assert keys[0]


@pytest.mark.parametrize(("asked", "hours"), [(3600, 1), (43_200, 12), (10**9, 24)])
def test_retry_after_is_honoured(flows, endpoint, asked, hours):
    endpoint.reply("/", 429, Retry_After=str(asked))
    flows.start(flow(node("a", "http.request", url=endpoint.url)))
    work()
    assert round((Run.objects.get().due_at - clock.now()).total_seconds() / 60) == hours * 60


@pytest.mark.usefixtures("unchecked")
def test_a_refused_connection_is_retried_and_a_bad_url_is_not(call):
    run = call(f"http://127.0.0.1:{free_port()}")
    assert (statuses(run, "a"), run["error"]) == (["failed"] * 3, "a: Cannot reach 127.0.0.1: Connection refused.")
    assert statuses(call("file:///notes.txt"), "a") == ["failed"]


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"])
def test_the_time_out_covers_a_server_that_drips(call, endpoint, start):
    def drip(handler):
        handler.wfile.write(start)
        for _ in range(100):
            time.sleep(0.05)
            handler.wfile.write(b"x")
        handler.close_connection = True

    endpoint.replies["/"] = drip
    assert "did not answer within 0.3 s" in call(endpoint.url, timeout_seconds=0.3, retry=ONCE)["error"]


def test_a_response_past_the_limit_is_refused_even_if_packed(call, endpoint):
    endpoint.reply("/", 200, gzip.compress(b"0" * 50_000_000), Content_Encoding="gzip")
    assert "AUTOMATIONS_MAX_OUTPUT_BYTES" in call(endpoint.url)["error"]


def test_headers_do_not_follow_a_redirect_to_another_origin(call, endpoint):
    with Endpoint() as other:
        endpoint.reply("/a", 307, Location="/b")
        endpoint.reply("/b", 302, Location=f"{other.url}/c")
        call(f"{endpoint.url}/a", method="POST", text="x", headers={"X-Key": "k"})
    seen = [(each.method, each.body, each.headers["x-key"]) for each in endpoint.calls + other.calls]
    assert seen == [("POST", b"x", "k"), ("POST", b"x", "k"), ("GET", b"", None)]


def test_redirects_end(call, endpoint):
    endpoint.reply("/", 302, Location="/", times=99)
    assert "redirects" in call(endpoint.url)["error"]


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "%31%32%37.1"]
)
def test_loopback_is_refused_by_default(call, endpoint, settings, host):
    del settings.AUTOMATIONS_ALLOW_HOSTS
    settings.AUTOMATIONS_ALLOW_ENV = []  # unlike `del`, this makes the settings be read again
    run = call(f"http://{host}:{endpoint.server_port}")
    assert "AUTOMATIONS_ALLOW_HOSTS" in run["error"]
    assert (statuses(run, "a"), endpoint.calls) == (["failed"], [])


def test_a_redirect_inward_is_refused(call, endpoint, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = ["partner.localhost"]
    endpoint.reply("/", 302, Location=f"{endpoint.url}/inner")
    assert "not a public address" in call(f"http://partner.localhost:{endpoint.server_port}")["error"]
    assert endpoint.paths == ["/"]


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.2",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "192.0.0.9",
        "224.0.0.1",
        "240.0.0.1",
        "::",
        "::1",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:10.1.2.3",
        "::10.1.2.3",
        "64:ff9b::a01:203",
        "2002:a01:203::",
    ],
)
def test_the_guard_refuses(resolve_to, address):
    """Only the verdict is asked for: nothing connects."""
    resolve_to(address)
    with pytest.raises(Denied):
        allowed_addresses("name.test", 80)


@pytest.mark.parametrize(("address", "listed"), [("1.2.3.4", []), ("::ffff:1.2.3.4", []), ("10.1.2.3", ["10.0.0.0/8"])])
def test_the_guard_allows(resolve_to, settings, address, listed):
    settings.AUTOMATIONS_ALLOW_HOSTS = listed
    resolve_to(address)
    assert allowed_addresses("name.test", 80) == [address]


def test_https_checks_the_certificate_against_the_name(call, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with Endpoint(tls) as endpoint:
        assert step(call(f"https://shop.localhost:{endpoint.server_port}"), "a")["output"]["status"] == 200
        assert "certificate" in call(f"https://other.localhost:{endpoint.server_port}", retry=ONCE)["error"]
