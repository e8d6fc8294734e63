import pickle
from datetime import timedelta
from decimal import Decimal

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models import F
from django.db.models.signals import post_save
from django.utils import timezone

import automations
from automations.errors import Denied
from automations.graph.issues import InvalidFlow
from automations.models import Run
from automations.records.sources import SOURCES
from automations.runs import clock
from automations.triggers import record_dates
from automations.triggers.timers import fire_timers
from tests.building import flow, node
from tests.harness import drain, hear, payloads
from tests.organizations import BASICS, grant
from tests.shop.models import Order, Parcel


def on_order(*nodes, name="Test", **settings):
    return flow(node("in", "trigger.record", model="shop.Order", **settings), *nodes, name=name)


def seen():
    return [(each["operation"], each["record"]["code"], each["changed"]) for each in payloads()]


def test_created_updated_and_deleted_with_only_exposed_fields(acme):
    acme.flows.publish(on_order())
    order = Order.objects.create(shop=acme.shop, code="a", total=Decimal("19.9"))
    order.card = "hidden"
    order.save()
    order.status, order.total, order.code = "paid", F("total") + 1, "not saved"
    with automations.acting_as(acme.teammate):
        order.save(update_fields=["status", "total"])
    acme.shop.delete()
    assert seen() == [("created", "a", []), ("updated", "a", ["status", "total"]), ("deleted", "a", [])]
    update = payloads()[1]
    assert (update["model"], update["id"]) == ("shop.order", order.pk)
    assert (update["previous"]["total"], update["record"]["total"]) == ("19.90", "20.90")
    assert "card" not in str(payloads())
    assert [run.actor for run in Run.objects.order_by("id")] == [None, acme.teammate, None]


def test_operations_fields_and_when(acme):
    when = '{{ and (eq trigger.previous.status "draft") (eq $json.status "paid") }}'
    acme.flows.publish(on_order(operations=["updated"], fields=["status"], when=when))
    acme.flows.publish(on_order(fields=["total"], operations=["updated"], name="Totals"))
    orders = Order.objects.filter(pk=Order.objects.create(shop=acme.shop).pk)
    for change in ({"total": 1}, {"status": "paid"}, {"status": "paid"}, {"status": "locked"}):
        orders.update(**change)
    assert (seen(), len(payloads("Totals"))) == ([("updated", None, ["status"])], 1)


@pytest.mark.parametrize("settings", [{"fields": ["card"]}, {"operations": ["saved"]}, {"model": "auth.user"}])
def test_only_what_is_exposed_validates(acme, settings):
    with pytest.raises(InvalidFlow):
        acme.flows.publish(flow(node("in", "trigger.record", **{"model": "shop.order", **settings})))


def test_a_trigger_fires_only_for_rows_of_its_organization_that_the_owner_sees(acme):
    grant(acme.owner, acme.other, *BASICS)
    acme.flows.publish(on_order())
    for code, shop in [("seen", acme.shop), ("hidden", acme.hidden_shop), ("far", acme.far_shop)]:
        Order.objects.create(shop=shop, code=code)
    Order.objects.filter(code="far").update(shop=acme.shop, code="moved")
    assert seen() == [("created", "seen", []), ("created", "moved", [])]
    grant(acme.owner, acme.org, "add_flow")
    Order.objects.create(shop=acme.shop, code="too late")
    assert payloads()[2:] == [None]
    assert "far" not in str(payloads())
    with pytest.raises(Denied):
        acme.flows.publish(on_order(name="Second"))


def test_bulk_writes_are_reported(acme):
    acme.flows.publish(on_order())

    def new(*codes, **fields):
        return [Order(shop=acme.shop, code=code, **fields) for code in codes]

    a, _ = Order.objects.bulk_create(new("a", "b"))
    a.total = 5
    Order.objects.bulk_update([a], ["total"])
    assert Order.objects.filter(status="draft").update(status="paid") == 2
    Order.objects.bulk_create(new("a", "c"), ignore_conflicts=True)
    Order.objects.bulk_create(
        new("b", "d", total=9), update_conflicts=True, unique_fields=["code"], update_fields=["total"]
    )
    assert [f"{operation} {code}" for operation, code, _ in seen()] == (
        "created a,created b,updated a,updated a,updated b,created c,updated b,created d".split(",")  # noqa: SIM905
    )


def test_a_broken_filter_fails_a_run_and_not_the_save(acme, monkeypatch):
    acme.flows.publish(on_order())
    monkeypatch.setattr(SOURCES["shop.order"], "visible", lambda user, rows: rows.extra(where=["no_such_column"]))
    Order.objects.create(shop=acme.shop)
    assert (Order.objects.count(), payloads(), Run.objects.get().status) == (1, [None], "failed")


def test_a_flow_that_updates_its_own_record_stops_at_the_chain_limit(acme):
    bump = node(
        "bump", "record.update", model="shop.order", id="{{ $json.id }}", values={"total": "{{ add $json.total 1 }}"}
    )
    acme.flows.publish(on_order(bump))
    Order.objects.create(shop=acme.shop)
    drain()
    assert (Order.objects.get().total, Run.objects.filter(status="failed").count()) == (11, 1)
    assert Run.objects.latest("id").actor == acme.owner


