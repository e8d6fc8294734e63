"""Turning the outbox into runs exactly once, through faults, races and several databases."""

import threading
from contextlib import closing
from itertools import pairwise

import pytest
from django.db import connection, transaction

import automations
from automations.models import Run
from automations.runs import enqueue
from automations.runs.monitoring.health import lateness
from automations.triggers import relay
from tests.depot.models import Book, Crate, Item
from tests.harness import Killed, hear, payloads
from tests.shop.models import Order
from tests.triggers.hearing import heard, listen, outbox

both_databases = pytest.mark.django_db(transaction=True, databases=["default", "other"])


def test_a_flow_hears_nothing_from_before_it_was_enabled(flows):
    listen(flows, "depot.item")
    Item.objects.create(name="early")
    listen(flows, "depot.item", "Late")
    Item.objects.create(name="late")
    assert (len(heard("name")), heard("name", "Late")) == (2, [("created", None, "late")])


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
