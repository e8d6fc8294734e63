import gzip
import os
import signal
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import brotli
import pytest

from automations.errors import Invalid, PermanentError, TemporaryError, TooLarge
from automations.net import http, pool
from automations.net.cookies import Cookies
from automations.net.urls import parse_target
from devtools.processes import wait_for


def send(url, method="GET", headers=(), body=None, **options):
    return http.request(method, url, dict(headers), body, 20, **options)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("http://a.example/s?off=50%&q=red%20hat", "http://a.example/s?off=50%25&q=red%20hat"),
        ("HTTP://A.example/menü x?é=[1]", "http://a.example/men%C3%BC%20x?%C3%A9=%5B1%5D"),
        ("https://straße.example/a\nb", "https://xn--strae-oqa.example/a%0Ab"),
        ("http://a.example//a/./b/../.c//d", "http://a.example//a/.c//d"),
        ("http://a.example/a/%2E%2E/b;c=1", "http://a.example/a/%2E%2E/b;c=1"),
        ("http://[::1]:8/", "http://[::1]:8/"),
    ],
)
def test_a_url_is_encoded_once(written, sent):
    assert parse_target(written).url == parse_target(sent).url == sent


@pytest.mark.parametrize(
    "url", ["http://a.example\\@b.example/", "http://a b/", "http://a:99999", "http://a%2Fb/", "//a"]
)
def test_a_url_that_could_be_read_in_two_ways_is_refused(url):
    with pytest.raises(Invalid):
        parse_target(url)


def test_the_usual_port_is_the_same_origin():
    assert parse_target("https://a.example:443/x").origin == parse_target("https://A.example").origin


