import json

import pytest

from automations.access.secrets import set_secret
from automations.conf import config
from automations.graph.compiler import validate
from automations.models import Flow
from automations.replay.report import replay
from automations.runs import control
from automations.runs.control import Retry
from tests.building import flow, node, statuses, step
from tests.harness import drain


def serve(endpoint, *bodies, **headers):
    for body in bodies:
        endpoint.reply("/rows", body=json.dumps(body).encode(), Content_Type="application/json", **headers)


def paging(endpoint, *body, **settings):
    pages = node("pages", "http.paginate", **{"url": f"{endpoint.url}/rows", **settings})
    body = body or [node("page", "core.constant", value="{{ $json }}")]
    return flow(pages, *body, edges="start>pages:each>" + ">".join(each["name"] for each in body))


def seen(run):
    return [each["output"]["value"] for each in run["steps"] if each["node"] == "page"]


@pytest.mark.parametrize(
    ("settings", "bodies", "queries"),
    [
        ({"by": "page", "parameter": "p"}, [[1, 2], [3], []], ["?p=1", "?p=2", "?p=3"]),
        ({"by": "offset", "parameter": "o"}, [[1, 2], [3], []], ["?o=0", "?o=2", "?o=3"]),
        (
            {"by": "next_url", "items": "rows", "next": "links.next", "query": {"a": 1}},
            [{"rows": [1, 2], "links": {"next": "?a=1&b=2"}}, {"rows": [3], "links": {"next": None}}],
            ["?a=1", "?a=1&b=2"],
        ),
        (
            {"by": "next_url", "items": "value", "next": "@odata.nextLink"},
            [{"value": [1, 2], "@odata.nextLink": "?skip=2"}, {"value": [3], "@odata.deltaLink": "?delta"}],
            ["", "?skip=2"],
        ),
        (
            {"by": "next_url", "items": "a['b.c']", "next": "links[0].href"},
            [{"a": {"b.c": [1, 2]}, "links": [{"href": "?p=2"}]}, {"a": {"b.c": [3]}, "links": []}],
            ["", "?p=2"],
        ),
        (
            {"by": "cursor", "items": "rows", "next": "rows.-1", "parameter": "after", "more": "more"},
            [{"rows": [1, 2], "more": True}, {"rows": [3], "more": False}],
            ["", "?after=2"],
        ),
    ],
)
def test_ways_of_paging(flows, endpoint, settings, bodies, queries):
    serve(endpoint, *bodies)
    run = flows.run(paging(endpoint, **settings))
    assert (seen(run), run["output"]) == ([[1, 2], [3]], {"pages": len(bodies), "count": 3})
    assert endpoint.paths == [f"/rows{query}" for query in queries]


def test_a_link_header_is_followed_only_within_the_origin(flows, endpoint):
    serve(endpoint, [1], Link='</rows?p=9>; rel="last", </rows?p=2>; rel="next"')
    serve(endpoint, [2], Link=f"<http://localhost:{endpoint.server_port}/rows>; rel=next")
    run = flows.run(paging(endpoint))
    assert (seen(run), endpoint.paths, "another origin" in run["error"]) == ([[1], [2]], ["/rows", "/rows?p=2"], True)


def test_no_page_is_fetched_twice_through_waits_and_retries(flows, endpoint):
    serve(endpoint, [1])
    endpoint.reply("/rows", 503)
    serve(endpoint, [2])
    endpoint.reply("/rows", 404)
    body = node("nap", "core.delay", seconds=60), node("page", "core.constant", value="{{ $json }}")
    failed = flows.run(paging(endpoint, *body, by="page", parameter="p"))
    assert "404" in failed["error"]
    serve(endpoint, [3], [])
    control.retry(flows.user, failed["id"], Retry())
    drain()
    run = flows.record(failed["id"])
    assert (seen(run), run["output"]) == ([[1], [2], [3]], {"pages": 4, "count": 3})
    assert [path[-1] for path in endpoint.paths] == list("122334")


def test_a_failed_page_takes_the_error_branch(flows, endpoint):
    serve(endpoint, [1], {"no": "list"})
    document = paging(endpoint, by="page", parameter="p")
    document["nodes"].append(node("sorry", why="{{ $json.error }}"))
    document["edges"].append({"from": "pages", "output": "error", "to": "sorry"})
    run = flows.run(document)
    assert (run["status"], "not to a list" in step(run, "sorry")["output"]["why"]) == ("succeeded_with_errors", True)


def test_pages_within_a_loop_that_waits(flows, endpoint):
    serve(endpoint, [1], [], [2], [3], [])
    nodes = [
        node("loop", "core.for_each", items=["a", "b"]),
        node("pages", "http.paginate", url=f"{endpoint.url}/rows", by="page", parameter="p"),
        node("nap", "core.delay", seconds=60),
    ]
    run = flows.run(flow(*nodes, edges="start>loop:each>pages:each>nap"))
    assert run["output"]["results"] == [{"pages": 2, "count": 1}, {"pages": 3, "count": 2}]
    assert statuses(run, "nap") == ["succeeded"] * 3


