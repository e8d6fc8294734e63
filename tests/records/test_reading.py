"""Relations, computed fields, and a record that is not there."""

from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.translation import gettext_lazy

import automations
from automations import values
from automations.errors import Denied
from automations.graph.issues import InvalidFlow
from automations.records import including, model_source
from automations.records.sources import SOURCES
from tests.building import flow, node, order, step
from tests.shop.models import Customer, Line, Note, Order, Parcel, Product, Sale, Shop

SALE = {"model": "shop.sale"}
ALL = ["lines.product", "customer.address", "gifts"]


def with_field(*fields, **options):
    del SOURCES["shop.sale"]
    automations.expose(Sale, fields=["id", *fields], organization="org", **options)


def test_one_node_reads_a_sale_with_its_lines_customer_and_address(store):
    sale = store.sell()
    tea, mug = {"id": store.tea.pk, "sku": "tea"}, {"id": store.mug.pk, "sku": "mug"}
    plain = {
        "id": sale.pk,
        "status": "open",
        "number": None,
        "discount": 0,
        "total": "4.50",
        "get_status_display": "Open",
    }
    assert store.act("record.get", **SALE, id=sale.pk, include=ALL)["record"] == {
        **plain,
        "customer": {"id": sale.customer_id, "name": "Ada", "initial": "A", "address": {"city": "Bath"}},
        "gifts": [tea, mug],
        "lines": [
            {"sale": sale.pk, "product": tea, "quantity": 2, "subtotal": "3.00"},
            {"sale": sale.pk, "product": tea, "quantity": 1, "subtotal": "1.50"},
        ],
    }
    by_id = {"customer": sale.customer_id, "gifts": [tea["id"], mug["id"]]}
    assert store.act("record.find", **SALE)["records"] == [plain | by_id]
    given_with = store.act("record.get", model="shop.product", id=mug["id"], include=["given_with"])["record"]
    assert given_with == mug | {"given_with": [plain | by_id]}


def test_many_rows_take_as_many_queries_as_one(store):
    def read():
        with CaptureQueriesContext(connection) as queries:
            count = store.act("record.find", **SALE, include=ALL)["count"]
        return count, sum('"shop_' in each["sql"] for each in queries)

    store.sell()
    one = read()
    for _ in range(39):
        store.sell()
    assert (one, read()) == ((1, 11), (40, 11))


@pytest.mark.parametrize(("prefetch", "lines"), [([], 1), (["lines"], 0)])
def test_the_log_names_a_computed_field_that_queries_for_each_row(store, prefetch, lines):
    for _ in range(12):
        store.sell()
    with_field("total", prefetch=prefetch)
    logs = step(store.flows.run(flow(node("a", "record.find", **SALE))), "a")["logs"]
    assert [line[:46] for line in logs] == ['Computing "total" of shop.sale took 12 queries'] * lines


def test_batches_do_not_mix_rows_up(store, monkeypatch):
    for _ in range(5):
        store.sell()
    Sale.objects.create(org=store.org)
    include = [*ALL, "customer.sales", "gifts.given_with"]
    whole = store.act("record.find", **SALE, include=include)["records"]
    for module in (including, model_source):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 2)
    assert store.act("record.find", **SALE, include=include)["records"] == whole
    assert [whole[-1][name] for name in ("customer", "gifts", "lines", "total")] == [None, [], [], "0"]


def test_related_rows_that_the_owner_may_not_see_are_left_out(store):
    sale = store.sell()
    Customer.objects.update(hidden=True)
    Line.objects.filter(quantity=1).update(quantity=-1)
    Product.objects.filter(sku="tea").update(org=store.other)
    record = store.act("record.get", **SALE, id=sale.pk, include=ALL)["record"]
    assert (record["customer"], [each["sku"] for each in record["gifts"]]) == (None, ["mug"])
    assert [(each["quantity"], each["product"]) for each in record["lines"]] == [(2, None)]
    assert record["total"] == "1.50"  # the model's own sum, of all lines


def test_a_relation_takes_the_permission_of_its_model(store):
    sale = store.sell()
    store.revoke("view_address")
    with pytest.raises(Denied, match=r"shop\.view_address"):
        store.act("record.get", **SALE, id=sale.pk, include=ALL)
    assert store.act("record.get", **SALE, id=sale.pk, include=["customer"])["record"]["customer"]["name"] == "Ada"
    assert "shop.view_address" in store.act("record.find", **SALE, include=['{{ "customer.address" }}'])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"include": ["line"]}, 'no exposed relation "line". Did you mean "lines"?'),
        ({"include": ["customer.org"]}, 'shop.customer has no exposed relation "org"'),
        ({"include": ["total"]}, 'no exposed relation "total"'),
        ({"include": ["lines.sale.lines.sale.lines.sale"]}, "more than 5 relations"),
        ({"include": "lines"}, "include: Input should be a valid"),
        ({"where": {"total": 1}}, '"total" is not stored'),
    ],
)
def test_what_cannot_be_read_does_not_validate(store, settings, message):
    with pytest.raises(InvalidFlow) as caught:
        store.act("record.find", **SALE, **settings)
    assert message in str(caught.value)


