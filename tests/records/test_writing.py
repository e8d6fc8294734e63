"""What an update validates and stores, and which operations flows have."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.db.models.signals import post_save, pre_save

import automations
from automations.errors import Denied, NotFound
from automations.records.sources import SOURCES, Reach
from devtools.processes import wait_for
from tests.building import flow, node
from tests.organizations import grant
from tests.records.conftest import RIGHTS
from tests.shop.models import Note, Product, Sale
from tests.transactions import elsewhere, open_transaction


def update(store, sale, **values):
    return store.act("record.update", model="shop.sale", id=sale.pk, values=values)


def test_a_blank_field_that_is_not_written_does_not_fail_an_update(store):
    sale = store.sell(memo="")
    assert update(store, sale, status="paid")["record"]["status"] == "paid"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"status": "lost"}, "not a valid choice"),
        ({"status": "paid"}, "customer: A paid sale needs one."),
        ({"number": 1}, "Sale with this Series and Number already exists."),
        ({"discount": 11}, "ceiling"),
    ],
)
def test_rules_that_involve_a_written_field_still_count(store, values, message):
    store.sell(number=1)
    sale, before = store.sell(customer=None), list(Sale.objects.order_by("pk").values())
    error = update(store, sale, **values)
    assert (message in error, "IntegrityError" in error) == (True, False)
    assert list(Sale.objects.order_by("pk").values()) == before


def test_it_is_a_plain_save_which_stores_what_the_model_derives(store):
    def note(update_fields, **_):
        seen.append(update_fields)

    sale, seen = store.sell(), []
    post_save.connect(note, Sale)
    try:
        update(store, sale, number=7)
    finally:
        post_save.disconnect(note, Sale)
    after = Sale.objects.get()
    assert (seen, after.title, after.touched > sale.touched) == ([None], "A-7", True)


def test_what_a_pre_save_handler_sets_is_stored(store):
    def note(instance, **_):
        instance.memo = f"Now {instance.status}"

    sale = store.sell()
    pre_save.connect(note, Sale)
    try:
        update(store, sale, status="paid")
    finally:
        pre_save.disconnect(note, Sale)
    assert Sale.objects.get().memo == "Now paid"


@pytest.mark.two_writers
@pytest.mark.django_db(transaction=True)
def test_a_row_that_becomes_unchangeable_while_the_update_waits_is_left_alone(store):
    def discount():
        with transaction.atomic():
            SOURCES["shop.sale"].update(Reach(store.owner, store.org), sale.pk, {"discount": 1})

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    sale = store.sell()
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(lambda: Sale.objects.update(status="shut")):
            done = pool.submit(elsewhere(discount))
            wait_for(is_waiting, "the update to wait")
        with pytest.raises(NotFound):
            done.result()
    assert Sale.objects.get().discount == 0


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, set()),
        ({"writable": ["sku"]}, {"create", "update"}),
        ({"writable": ["sku"], "operations": ["update"]}, {"update"}),
        ({"writable": ["sku"], "operations": ["read"]}, set()),
        ({"operations": ["delete"]}, {"delete"}),
    ],
)
def test_flows_have_only_the_listed_operations(store, request, options, allowed):
    grant(store.owner, store.org, *RIGHTS, "add_product", "change_product", "delete_product")
    del SOURCES["shop.product"]
    automations.expose(Product, fields=["sku"], organization="org", **options)
    values = {"values": {"sku": "new"} if "writable" in options else {}}
    nodes = {"create": values, "update": {"id": store.tea.pk, "values": {}}, "delete": {"id": store.mug.pk}}
    refused = {name: settings for name, settings in nodes.items() if name not in allowed}
    for name in allowed:
        assert "sku" in store.act(f"record.{name}", model="shop.product", **nodes[name])["record"]
    for name, settings in refused.items():
        with pytest.raises(Denied, match=f"flows cannot {name} one"):
            store.act(f"record.{name}", model="shop.product", **settings)
    request.getfixturevalue("unchecked")  # as a flow that was published before
    for name, settings in refused.items():
        assert f"flows cannot {name} one" in store.act(f"record.{name}", model="shop.product", **settings)
    assert Product.objects.count() == 2 + ("create" in allowed) - ("delete" in allowed)


def test_a_nullable_field_that_is_not_writable_does_not_fail_a_create(flows, monkeypatch):
    monkeypatch.setattr(Note._meta.get_field("order"), "blank", False)
    made = flows.output(flow(node("add", "record.create", model="shop.note", values={"text": "a"})))
    assert made["record"]["text"] == "a"
