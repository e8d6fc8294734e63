"""Every kind of write is heard once, and listening changes none of them."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.db.models import F, Min, Subquery, Value
from django.test.utils import CaptureQueriesContext

import automations
from automations.access.rules import choose_organization
from automations.errors import Invalid
from automations.hooks import hooks
from automations.models import Run
from automations.records.sources import SOURCES, Reach
from automations.triggers import relay
from tests.depot.models import Book, Code, Item, Rate, Sample, Slot, Tag
from tests.harness import hear, payloads
from tests.triggers.hearing import as_another_program, heard, listen


def test_update_writes_what_it_would_without_a_listener(flows):
    Item.objects.bulk_create(Item(stock=number + 1) for number in range(2_000))
    listen(flows, "depot.item")
    least = Item.objects.annotate(all=Value(1)).values("all").annotate(least=Min("stock")).values("least")
    assert Item.objects.update(stock=F("stock") + Subquery(least) * 10) == 2_000
    assert sum(Item.objects.values_list("stock", flat=True)) == 2_021_000
    assert sorted(heard("stock")) == [("updated", number, number + 10) for number in range(1, 2_001)]


def test_raw_sql_set_null_and_a_changed_key(flows):
    tag = Tag.objects.create()
    item, tag_id = Item.objects.create(label=tag), tag.pk
    listen(flows, "depot.item")
    tag.delete()
    assert heard("label") == [("updated", tag_id, None)]
    with connection.cursor() as cursor:
        cursor.execute("update depot_item set name = %s -- a comment", ["50%"])
        cursor.executemany("UPDATE depot_item SET name = %s;", [["a"], ["b"]])
    assert heard("name") == [("updated", "", "50%"), ("updated", "50%", "a"), ("updated", "a", "b")]
    Item.objects.update(id=item.pk + 100)
    assert sorted(heard("id")) == [("created", None, item.pk + 100), ("deleted", None, item.pk)]


def test_many_to_many_changes_are_updates(flows):
    a, b, c = (Tag.objects.create().pk for _ in range(3))
    item = Item.objects.create()
    listen(flows, "depot.item")
    item.tags.add(a, b)
    item.tags.add(a)
    item.tags.set([b, c])
    Tag.objects.get(pk=a).item_set.add(item)
    Tag.objects.get(pk=b).delete()
    item.delete()
    assert heard("tags") == [
        ("updated", [], [a, b]),
        ("updated", [a, b], [b, c]),
        ("updated", [b, c], [a, b, c]),
        ("updated", [a, b, c], [a, c]),
        ("deleted", None, [a, c]),
    ]


def test_a_child_is_heard_once_for_a_save_and_also_through_its_parent(flows):
    listen(flows, "depot.book")
    Item.objects.create(name="no book")
    book = Book.objects.create(name="a", pages=1)
    book.name, book.pages = "b", 2
    book.save()
    Item.objects.filter(pk=book.pk).update(name="c")
    book.name, book.pages = "c", 3
    book.save()
    Item.objects.all().delete()
    assert [(each["operation"], *each["record"].values()) for each in payloads()] == [
        ("created", book.pk, "a", 1),
        ("updated", book.pk, "b", 2),
        ("updated", book.pk, "c", 2),
        ("updated", book.pk, "c", 3),
        ("deleted", book.pk, "c", 3),
    ]


def test_a_delete_that_is_larger_than_a_batch_is_one_event_for_each_record(flows, monkeypatch):
    monkeypatch.setattr(relay, "BATCH", 3)
    tag = Tag.objects.create()
    for _ in range(7):
        Item.objects.create().tags.add(tag)
    listen(flows, "depot.item")
    Item.objects.all().delete()
    assert heard("tags") == [("deleted", None, [tag.pk])] * 7


def test_past_values_read_as_stored_ones_do(flows, owner):
    listen(flows, "depot.sample")
    sample = Sample.objects.create(
        text="é ' \" \\ % \n 😀",
        ratio=0.1 + 0.2,
        price=Decimal("99.500"),
        big=8202522731445525542,
        flag=False,
        data={"a": [1.5, None, "x"], "n": 2**62},
        moment=datetime(2030, 1, 2, 3, 4, 5, 678901, UTC),
        day=date(1, 1, 1),
        clock=time(23, 59, 59, 1),
        span=timedelta(days=-3, microseconds=7),
        address="::1",
        file="a/b.txt",
    )
    _, stored = SOURCES["depot.sample"].get(Reach(owner, choose_organization(owner)), str(sample.pk))
    Sample.objects.update(data="text", ratio=float("-inf"))
    sample.delete()
    created, updated, deleted = payloads()
    assert created["record"] == updated["previous"] == stored
    assert deleted["record"] == stored | {"data": "text", "ratio": "-Infinity"}


def test_a_write_adds_no_query_and_wakes_a_worker_only_if_it_was_heard(flows, django_capture_on_commit_callbacks):
    def wakes():
        with django_capture_on_commit_callbacks() as callbacks, CaptureQueriesContext(connection) as queries:
            Item.objects.create()
        assert len(queries) == 1
        return callbacks

    assert wakes() == []
    listen(flows, "depot.item")
    assert wakes() == [hooks.write_heard]


@pytest.mark.django_db(transaction=True)
def test_another_programs_write_is_heard_and_a_rolled_back_one_is_not(flows, owner):
    item = Item.objects.create()
    listen(flows, "depot.item")
    with automations.acting_as(owner), transaction.atomic():
        Item.objects.update(stock=1)
        transaction.set_rollback(True)
    as_another_program(f"UPDATE depot_item SET stock = 2 WHERE id = {item.pk}")
    hear()
    assert Run.objects.get().actor is None
    assert heard("stock") == [("updated", 0, 2)]


@pytest.mark.parametrize(("model", "key"), [(Rate, "1.50"), (Slot, "2030-01-02T03:04:05Z"), (Code, ""), (Code, "a'%")])
def test_any_kind_of_key(flows, model, key):
    listen(flows, model._meta.label)
    model.objects.create(pk=key)
    model.objects.all().delete()
    assert heard("id") == [("created", None, key), ("deleted", None, key)]


def test_a_flow_cannot_listen_to_rows_with_a_composite_key(flows):
    with pytest.raises(Invalid, match="more than one key"):
        listen(flows, "depot.cell")


@pytest.mark.django_db(transaction=True)
def test_two_calls_of_an_atomic_function_are_two_writes(flows):
    @transaction.atomic(savepoint=False)
    def tag():
        item.tags.add(Tag.objects.create())

    item = Item.objects.create()
    listen(flows, "depot.item")
    tag()
    tag()
    assert [len(after) for _, _, after in heard("tags")] == [1, 2]


@pytest.mark.django_db(transaction=True)
def test_a_rollback_leaves_the_projects_iterator_open():
    Item.objects.bulk_create(Item() for _ in range(6))
    connection.close()
    count = 0
    for item in Item.objects.iterator(chunk_size=2):
        with transaction.atomic():
            item.save()
            transaction.set_rollback(True)
        count += 1
    assert count == 6
