import json
from urllib.parse import parse_qsl

import pytest

from automations.nodes.integrations.github import api as github
from tests.endpoint import Endpoint
from tests.nodes.integrations.services import ISSUES, PULL, REPO, issue, sent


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
                issue(state="closed", labels=[]),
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


@pytest.mark.parametrize(
    ("kind", "settings", "code", "error"),
    [
        ("create_issue", {"labels": ["BUG"], "assignees": ["Bo"]}, None, None),
        ("create_issue", {"labels": ["bug", "new"]}, "outcome-unknown", "opened page, but did not set the labels new."),
        ("create_issue", {"assignees": ["cy"]}, "outcome-unknown", "did not set the assignees cy."),
        ("update_issue", {"number": 1}, None, None),
        ("update_issue", {"number": 1, "labels": ["new"]}, "failed", "did not set the labels new."),
        ("update_issue", {"number": 1, "labels": []}, "failed", "did not remove the labels bug."),
    ],
)
def test_labels_and_assignees_that_github_drops_fail_the_step(run, reply, endpoint, kind, settings, code, error):
    for path in (ISSUES, f"{ISSUES}/1"):
        reply(path, issue())
    result = run(f"github.{kind}", **REPO, title="T", **settings)
    assert (result["run"]["error_code"], len(endpoint.calls)) == (code, 1)
    assert error in result["error"] if error else result["status"] == "succeeded"