PACKED = {
    "br": brotli.compress,
    "GZIP": lambda data: gzip.compress(data[:1]) + gzip.compress(data[1:]),
    "gzip": lambda data: gzip.compress(data) + b"\r\n",
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


@pytest.mark.parametrize("label", PACKED)
def test_a_packed_body_is_unpacked_whole_and_within_the_limit(endpoint, settings, label):
    settings.AUTOMATIONS_MAX_OUTPUT_BYTES = 10_000
    for body in (PACKED[label](b"hello"), PACKED[label](bytes(1_000_000)), PACKED[label](os.urandom(500))[:-20]):
        endpoint.reply("/", body=body, Content_Encoding=label)
    assert send(endpoint.url, headers={"Accept-Encoding": "zstd"}).body == b"hello"
    assert endpoint.calls[0].headers.get_all("accept-encoding") == ["gzip, deflate, br"]
    with pytest.raises(TooLarge):
        send(endpoint.url)
    with pytest.raises(Invalid, match="Cannot unpack"):
        send(endpoint.url)


def test_a_label_that_is_no_packing_is_passed_over_and_an_unknown_packing_is_not(endpoint):
    endpoint.reply("/", body=b"hello", Content_Encoding="UTF-8")
    endpoint.reply("/", body=b"(\xb5/\xfd", Content_Encoding="zstd")
    assert send(endpoint.url).body == b"hello"
    with pytest.raises(Invalid, match="zstd"):
        send(endpoint.url)


def test_a_wrong_label_hides_neither_a_redirect_nor_a_failure(endpoint):
    endpoint.reply("/", 302, b"moved", Content_Encoding="gzip", Location="/busy")
    endpoint.reply("/busy", 503, b"busy", Content_Encoding="gzip")
    assert send(endpoint.url).failure() == "HTTP 503 from 127.0.0.1: busy"


def test_a_range_is_asked_for_unpacked(endpoint):
    for headers in ({"Range": "bytes=0-9"}, {"Accept-Encoding": "identity"}, {"Accept-Encoding": "zstd"}):
        send(endpoint.url, headers=headers)
    assert [each.headers["accept-encoding"] for each in endpoint.calls] == ["identity", "identity", "gzip, deflate, br"]


def test_a_trailer_is_no_header(endpoint):
    body = b"1\r\nx\r\n0\r\nContent-Type: application/json\r\n\r\n"
    endpoint.reply("/", body=body, Transfer_Encoding="chunked", Content_Type="text/plain")
    assert send(endpoint.url).headers["content-type"] == "text/plain"


@pytest.mark.parametrize(
    ("kind", "text", "charset"),
    [
        ("text/html", '<meta charset="windows-1251"><p>Привет', "cp1251"),
        ("application/xml", '<?xml version="1.0" encoding="EUC-KR"?><a>서울</a>', "euc-kr"),
        ("text/plain; charset=latin1", "5 € …", "cp1252"),
        ("text/csv; charset=Shift_JIS", "①,髙", "cp932"),
        ("text/plain; charset=utf8mb4", "née", "utf-8"),
        ("text/csv; charset=utf-8", "née", "utf-16"),
        ("application/json", '"<meta charset=gbk> née"', "utf-8"),
        ("text/csv", "1,<meta charset=gbk> née", "utf-8"),
        ("", "Write <meta charset=gbk> for née", "utf-8"),
        ("", "<meta charset=koi8-r>да", "koi8-r"),
        ("text/csv", "Größe,München", "cp1252"),
        ("text/csv", "東京都,山田太郎,お問い合わせ", "cp932"),
        ("text/csv; charset=latin-1", "5 €", "cp1252"),
        ("text/csv; charset=IBM850", "Größe", "cp850"),
        ("text/plain; charset=iso-2022-kr", "한글", "iso2022_kr"),
        ("application/json; charset=utf-32", '"née"', "utf-32"),
    ],
)
def test_text_is_read_as_a_browser_would(endpoint, kind, text, charset):
    endpoint.reply("/", body=text.encode(charset), Content_Type=kind)
    assert send(endpoint.url).text() == text


def test_a_character_that_was_cut_in_two_spoils_no_other(endpoint):
    endpoint.reply("/", body="Größe München 日本語".encode()[:-1], Content_Type="text/plain")
    assert send(endpoint.url).text() == "Größe München 日本\ufffd"


def test_headers_and_bodies_go_as_they_are_given(endpoint):
    send(endpoint.url, "DELETE", {"X-Empty": "", "Content-Length": "99"}, b"a\0b" * 400_000)
    send(endpoint.url, "POST")
    large, empty = endpoint.calls
    assert (large.method, large.body, large.headers["x-empty"]) == ("DELETE", b"a\0b" * 400_000, "")
    assert (large.headers["content-type"], large.headers["expect"]) == (None, None)
    assert (empty.headers["content-length"], empty.headers["content-type"]) == ("0", None)
    with pytest.raises(Invalid, match="line break"):
        send(endpoint.url, headers={"x-a": "1\r\nx-b: 2"})


def test_retry_after_is_read_in_seconds_or_as_a_date(endpoint):
    for asked in ("43200", formatdate(time.time() + 43_200, usegmt=True), "1.5", "soon", "-5", "nan"):
        endpoint.reply("/", 429, Retry_After=asked)
    waits = [send(endpoint.url).retry_after() for _ in range(6)]
    assert waits == [43_200, pytest.approx(43_200, abs=60), 1.5, 0, 0, 0]


def test_cookies_follow_redirects_as_in_a_browser(endpoint):
    elsewhere = f"http://other.localhost:{endpoint.server_port}"
    endpoint.reply("/login", 302, Location="/step", Set_Cookie="sid=new; Path=/; HttpOnly")
    endpoint.reply("/step", 302, Location="/home", Set_Cookie="only=here; Path=/step")
    endpoint.reply("/home", 302, Location=f"{elsewhere}/away")
    said = []
    answer = send(f"{endpoint.url}/login", "POST", {"Cookie": "lang=de; sid=old"}, b"x", changes=True, log=said.append)
    assert [each.headers.get_all("cookie") for each in endpoint.calls] == [
        ["lang=de; sid=old"],
        ["lang=de; sid=new"],
        ["lang=de; sid=new"],
        None,
    ]
    assert answer.cookies == {"sid": "new", "only": "here"}
    assert said == [f"The POST was answered with 302, so {endpoint.url}/step was fetched with GET."]


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_a_change_that_has_moved_for_good_fails_and_names_the_place(endpoint, method):
    endpoint.reply("/orders", 301, Location="/orders/")
    with pytest.raises(PermanentError, match=f"moved to {endpoint.url}/orders/"):
        send(f"{endpoint.url}/orders", method, body=b"x", changes=True)
    assert endpoint.paths == ["/orders"]


def test_a_post_that_only_reads_keeps_its_body_when_it_has_moved(endpoint):
    endpoint.reply("/search", 301, Location="/süche?q=a%20b".encode().decode("latin-1"))
    send(f"{endpoint.url}/search", "POST", body=b"x")
    last = endpoint.calls[-1]
    assert (last.method, last.path, last.body) == ("POST", "/s%C3%BCche?q=a%20b", b"x")


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_only_the_engine_repeats_a_call_whose_connection_ends(endpoint, method):
    endpoint.replies["/dropped"] = lambda handler: setattr(handler, "close_connection", True)
    send(endpoint.url)
    with pytest.raises(TemporaryError, match="Lost the connection"):
        send(f"{endpoint.url}/dropped", method)
    assert endpoint.paths == ["/", "/dropped"]


def test_a_call_that_is_interrupted_is_dropped_by_the_pools_own_thread(endpoint):
    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        endpoint.release.wait(20)

    endpoint.replies["/slow"] = interrupt
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        send(f"{endpoint.url}/slow")
    signal.signal(signal.SIGUSR1, previous)
    assert (pool._pools[os.getpid()]._multi.futures(), send(endpoint.url).status) == ((), 200)


def test_a_cookie_goes_to_a_subdomain_only_if_it_names_its_domain():
    (cookies := Cookies()).take(
        parse_target("https://a.example/"), [("set-cookie", "own=1"), ("set-cookie", "wide=2; Domain=a.example")]
    )
    assert cookies.add_to({}, parse_target("https://user.a.example/")) == {"cookie": "wide=2"}


def test_many_calls_are_open_at_once(endpoint):
    with ThreadPoolExecutor(100) as threads:
        answers = threads.map(send, [f"{endpoint.url}/held"] * 100)
        wait_for(lambda: len(endpoint.calls) == 100, "all calls")
        endpoint.release.set()
        assert [each.status for each in answers] == [200] * 100


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_worker_has_connections_of_its_own(endpoint):
    send(endpoint.url)
    if (child := os.fork()) == 0:
        try:
            send(endpoint.url)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert (send(endpoint.url).status, len(endpoint.calls)) == (200, 3)
