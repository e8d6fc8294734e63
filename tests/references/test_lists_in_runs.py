"""A key asked of a list, in each place where a run follows a path."""

import pytest

from tests.building import flow, node

ORDERS = [{"status": "paid", "lines": [{"id": 1}]}]


@pytest.mark.parametrize(
    "asking",
    [
        node("gate", "core.condition", left="{{ $json.status }}", operator="eq", right="paid"),
        node("keep", "list.filter", left="{{ $json.lines.id }}", operator="eq", right=1),
        node("new", "list.only_new", key="lines.id"),
    ],
)
def test_the_step_fails_and_says_how_to_loop(flows, asking):
    run = flows.run(flow(asking), ORDERS)
    assert run["status"] == "failed"
    assert "was asked of a list. Loop over the list with core.for_each" in run["error"]


def test_length_is_the_length(flows):
    document = flow(node("out", orders="{{ $json.length }}", letters="{{ $json.0.status.length }}"))
    assert flows.output(document, ORDERS) == {"orders": 1, "letters": 4}
