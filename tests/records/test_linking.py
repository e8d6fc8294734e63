"""What the record nodes and actions tell a run of its records."""

import pytest

import automations
from automations.models import Run
from tests.runs.test_records import runs_of
from tests.shop.models import Order


def test_reading_one_and_writing_link_the_run(store):
    made = store.act("record.create", model="shop.order", values={"shop": store.shop.pk, "code": "A"})["id"]
    one = {"model": "shop.Order", "id": str(made)}
    store.act("record.get", **one)
    store.act("record.update", **one, values={"status": "paid"})
    assert "not a valid choice" in store.act("record.update", **one, values={"status": "odd"})
    store.act("record.upsert", model="shop.order", match={"code": "A"}, values={"total": 1})
    store.act("record.delete", **one)
    assert len(runs_of(Order, made)) == Run.objects.count() == 6


def test_a_method_links_its_row(store):
    sale = store.sell()
    store.act("shop.sale.add_line", id=sale.pk, product=store.tea.pk, quantity=1)
    assert runs_of(sale) == runs_of(store.tea) == {Run.objects.get().id}


@pytest.mark.parametrize("kind", ["record.get", "record.find"])
def test_a_listed_or_included_record_shows_no_run_but_erases_it(store, kind):
    first, second = store.sell(), store.sell()
    which = {"id": first.pk} if kind == "record.get" else {"limit": 1}
    for record in (first, first.customer, first.customer.address):
        store.act(kind, model="shop.sale", include=["customer.address"], **which)
        assert bool(runs_of(record)) == (record is first and kind == "record.get")
        assert [automations.erase(each) for each in (second, second.customer, record)] == [0, 0, 1]
