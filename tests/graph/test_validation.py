import json
from pathlib import Path

import pytest

from automations.graph.compiler import validate
from automations.graph.file import read_document
from automations.graph.issues import InvalidFlow
from automations.limits import Limits
from tests.building import flow, node

LOOP = node("loop", "core.for_each", items=[1])
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.json"))


def issues(document, **limits):
    return validate(document, Limits(**limits))


def codes(document, **limits):
    return sorted({issue.code for issue in issues(document, **limits)})


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ([], "invalid-file"),
        ({"name": "x"}, "invalid-file"),
        ({**flow(), "format": 2}, "invalid-file"),
        (flow(node("a", on_error="ignore")), "invalid-file"),
        (flow(node("a", "core.sett", on_error="ignore")), "invalid-file unknown-type"),
        (flow(node("a\0")), "invalid-file"),
        ({"name": "x", "nodes": [node("a")]}, "no-trigger"),
        (flow(node("a", "trigger.manual"), node("b", "trigger.manual"), edges=""), "multiple-triggers"),
        (flow(node("a"), node("a"), edges="start>a"), "duplicate-name"),
        (flow(node("a", "core.nothing")), "unknown-type"),
        (flow(node("a", "ai.chat")), "deprecated-type"),
        (flow(node("a", "core.constant")), "invalid-settings"),
        (flow(node("a", "core.delay")), "invalid-settings"),
        (flow(node("a", "core.delay", seconds="soon")), "invalid-settings"),
        (flow(node("a", "core.delay", seconds=True)), "invalid-settings"),
        (flow(node("a", "core.delay", seconds="{{ $json }}", until="{{ $json }}")), "invalid-settings"),
        (flow(node("a", "core.delay", seconds=1, secnds="{{ $json }}")), "invalid-settings"),
        (flow(node("a", "core.for_each", items="a {{ $json }}")), "invalid-settings"),
        (flow(node("a", "core.for_each", max_items=100_001)), "invalid-settings"),
        (flow(node("a", "core.condition", left=1, operator="gt")), "invalid-settings"),
        (flow(node("a", "core.switch", value=1, cases="{{ $json }}"), node("b")), "invalid-settings"),
        (flow(node("a", "core.code", code="def (")), "invalid-settings"),
        (flow(node("a", "core.code", code="return 1")), "invalid-settings"),
        (flow(node("a", "core.transform", expression="x = 1")), "invalid-settings"),
        (flow(node("a", "http.request", url="http://h", json=1, text="")), "invalid-settings"),
        (flow(node("t", "trigger.http", path="{{ x }}")), "invalid-settings"),
        (flow(node("t", "trigger.http", path="a", when="{{ $json.a }} == 1")), "invalid-settings"),
        (flow(node("a"), edges="start>a>ghost"), "invalid-edge"),
        (flow(node("a"), edges="start>a>start"), "invalid-edge"),
        (flow(node("a"), node("b"), edges="start>a>b a:maybe>b"), "invalid-edge"),
        (flow(node("a"), node("b"), edges="start>a>b>a"), "cycle"),
        (flow(node("a", v="{{ steps.a.v }}")), "cycle"),
        (flow(node("a", "core.transform", expression="steps['b']"), node("b")), "cycle"),
        (flow(LOOP, node("a"), edges="start>loop>a>loop"), "cycle"),
        (flow(LOOP, node("a", v="{{ steps.b }}"), node("b"), edges="start>loop>a loop:done>b"), "cycle"),
        (flow(node("a", v=["{{ steps.ghost }}"])), "invalid-reference"),
        (flow(node("a", "core.code", code="steps.ghost")), "invalid-reference"),
        (flow(node("a", v="{{ secrets.KEY }}")), "invalid-reference"),
        (flow(node("t", "trigger.http", path="a", when="{{ vars.x }}")), "invalid-reference"),
        (flow(concurrency={"key": "{{ steps.start }}"}), "invalid-reference"),
        (flow(LOOP, node("a"), edges="start>loop>a start>a"), "invalid-loop"),
        (flow(LOOP, node("a"), node("b"), edges="start>loop>a>b loop:done>b"), "invalid-loop"),
        (flow(LOOP, node("a"), node("b", v="{{ steps.a }}"), edges="start>loop>a loop:done>b"), "invalid-loop"),
        (flow(LOOP, node("a", v="{{ steps.loop.results }}"), edges="start>a"), "invalid-loop unreachable"),
        (flow(node("a"), edges=""), "unreachable"),
        (flow(node("a", "core.constant", value=1), node("b", v="{{ steps.a.valeu }}")), "unknown-field"),
        (flow(node("t", "trigger.http", path="a"), node("b", v="{{ trigger.total }}")), "unknown-field"),
        (flow(LOOP, node("a", v="{{ steps.loop.results }}")), "unknown-field"),
        (flow(node("a", "core.delay", seconds="{{ $json.n }}")), ""),
        (flow(node("a", "core.condition", left=1, operator="{{ $json }}")), ""),
        (flow(node("a", "core.code", code="'{{ not a reference'")), ""),
        (flow(node("a", "core.switch", value=1, cases=["{{"]), node("b", **{"{{": 1})), ""),
        (flow(node("a", "http.request", url="http://h", headers={"k": "{{ secrets.KEY }}"})), ""),
    ],
)
def test_codes(document, expected):
    assert codes(document) == expected.split()


def test_every_issue_comes_at_once_with_its_node_and_a_hint():
    document = flow(node("a", "core.delay", secnods=5), node("b", "core.sett"), node("c", v="{{ steps.aa }}"))
    found = {(issue.node, issue.message.partition("Did you mean ")[2]) for issue in issues(document)}
    assert found >= {("a", '"seconds"?'), ("b", '"core.set"?'), ("c", '"a"?')}


def test_warnings_leave_a_flow_valid():
    assert issues(flow(node("a"), edges="")).report()["valid"]


def test_limits_are_named():
    assert "AUTOMATIONS_MAX_NODES" in issues(flow(node("a"), node("b")), max_nodes=2)[0].message
    loops = [node(f"loop{n}", "core.for_each") for n in range(3)]
    assert "AUTOMATIONS_MAX_LOOP_DEPTH" in issues(flow(*loops, node("a")), max_loop_depth=2)[0].message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    document = flow(node("é"))
    source = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    assert read_document(source, Limits()) == document


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b'{\n"name": }', "line 2 column 9"),
        (b"[NaN]", "NaN"),
        (b"[1e999]", "infinite"),
        (b"[" * 65 + b"]" * 65, "AUTOMATIONS_MAX_DEPTH"),
        (b"[" * 500 + b"]" * 500, "AUTOMATIONS_MAX_DEPTH"),
        (b"[" * 100_000, "AUTOMATIONS_MAX_DEPTH"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_says_why(source, message):
    with pytest.raises(InvalidFlow, match=message):
        read_document(source, Limits())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_have_no_issues(path):
    assert issues(json.loads(path.read_text())) == []


def test_issues_are_bounded_in_number_and_length():
    found = issues(flow(node("a", "core.constant", value=["{{ ? }}"] * 5_100), node("b", "core." + "x" * 9_000)))
    assert [issue.code for issue in found] == ["invalid-reference"] * 5_001 + ["unknown-type"]
    assert found[-2].message == "There are over 5,000 issues of this kind. The rest are left out."
    assert len(found[-1].message) == 2_003


def test_a_switch_has_a_limit_on_its_cases():
    [issue] = issues(flow(node("a", "core.switch", value=1, cases=list(map(str, range(1_001))))))
    assert "at most 1000" in issue.message
