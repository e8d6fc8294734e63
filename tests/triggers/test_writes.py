"""Every kind of write is heard once, and listening changes none of them."""

import threading
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise

import pytest
from django.db import connection, connections, transaction
from django.db.models import F, Min, Subquery, Value
from django.test.utils import CaptureQueriesContext

import automations
from automations.access.rules import choose_organization
from automations.errors import Invalid
from automations.flows.publishing import set_enabled
from automations.hooks import hooks
from automations.models import Run
from automations.records.sources import SOURCES, Reach
from automations.runs import enqueue
from automations.runs.monitoring.health import lateness
from automations.triggers import relay
from tests.building import flow, node
from tests.depot.models import Book, Code, Crate, Folder, Item, Rate, Sample, Slot, Tag
from tests.harness import Flows, Killed, hear, payloads
from tests.organizations import BASICS, grant
from tests.shop.models import Order, Shop

both_databases = pytest.mark.django_db(transaction=True, databases=["default", "other"])


def listen(flows, model, name="Test"):
    return flows.publish(flow(node("in", "trigger.record", model=model), name=name)).flow


def heard(field, name="Test"):
    """Since the last call: each operation, with the field's value before and after."""
    found = [(each["operation"], (each["previous"] or {}).get(field), each["record"][field]) for each in payloads(name)]
    Run.objects.filter(flow__name=name).delete()
    return found


def outbox(alias="default"):
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT * FROM automations_outbox")
        return cursor.fetchall()


def as_another_program(sql):
    other = connection.Database.connect(**connection.get_connection_params())
    other.cursor().execute(sql)
    other.commit()
    other.close()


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


def test_previous_shows_nothing_that_the_owner_could_not_see(flows):
    listen(flows, "depot.item")
    items = Item.objects.filter(pk=Item.objects.create(name="embargoed", hidden=True).pk)
    items.update(name="still embargoed")
    items.update(name="public", hidden=False)
    items.update(name="withdrawn", hidden=True)
    items.delete()
    assert heard("name") == [("updated", None, "public")]


def test_access_is_judged_as_it_was_at_the_write(acme):
    listen(acme.flows, "shop.order")
    grant(acme.owner, acme.other, *BASICS)
    listen(Flows(acme.owner, acme.other), "shop.order", "Other")
    orders = Order.objects.filter(pk=Order.objects.create(shop=acme.hidden_shop, code="hidden").pk)
    acme.hidden_shop.staff.add(acme.owner)
    orders.update(code="seen")
    Shop.objects.filter(pk=acme.hidden_shop.pk).update(org=acme.other)
    orders.update(code="abroad")
    acme.hidden_shop.staff.clear()
    orders.update(code="hidden again")
    assert (heard("code"), heard("code", "Other")) == ([("updated", "hidden", "seen")], [("updated", "seen", "abroad")])
    assert not outbox()


def test_a_cascade_larger_than_a_batch_is_judged_as_before_it(acme, monkeypatch):
    monkeypatch.setattr(relay, "BATCH", 2)
    for shop in (acme.shop, acme.hidden_shop):
        Order.objects.bulk_create(Order(shop=shop, code=f"{shop.pk} {number}") for number in range(5))
    listen(acme.flows, "shop.order")
    Shop.objects.all().delete()
    assert sorted(heard("code")) == [("deleted", None, f"{acme.shop.pk} {number}") for number in range(5)]
    assert not outbox()


def test_the_outbox_holds_only_what_is_exposed_and_only_while_a_flow_listens(flows):
    item = Item.objects.create(secret="hunter2")
    assert not outbox()
    listening = listen(flows, "depot.item")
    Item.objects.update(secret="hunter3")
    assert not outbox()
    item.name = "changed"
    item.save()
    assert len(outbox()) == 1
    assert "hunter" not in str(outbox())
    hear()
    set_enabled(flows.user, listening, False)
    item.delete()
    assert not outbox()


def test_a_flow_hears_nothing_from_before_it_was_enabled(flows):
    listen(flows, "depot.item")
    Item.objects.create(name="early")
    listen(flows, "depot.item", "Late")
    Item.objects.create(name="late")
    assert (len(heard("name")), heard("name", "Late")) == (2, [("created", None, "late")])


def test_a_write_adds_no_query_and_wakes_a_worker_only_if_it_was_heard(flows, django_capture_on_commit_callbacks):
    def wakes():
        with django_capture_on_commit_callbacks() as callbacks, CaptureQueriesContext(connection) as queries:
            Item.objects.create()
        assert len(queries) == 1
        return callbacks

    assert wakes() == []
    listen(flows, "depot.item")
    assert wakes() == [hooks.write_heard]


def test_a_value_cannot_name_the_actor(flows, owner):
    listen(flows, "depot.item")
    with automations.acting_as(owner), CaptureQueriesContext(connection) as queries:
        Item.objects.create()
    with connection.cursor() as cursor:  # past our wrapper, as another program's statement has no mark of its own
        cursor.cursor.execute(f"UPDATE depot_item SET name = '{queries[0]['sql'].splitlines()[-1].split()[-1]}'")
    hear()
    assert [run.actor for run in Run.objects.order_by("id")] == [owner, None]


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


@pytest.mark.django_db(transaction=True)
def test_a_worker_that_dies_leaves_the_write_to_the_next(flows, monkeypatch):
    listen(flows, "depot.item")
    Item.objects.create(name="a")
    with monkeypatch.context() as patch:
        patch.setattr(enqueue, "insert", lambda *_: (_ for _ in ()).throw(Killed))
        with pytest.raises(Killed):
            hear()
    assert heard("name") == [("created", None, "a")]


