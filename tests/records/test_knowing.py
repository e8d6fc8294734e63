"""Validation and the variable picker know a record's fields without a run."""

import pytest

from automations.conf import config
from automations.designing.choices import choices
from automations.designing.variables import variables
from automations.errors import Invalid
from automations.graph.compiler import validate
from tests.building import flow, node

SALE = {"model": "shop.sale"}
ON_SALE = node("in", "trigger.record", **SALE)
GET = node("get", "record.get", **SALE, id=1, include=["lines", "customer"])
GATE = node("gate", "core.condition", left=1, operator="eq", right=1)
OVER_LINES = node("loop", "core.for_each", items="{{ $json.lines }}")
FIND = node("find", "record.find", **SALE, include=["lines"])
ADD = node("add", "shop.sale.add_line", id=1, product=1)
QUANTITY = 'shop.line has no field "quantty". Did you mean "quantity"?'


def warnings(*nodes, **options):
    issues = validate(flow(*nodes, **options), config())
    assert {issue.code for issue in issues} <= {"unknown-field"}, issues
    return [issue.message for issue in issues]


def reading(path):
    return node("reader", value=f"{{{{ {path} }}}}")


@pytest.mark.parametrize(
    ("before", "path", "message"),
    [
        ([GET], "steps.get.record.lines.0.quantty", QUANTITY),
        ([GET], "$json.lines[0].quantty", QUANTITY),
        ([GET], '$node["get"].json.lines.0.quantty', QUANTITY),
        ([GET, GATE], "$json.lines.0.quantty", QUANTITY),
        ([GET, OVER_LINES], "$json.quantty", QUANTITY),
        ([GET, OVER_LINES], "steps.loop.item.quantty", QUANTITY),
        ([FIND, node("sales", "core.for_each"), OVER_LINES], "$json.quantty", QUANTITY),
        ([ADD], "steps.add.result.quantty", QUANTITY),
        ([GET], "$json.lines.quantity", 'A list has no field "quantity"'),
        ([GET], "$json.customer.iban", 'shop.customer has no field "iban"'),
        ([GET], "$json.customer.address.city", '"address" is not included. Add "customer.address" to the include'),
        ([GET], "$json.lines.0.product.sku", '"product" is an id. Add "lines.product" to the include'),
        ([GET], "$json.gifts.0.sku", '"gifts" holds ids. Add "gifts"'),
        ([ON_SALE], "trigger.record.staus", 'Did you mean "status"?'),
        ([ON_SALE], "trigger.previous.total", "is computed. A trigger's record has only the stored fields. Read it"),
        ([ON_SALE], "$json.lines.0.quantity", 'Read it with record.get, and "lines" in its include.'),
        ([ON_SALE], "steps.in.record.customer.name", '"customer" is an id. A trigger\'s record'),
        ([node("in", "trigger.record_date", model="shop.order", field="ends_at")], "$json.totl", '"total"?'),
        ([node("put", "record.update", **SALE, id=1, values={})], "$json.total", "Read it with record.get"),
    ],
)
def test_a_reference_that_leads_nowhere_is_explained(before, path, message):
    [warning] = warnings(*before, reading(path))
    assert (warning.startswith(f"{path}: "), message in warning) == (True, True), warning


@pytest.mark.parametrize(
    ("before", "path"),
    [
        ([GET], "add (add $json.lines.0.subtotal $json.total) (add $json.lines.length $json.gifts.0)"),
        ([GET], "$json.customer.initial.anything"),
        ([GET, OVER_LINES], "$json.quantity"),
        ([GET, node("loop", "core.for_each", items="{{ default trigger.x $json.lines }}")], "$json.other"),
        ([GET, node("set", other=1)], "$json.other"),
        ([GET | {"on_error": "continue"}], "$json.other"),
        ([node("get", "record.get", **SALE, id=1, include="{{ trigger.include }}")], "$json.customer.name"),
        ([node("get", "record.get", model="data.lead", id=1)], "$json.anything"),
        ([ON_SALE], "add trigger.record.gifts.0 $json.customer"),
    ],
)
def test_what_may_be_there_gets_no_warning(before, path):
    assert warnings(*before, reading(path)) == []


def test_an_item_from_an_error_or_from_two_places_may_be_anything():
    assert warnings(GET, reading("$json.error"), edges="start>get:error>reader") == []
    assert warnings(GET, reading("$json.other"), edges="start>get>reader start>reader") == []


def test_code_is_checked_too_and_an_element_is_not_taken_for_the_item():
    [warning] = warnings(GET, node("code", "core.code", code="item.customer.nme + str(item.get('total'))"))
    assert 'Did you mean "name"?' in warning
    keep = node("keep", "list.filter", items="{{ $json.lines }}", left="{{ $json.quantity }}", operator="gt", right=1)
    assert warnings(GET, keep) == []


def test_a_filter_on_a_computed_field_is_explained_and_not_published(store):
    trigger = node("in", "trigger.record", **SALE, when="{{ gt $json.total 5 }}")
    [warning] = warnings(trigger)
    assert "record.get" in warning
    with pytest.raises(Invalid, match=r"only record\.get and record\.find give it"):
        store.flows.publish(flow(trigger))


def test_the_pickers(store):
    saved = store.flows.publish(flow()).flow

    def offered(*before):
        groups = variables(store.owner, saved, flow(*before, reading("1")), "reader")
        return {field["reference"] for group in groups for field in group["fields"]}

    found = offered(ON_SALE, GET)
    assert {"steps.get.record.lines[0].subtotal", "$json.customer.name", "$json.total", "trigger.record.gifts"} <= found
    assert not {"trigger.record.total", "trigger.record.lines", "$json.customer.address"} & found
    assert {"$json.quantity", "steps.loop.item.subtotal"} <= offered(GET, OVER_LINES)
    assert "steps.find.records[0].lines[0].quantity" in offered(FIND)
    assert {"steps.add.result.quantity", "$json.status"} <= offered(ADD)
    relations = choices(store.owner, saved)["names"]["relation:shop.sale"]
    assert relations == ["customer", "customer.address", "gifts", "lines", "lines.product"]