def test_a_key_to_a_model_that_is_not_exposed_stays_an_id(store):
    with_field("org")
    with pytest.raises(InvalidFlow, match='"org" cannot be included'):
        store.act("record.find", **SALE, include=["org"])


def test_a_many_to_many_field_filters_without_repeating_rows(store):
    sale, bare = store.sell(), Sale.objects.create(org=store.org)

    def ids(test):
        return [each["id"] for each in store.act("record.find", **SALE, where={"gifts": test})["records"]]

    assert ids({"in": [store.tea.pk, store.mug.pk]}) == ids(store.mug.pk) == [sale.pk]
    assert ids({"is_null": True}) == ids({"neq": store.mug.pk}) == [bare.pk]
    assert "gives no order" in store.act("record.find", **SALE, order=["gifts"])


def test_a_snapshot_holds_just_the_stored_fields(store):
    sale, source = store.sell(), SOURCES["shop.sale"]
    record, organization = source.snapshot(Sale.objects.all())[sale.pk]
    assert tuple(record) == source.fields == ("id", "customer", "gifts", "status", "number", "discount")
    assert (record["gifts"], organization) == ([store.tea.pk, store.mug.pk], store.org.pk)


def test_rows_that_multiply_are_refused_before_they_are_written_out(store):
    """Sixty sales and two products are few rows, but this reads 60 x 2 x 60 x 2 x 60 of them."""
    for _ in range(60):
        Sale.objects.create(org=store.org).gifts.add(store.tea, store.mug)
    error = store.act("record.find", **SALE, include=["gifts.given_with.gifts.given_with"])
    assert "The size of the records is over the limit" in error


@pytest.mark.built_in
def test_an_inherited_relation(flows):
    del SOURCES["shop.parcel"]
    automations.expose(Parcel, fields=["note_set"])
    shop = Shop.objects.create(org=flows.organization)
    Note.objects.create(order=Order.objects.create(shop=shop), text="other")
    note = Note.objects.create(order=Parcel.objects.create(shop=shop, weight=1), text="fragile")
    found = flows.output(flow(node("a", "record.find", model="shop.parcel", include=["note_set"])))
    assert found["records"] == [{"note_set": [{"id": note.pk, "text": "fragile"}]}]


def test_a_computed_field_gives_json_and_only_exposed_fields(store):
    def odd(sale):
        at = datetime(2030, 1, 2, tzinfo=UTC)
        return {1: (gettext_lazy("Yes"), at, float("inf")), "org": sale.org, "who": sale.customer, "gifts": sale.gifts}

    def city(sale):
        return Customer(pk=0).address.city

    sale, hidden = store.sell(), store.sell()
    Customer.objects.filter(pk=hidden.customer_id).update(hidden=True)
    with_field(odd, city, prefetch=["org", "customer", "gifts"])
    first, second = store.act("record.find", **SALE)["records"]
    assert sorted(each["sku"] for each in first["odd"].pop("gifts")) == ["mug", "tea"]
    who, org = {"id": sale.customer_id, "name": "Ada"}, {"id": values.copy(store.org.pk)}
    assert first["odd"] == {"1": ["Yes", "2030-01-02T00:00:00Z", "Infinity"], "org": org, "who": who}
    assert (first["city"], second["odd"]["who"]) == (None, {"id": hidden.customer_id})


def test_a_computed_field_that_raises_names_itself_and_its_row(store):
    def share(sale):
        return 1 / sale.discount

    sale = store.sell()
    with_field(share)
    error = store.act("record.find", **SALE)
    assert f'Computing "share" of the shop.sale with the id {sale.pk} failed. ZeroDivisionError' in error


def branching(**options):
    get = node("get", "record.get", **SALE, id="{{ trigger.id }}", **options)
    return flow(get, node("yes", n=1), node("no", n=2), edges="start>get>yes get:not_found>no")


def test_a_missing_record_leaves_by_not_found(store):
    sale, far = store.sell(), Sale.objects.create(org=store.other)
    assert order(store.flows.run(branching(), {"id": sale.pk})) == ["start", "get", "yes"]
    for id in (far.pk, 0, 10**30, None, ""):
        run = store.flows.run(branching(), {"id": id})
        output = {"id": None if id == "" else id, "record": None}
        assert (order(run), step(run, "get")["output"]) == (["start", "get", "no"], output)


def test_without_that_edge_it_fails_the_step(store):
    assert "There is no shop.sale with the id 0" in store.act("record.get", **SALE, id=0)
    assert "The id is null" in store.act("record.get", **SALE, id="{{ trigger.id }}")


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize("id", [1, None])
def test_a_lost_right_is_no_missing_record(store, id):
    store.revoke("view_sale")
    assert "shop.view_sale" in store.flows.run(branching(), {"id": id})["error"]


def test_a_get_that_is_disabled_or_continues_still_passes_on(store):
    plain = flow(node("get", "record.get", **SALE, id=0, on_error="continue"), node("yes", n=1))
    assert order(store.flows.run(plain)) == order(store.flows.run(branching(disabled=True))) == ["start", "yes"]
