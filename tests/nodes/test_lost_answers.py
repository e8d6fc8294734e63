"""A call that may have taken effect is not sent again because its answer was lost. The server counts what it gets."""

import socket
import struct
import time

import pytest

from automations.conf import config
from automations.graph.compiler import validate
from automations.net.transfer import FRESH_SECONDS
from devtools.processes import free_port
from tests.building import flow, node, statuses, step

UNKNOWN, MAY_HAVE = "outcome-unknown", "The call may have gone through."


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.close_connection = True
    handler.connection.close()


def hang_up(handler):
    handler.close_connection = True


def break_off(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf")
    hang_up(handler)


def be_late(handler):
    handler.server.release.wait(5)


@pytest.fixture
def call(endpoint):
    """A node whose calls get these answers in turn, each a status or a function, and then 200."""

    def make(*answers, **given):
        left = list(answers)

        def answer(handler):
            if callable(reply := left.pop(0) if left else 200):
                return reply(handler)
            handler.wfile.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % reply)
            return None

        endpoint.replies["/pay"] = answer
        usual = {"url": f"{endpoint.url}/pay", "method": "POST", "json": {"n": 1}}
        return node("pay", "http.request", **usual | {"timeout_seconds": 0.3 if be_late in answers else 10} | given)

    return make


@pytest.mark.parametrize("method", ["POST", "PATCH"])
@pytest.mark.parametrize("answer", [500, 502, 504, be_late, reset, hang_up, break_off])
def test_a_change_whose_answer_is_lost_is_sent_once(flows, endpoint, call, method, answer):
    run = flows.run(flow(call(answer, method=method), retry={"attempts": 5}))
    assert (run["status"], run["error_code"], len(endpoint.calls)) == ("failed", UNKNOWN, 1)
    assert run["error"].endswith(MAY_HAVE)
    assert "Cannot reach" not in run["error"]


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
@pytest.mark.parametrize("answer", [500, be_late, hang_up])
def test_other_methods_are_tried_again(flows, endpoint, call, method, answer):
    assert (flows.run(flow(call(answer, method=method)))["status"], len(endpoint.calls)) == ("succeeded", 2)


@pytest.mark.parametrize("status", [408, 429, 503])
def test_a_call_that_was_put_off_is_tried_again_and_then_fails_plainly(flows, endpoint, call, status):
    run = flows.run(flow(call(*[status] * 3)))
    assert (run["error_code"], len(endpoint.calls), MAY_HAVE in run["error"]) == ("failed", 3, False)
    assert len({each.headers["idempotency-key"] for each in endpoint.calls}) == 1


def test_a_call_without_a_connection_is_tried_again(flows, call):
    run = flows.run(flow(call(url=f"http://127.0.0.1:{free_port()}")))
    assert (run["error_code"], statuses(run, "pay"), "Cannot reach" in run["error"]) == ("failed", ["failed"] * 3, True)


@pytest.mark.parametrize(
    ("answers", "own_retry", "code"),
    [
        ([400], False, "failed"),
        ([409], True, "failed"),
        ([503, 409], True, "failed"),
        ([503, 504], False, UNKNOWN),
        ([504, 504, 200], True, None),
        ([504, 504, 504], True, UNKNOWN),
        ([504, 503, 503], True, UNKNOWN),
        ([504, 400], True, UNKNOWN),
        ([be_late, 409, 200], True, None),
        ([be_late, 409, 409], True, UNKNOWN),
    ],
)
def test_answers_in_turn(flows, endpoint, call, answers, own_retry, code):
    run = flows.run(flow(call(*answers, retry={"attempts": 3} if own_retry else None)))
    assert (run["error_code"], len(endpoint.calls)) == (code, len(answers))
    assert len({each.headers["idempotency-key"] for each in endpoint.calls}) == 1


@pytest.mark.parametrize(("status", "more"), [(504, {"code": UNKNOWN}), (400, {}), (503, {})])
def test_an_error_branch_gets_the_code_only_of_an_unknown_outcome(flows, call, status, more):
    heard = node("heard", item="{{ $json }}", code="{{ steps.pay.code }}")
    document = flow(call(status), heard, edges="start>pay:error>heard")
    assert not list(validate(document, config()))
    run = flows.run(document)
    assert run["output"] == {"item": {"error": step(run, "pay")["error"], **more}, "code": more.get("code")}


@pytest.mark.parametrize("status", [401, 503])
def test_a_failure_behind_a_redirect_does_not_repeat_the_call_that_was_taken(flows, endpoint, call, status):
    endpoint.reply("/order", 303, Location="/receipt")
    endpoint.reply("/receipt", status)
    run = flows.run(flow(call(url=f"{endpoint.url}/order", retry={"attempts": 3})))
    assert (run["error_code"], endpoint.paths) == (UNKNOWN, ["/order", "/receipt"])


def test_an_answer_that_cannot_be_kept_does_not_repeat_the_call(flows, endpoint, call, monkeypatch, settings):
    def no_room(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("django.core.files.storage.FileSystemStorage.save", no_room)
    run = flows.run(flow(call(save_as="receipt.pdf", retry={"attempts": 3})))
    assert (run["error_code"], len(endpoint.calls)) == (UNKNOWN, 1)

    settings.AUTOMATIONS_MAX_OUTPUT_BYTES = 2_000
    for size in (1_990, 3_000):  # too large with the headers, and by itself
        endpoint.reply("/large", body=b"x" * size)
        assert flows.run(flow(call(url=f"{endpoint.url}/large", retry={"attempts": 3})))["error_code"] == UNKNOWN
    assert endpoint.paths.count("/large") == 2


def test_paging_by_post_only_reads(flows, endpoint):
    endpoint.reply("/search", 504)
    endpoint.reply("/search", body=b"[1]", Content_Type="application/json")
    pages = node("pages", "http.paginate", url=f"{endpoint.url}/search", method="POST")
    run = flows.run(flow(pages, node("each"), edges="start>pages:each>each"))
    assert (run["status"], len(endpoint.calls)) == ("succeeded", 2)


def test_a_change_takes_no_connection_that_the_server_may_be_closing(flows, call):
    ports = []

    def note(handler):
        ports.append(handler.client_address[1])
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    pay = call(*[note] * 3)
    flows.output(flow(pay, pay | {"name": "again"}))
    time.sleep(FRESH_SECONDS + 0.1)
    flows.output(flow(pay))
    assert ports[0] == ports[1] != ports[2]


@pytest.mark.parametrize("given", [{}, {"json": ...}], ids=["with a body", "without"])
@pytest.mark.parametrize("answer", [hang_up, reset])
def test_a_change_is_not_sent_again_when_a_reused_connection_ends(flows, endpoint, call, answer, given):
    pay = call(200, answer)
    pay["settings"] = {name: value for name, value in pay["settings"].items() if name not in given}
    run = flows.run(flow(pay, pay | {"name": "again"}))
    assert (run["error_code"], len(endpoint.calls)) == (UNKNOWN, 2)
