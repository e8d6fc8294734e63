from itertools import permutations

import pytest

from automations.graph.merging import Clash, merge
from automations.limits import Limits
from tests.building import flow, node

A, B, C = (node(name, n=1) for name in "abc")
X, Y = node("x"), node("y")
BASE = flow(A, B, C)


def merged(mine, theirs, base=BASE):
    return merge(base, mine, theirs, Limits())


def test_edits_to_different_nodes_and_settings_are_both_kept():
    mine, theirs = flow(node("a", n=True), B, C, keep_days=2), flow(A, B, node("c", n=2), name="New", queue="q")
    assert merged(mine, theirs) == flow(node("a", n=True), B, node("c", n=2), name="New", keep_days=2, queue="q")
    assert merged(mine, theirs)["nodes"][1]["settings"]["values"]["n"] is True


def test_nodes_are_added_and_deleted_with_their_edges():
    result = merged(flow(X, A, B, C), flow(A, B))
    assert {(edge["from"], edge["to"]) for edge in result["edges"]} == {("start", "x"), ("x", "a"), ("a", "b")}
    assert [each["name"] for each in result["nodes"]] == ["start", "x", "a", "b"]


def test_the_same_edit_twice_is_one_and_moving_never_clashes():
    edit = flow(A, X, node("b", n=2), C)
    assert merged(edit, edit) == edit
    mine, theirs = flow(A | {"position": [1, 1]}, B, C), flow(node("a", n=2) | {"position": [2, 2]}, B, C)
    assert merged(mine, theirs)["nodes"][1] == node("a", n=2) | {"position": [1, 1]}


def test_one_edit_may_read_and_follow_a_node_whose_settings_the_other_changes():
    changed, reader = node("c", n=2), node("x", n="{{ steps.c.n }}")
    assert merged(flow(A, B, changed), flow(A, B, C, reader)) == flow(A, B, changed, reader)


def test_a_new_order_of_nodes_is_kept():
    edges = "start>a start>b start>c"
    result = merged(flow(C, B, A, edges=edges), flow(A, node("b", n=2), C, edges=edges), flow(A, B, C, edges=edges))
    assert result == flow(C, node("b", n=2), A, edges=edges)


def test_a_renamed_node_keeps_its_turn():
    def named(*names):
        return flow(*map(node, names), edges="")

    for pair in permutations([named("x", "b", "c"), named("a", "y", "c")]):
        assert merged(*pair, named("a", "b", "c"))["nodes"] == named("x", "y", "c")["nodes"]


@pytest.mark.parametrize(
    ("mine", "theirs", "nodes"),
    [
        (flow(node("a", n=1, m=1), B, C), flow(node("a", n=2), B, C), ["a"]),
        (flow(A, B, node("c", n=2)), flow(A, B), ["c"]),
        (flow(A, X, B, C), flow(A, Y, B, C), ["a"]),  # each would be a way round the other
        (flow(A, B, C, X), flow(A, B), ["x"]),  # an edge from a node that is gone
        (flow(node("a", n="{{ steps.c.n }}"), B, C, edges="start>a>b"), flow(A, B), ["a"]),
        # The renamed node's old name has gone to a new node, which the other edit would read or follow.
        (flow(node("x", n=1), node("a"), B, C), flow(A, B, node("c", n="{{ steps.a.n }}")), ["a"]),
        (flow(A, B, node("x", n=1), node("c")), flow(A, B, C, Y), ["c"]),
        (flow(A, B, C, name="Mine"), flow(A, B, C, name="Theirs"), []),
        (flow(A, B, C, keep_days=1), flow(A, B, C, keep_days=2), []),
        (flow(A, B, C, node("a")), BASE, ["a"]),
    ],
)
def test_edits_that_meet_clash(mine, theirs, nodes):
    for pair in ((mine, theirs), (theirs, mine)):
        with pytest.raises(Clash) as caught:
            merged(*pair)
        assert set(caught.value.nodes) <= set(nodes)