def test_a_row_that_cannot_be_read_holds_up_no_other(flows, monkeypatch):
    def fussy(value, *_):
        if value == "bad":
            raise ValueError("unreadable")
        return value

    listen(flows, "depot.item")
    Item.objects.bulk_create(Item(name=name) for name in ("a", "bad", "c"))
    monkeypatch.setattr(Item._meta.get_field("name"), "from_db_value", fussy, raising=False)
    assert [each and each["record"]["name"] for each in payloads()] == ["a", None, "c"]
    assert "unreadable" in Run.objects.get(status="failed").error


@both_databases
def test_a_second_database_has_its_own_outbox(flows, owner):
    listen(flows, "depot.crate")
    with transaction.atomic("other"):
        Crate.objects.create(name="rolled back")
        transaction.set_rollback(True, "other")
    with automations.acting_as(owner):
        Crate.objects.create(name="kept")
    hear()
    assert Run.objects.get().actor == owner
    assert (heard("name"), outbox("other")) == ([("created", None, "kept")], [])


@both_databases
def test_a_death_between_the_commits_of_two_databases_starts_no_second_run(flows, monkeypatch):
    def die():
        raise Killed

    listen(flows, "depot.crate")
    Crate.objects.create(name="once")
    with monkeypatch.context() as patch:
        patch.setattr(enqueue.notifier, "wake", die)  # called when the default database has committed
        with pytest.raises(Killed):
            hear()
    assert (Run.objects.count(), len(outbox("other"))) == (1, 1)
    assert (heard("name"), outbox("other")) == ([("created", None, "once")], [])


def test_a_replica_is_never_asked(flows, settings):
    class ToReplica:
        def db_for_read(self, model, **_):
            return "other" if model is Item else None

    listen(flows, "depot.item")
    settings.DATABASE_ROUTERS = [ToReplica(), *settings.DATABASE_ROUTERS]
    Item.objects.create(name="new")
    assert heard("name") == [("created", None, "new")]


@pytest.mark.django_db(transaction=True)
def test_workers_and_writers_at_once_give_each_write_one_run_in_order(flows, monkeypatch):
    def write(pk):
        for _ in range(40):
            with transaction.atomic():
                book = Book.objects.select_for_update().get(pk=pk)
                book.pages += 1
                book.name = str(book.pages)
                book.save()
        connection.close()

    def work():
        while any(each.is_alive() for each in writers):
            relay.relay()
        connection.close()

    monkeypatch.setattr(relay, "BATCH", 5)
    books = [Book.objects.create(name="0").pk for _ in range(2)]
    listen(flows, "depot.book")
    writers = [threading.Thread(target=write, args=[pk]) for pk in books * 2]
    threads = writers + [threading.Thread(target=work) for _ in range(2)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    for pk in books:
        found = [(each["previous"], each["record"]) for each in payloads() if each["id"] == pk]
        states = [{"id": pk, "name": str(number), "pages": number} for number in range(81)]
        assert found == list(pairwise(states))


@pytest.mark.two_writers
@pytest.mark.django_db(transaction=True)
def test_a_write_that_commits_late_is_heard_and_locks_no_more(flows):
    early, late = Item.objects.create().pk, Item.objects.create().pk
    listen(flows, "depot.item")
    slow = connection.Database.connect(**connection.get_connection_params())
    slow.cursor().execute(f"UPDATE depot_item SET stock = 1 WHERE id = {early}")
    Item.objects.filter(pk=late).update(stock=2)
    assert heard("stock") == [("updated", 0, 2)]
    slow.commit()
    slow.close()
    assert heard("stock") == [("updated", 0, 1)]


def test_a_write_that_waits_counts_as_a_late_run(flows):
    listen(flows, "depot.item")
    Item.objects.create()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE automations_outbox SET at = at - 300")
    assert 299 < lateness() < 360
    hear()
    assert lateness() < 60


def test_a_tree_is_judged_by_its_parents_as_they_were(flows):
    root = Folder.objects.create(private=True)
    listen(flows, "depot.folder")
    child = Folder.objects.filter(pk=Folder.objects.create(parent=root, name="secret").pk)
    child.update(name="redacted")
    Folder.objects.filter(pk=root.pk).update(private=False)
    child.update(name="shown")
    root.delete()
    assert heard("name") == [("updated", "redacted", "shown"), ("deleted", None, "shown")]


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


def test_a_statement_may_begin_with_a_comment(flows, owner):
    Item.objects.create()
    listen(flows, "depot.item")
    with automations.acting_as(owner), connection.cursor() as cursor:
        cursor.execute("-- restock\n/* all */ UPDATE depot_item SET stock = 7")
    hear()
    assert Run.objects.get().actor == owner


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


def test_a_backlog_of_many_different_times_goes_in_short_batches(acme):
    listen(acme.flows, "shop.order")
    for _ in range(150):
        acme.shop.staff.set([])
        acme.shop.staff.add(acme.owner)
        Order.objects.create(shop=acme.shop)
    assert 10 < relay.relay() < 150
    assert (len(payloads()), outbox()) == (150, [])


@pytest.mark.two_writers
@pytest.mark.django_db(transaction=True)
def test_writes_wait_while_a_table_of_the_access_check_is_locked(acme, monkeypatch):
    listen(acme.flows, "shop.order")
    Order.objects.create(shop=acme.shop, code="a")
    monkeypatch.setattr("automations.transactions.transaction_seconds", lambda: 0.5)
    with closing(connection.Database.connect(**connection.get_connection_params())) as other:
        other.cursor().execute("LOCK shop_shop_staff")
        assert relay.relay() == 0
    assert heard("code") == [("created", None, "a")]