def test_paging_without_end(flows, endpoint):
    serve(endpoint, [1], [2], [1], [1])
    assert "max_pages" in flows.run(paging(endpoint, by="page", parameter="p", max_pages=2))["error"]
    assert "same as this one" in flows.run(paging(endpoint, by="cursor", next="0", parameter="c"))["error"]


def test_an_api_that_ignores_the_parameter_gives_its_page_once(flows, endpoint):
    serve(endpoint, *[[1, 2]] * 3)
    run = flows.run(paging(endpoint, by="page", parameter="misspelt"))
    assert (seen(run), "repeats the last one" in run["error"]) == ([[1, 2]], True)


def test_a_misspelt_cursor_does_not_pass_for_the_end(flows, endpoint):
    serve(endpoint, {"rows": [1], "more": True, "cursor": "a"})
    run = flows.run(paging(endpoint, by="cursor", items="rows", next="misspelt", more="more", parameter="c"))
    assert "no next page is named" in run["error"]


def test_the_parameter_replaces_that_in_the_url(flows, endpoint):
    serve(endpoint, [1], [])
    flows.run(paging(endpoint, url=f"{endpoint.url}/rows?p%5Bn%5D=1&q=a+b", by="page", parameter="p[n]"))
    assert endpoint.paths == ["/rows?q=a+b&p%5Bn%5D=1", "/rows?q=a+b&p%5Bn%5D=2"]


def test_the_body_ends_the_loop_early_and_a_replay_agrees(flows, endpoint):
    serve(endpoint, [1], [2], [3])
    body = node("note", "core.set_variable", name="enough", value="{{ eq $json.0 2 }}")
    run = flows.run(paging(endpoint, body, by="page", parameter="p", until="{{ vars.enough }}"))
    assert (run["output"]["count"], replay(flows.user, Flow.objects.get())["same"], len(endpoint.calls)) == (2, 1, 2)


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"parameter": "start", "parameter_in": "body", "json": {"n": 2}}, b'{"n":2,"start":["a",1]}'),
        ({"parameter": "variables.after", "json": {"variables": {"after": None}}}, b'{"variables":{"after":["a",1]}}'),
        ({"parameter": "start", "parameter_in": "body", "form": {"n": 2}}, b"n=2&start=a&start=1"),
    ],
)
def test_a_cursor_in_the_body(flows, endpoint, settings, sent):
    serve(endpoint, {"rows": [1], "after": ["a", 1]}, {"rows": [2], "after": None})
    run = flows.run(paging(endpoint, method="POST", by="cursor", items="rows", next="after", **settings))
    assert (seen(run), endpoint.paths, endpoint.calls[1].body) == ([[1], [2]], ["/rows"] * 2, sent)


@pytest.mark.parametrize(
    ("settings", "rest", "error"),
    [
        ({"next": "links.href"}, {"links": [{"href": "?p=2"}]}, 'asks "href" of a list'),
        ({"next": "links.next"}, {"links": {"next": {"href": "?p=2"}}}, "not to a URL"),
        ({"next": "body.paging.after"}, {"paging": {"after": "?p=2"}}, 'but it has "paging.after"'),
        ({"next": "nextlink"}, {"@odata.nextLink": "?p=2"}, 'but it has "@odata.nextLink"'),
        ({"by": "link_header"}, {"has_more": True}, 'but it has "has_more"'),
        ({"by": "link_header"}, {"_links": {"next": {"href": "?p=2"}}}, 'but it has "_links.next.href"'),
        ({"by": "link_header"}, {"nextRecordsUrl": "?p=2"}, 'but it has "nextRecordsUrl"'),
        ({"next": "paging.cursor"}, {"paging": {"next": {"after": "2"}}}, 'but it has "paging.next.after"'),
        ({"next": "nextPageToken"}, {"nextSyncToken": "x", "has_more": False}, None),
    ],
)
def test_a_wrong_path_is_not_taken_for_the_last_page(flows, endpoint, settings, rest, error):
    serve(endpoint, {"rows": [{"next": "an item's own"}], **rest})
    run = flows.run(paging(endpoint, **{"by": "next_url", "items": "rows"} | settings))
    assert error in run["error"] if error else run["output"] == {"pages": 1, "count": 1}


@pytest.mark.parametrize("path", ["{{ $json.next }}", "links[rel=next].href", "a..b"])
def test_a_path_that_cannot_be_read_is_refused(endpoint, path):
    [issue] = validate(paging(endpoint, by="next_url", next=path), config())
    assert "is not a path" in issue.message


def test_a_short_password_that_is_part_of_the_address_does_not_break_the_link(flows, endpoint):
    set_secret(flows.user, flows.organization, "PASSWORD", "rows", hosts=["127.0.0.1"])
    serve(endpoint, {"all": [1], "next": f"{endpoint.url}/rows?p=2"}, {"all": [2]})
    auth = {"type": "basic", "username": "ana", "secret": "PASSWORD"}
    assert seen(flows.run(paging(endpoint, by="next_url", items="all", next="next", auth=auth))) == [[1], [2]]