@pytest.mark.django_db(transaction=True)
def test_the_projects_own_handlers_notice_no_difference(acme):
    def handler(instance, created, **_):
        in_transaction.append(connection.in_atomic_block)
        pickle.dumps(instance)
        Order.objects.filter(pk=instance.pk).update(status="paid")

    in_transaction = []
    acme.flows.publish(on_order())
    post_save.connect(handler, Order)
    try:
        Order.objects.create(shop=acme.shop)
    finally:
        post_save.disconnect(handler, Order)
    assert (in_transaction, seen()) == ([False], [("created", None, []), ("updated", None, ["status"])])


@pytest.mark.django_db(transaction=True)
def test_an_organization_with_a_listening_flow_can_be_deleted(acme):
    acme.flows.publish(on_order())
    Order.objects.create(shop=acme.shop)
    acme.org.delete()
    hear()
    assert (Order.objects.count(), Run.objects.count()) == (0, 0)


def test_inherited_fields_and_values_that_json_lacks(acme):
    grant(acme.owner, acme.org, *BASICS, "view_parcel")
    acme.flows.publish(flow(node("in", "trigger.record", model="shop.parcel"), name="Parcels"))
    acme.flows.publish(on_order())
    parcel = Parcel.objects.create(shop=acme.shop, weight=float("inf"))
    parcel.status = "paid"
    parcel.save()
    assert [(each["record"]["weight"], each["changed"]) for each in payloads("Parcels")] == [
        ("Infinity", []),
        ("Infinity", ["status"]),
    ]
    assert seen() == [("created", None, []), ("updated", None, ["status"])]


def test_the_middleware_names_the_actor(acme, rf):
    acme.flows.publish(on_order())
    request = rf.get("/")
    request.user = acme.teammate
    automations.actor_middleware(lambda request: Order.objects.create(shop=acme.shop))(request)
    hear()
    assert Run.objects.get().actor == acme.teammate


@pytest.mark.parametrize(
    "options", [{"fields": ["password"]}, {"fields": ["is_staff"], "writable": ["is_staff"]}, {"fields": ["nothing"]}]
)
def test_expose_refuses(options):
    with pytest.raises(ImproperlyConfigured):
        automations.expose(User, **options)


def local(seconds):
    """As the project keeps its times."""
    return clock.after(seconds) if settings.USE_TZ else timezone.make_naive(clock.after(seconds))


class TestRecordDates:
    def publish(self, acme, field="ends_at", days=-3, **settings):
        trigger = node("in", "trigger.record_date", model="shop.order", field=field, offset={"days": days}, **settings)
        acme.flows.publish(flow(trigger))

    def fired_after(self, days):
        clock.skip(days * 86_400 + 61)
        fire_timers()
        codes = [each["record"]["code"] for each in payloads()]
        Run.objects.all().delete()
        return codes

    def test_once_for_each_row_and_date_whether_it_existed_or_moved(self, acme):
        for code, days in [("over", -1), ("near", 2), ("later", 5), ("never", None)]:
            Order.objects.create(shop=acme.shop, code=code, ends_at=days and local(days * 86_400))
        Order.objects.create(shop=acme.hidden_shop, code="hidden", ends_at=local(86_400))
        self.publish(acme)
        assert [self.fired_after(days) for days in (0, 1, 1, 0)] == [["near"], [], ["later"], []]
        Order.objects.filter(code="later").update(ends_at=F("ends_at") + timedelta(days=7))
        assert [self.fired_after(days) for days in (6, 1, 30)] == [[], ["later"], []]
        Order.objects.create(shop=acme.shop, code="just over", ends_at=local(-3600))
        assert self.fired_after(0) == []

    def test_after_a_day_with_a_filter_and_through_an_outage(self, acme):
        today = clock.now().date()
        for code, days, status in [("old", -9, "draft"), ("due", 1, "draft"), ("paid", 1, "paid")]:
            Order.objects.create(shop=acme.shop, code=code, status=status, ends_on=today + timedelta(days))
        self.publish(acme, "ends_on", 2, when='{{ eq $json.status "draft" }}')
        assert [self.fired_after(days) for days in (0, 20, 0)] == [[], ["due"], []]

    def test_many_rows_go_in_several_transactions(self, acme, monkeypatch):
        monkeypatch.setattr(record_dates, "MOST_AT_ONCE", 1)
        Order.objects.bulk_create(Order(shop=acme.shop, code=n, ends_at=local(9_000)) for n in range(510))
        self.publish(acme)
        assert [len(self.fired_after(0)) for _ in range(3)] == [500, 10, 0]


def test_a_delete_of_many_rows_starts_their_runs_in_order_with_few_statements(acme, django_assert_max_num_queries):
    codes = [str(number) for number in range(100)]
    Order.objects.bulk_create(Order(shop=acme.shop, code=code) for code in codes)
    acme.flows.publish(on_order(when='{{ gt (toInt (replace "42" "x" $json.code)) -1 }}'))
    Order.objects.all().delete()
    with django_assert_max_num_queries(60):
        hear()
    assert [code for _, code, _ in seen()] == codes
    assert Run.objects.get(status="failed").payload.count('"42"') == 1
