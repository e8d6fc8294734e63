"""Who hears a write, what they see of it, and whom it names as its actor."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

import automations
from automations.flows.publishing import set_enabled
from automations.models import Run
from automations.triggers import relay
from tests.depot.models import Folder, Item
from tests.harness import Flows, hear
from tests.organizations import BASICS, grant
from tests.shop.models import Order, Shop
from tests.triggers.hearing import heard, listen, outbox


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


def test_a_value_cannot_name_the_actor(flows, owner):
    listen(flows, "depot.item")
    with automations.acting_as(owner), CaptureQueriesContext(connection) as queries:
        Item.objects.create()
    with connection.cursor() as cursor:  # past our wrapper, as another program's statement has no mark of its own
        cursor.cursor.execute(f"UPDATE depot_item SET name = '{queries[0]['sql'].splitlines()[-1].split()[-1]}'")
    hear()
    assert [run.actor for run in Run.objects.order_by("id")] == [owner, None]


def test_a_tree_is_judged_by_its_parents_as_they_were(flows):
    root = Folder.objects.create(private=True)
    listen(flows, "depot.folder")
    child = Folder.objects.filter(pk=Folder.objects.create(parent=root, name="secret").pk)
    child.update(name="redacted")
    Folder.objects.filter(pk=root.pk).update(private=False)
    child.update(name="shown")
    root.delete()
    assert heard("name") == [("updated", "redacted", "shown"), ("deleted", None, "shown")]


def test_a_statement_may_begin_with_a_comment(flows, owner):
    Item.objects.create()
    listen(flows, "depot.item")
    with automations.acting_as(owner), connection.cursor() as cursor:
        cursor.execute("-- restock\n/* all */ UPDATE depot_item SET stock = 7")
    hear()
    assert Run.objects.get().actor == owner
