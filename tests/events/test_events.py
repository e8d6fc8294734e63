import json
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from pydantic import BaseModel
from standardwebhooks import Webhook

import automations
from automations.errors import Denied, NotFound
from automations.events.types import EVENT_TYPES
from automations.flows import subscriptions
from automations.graph.issues import InvalidFlow
from automations.models import Run, Subscription
from tests.building import flow, node, statuses
from tests.harness import Flows, drain, payloads, work
from tests.organizations import BASICS, OWN_TENANTS, grant
from tests.shop.models import Order


def on(event, *nodes, name="Test", **settings):
    return flow(node("in", "trigger.event", event=event, **settings), *nodes, name=name)


def test_an_event_starts_the_flows_whose_filter_it_passes_unless_rolled_back(acme):
    acme.flows.publish(on("order.paid", when="{{ gt trigger.total 10 }}"))
    for total in ("5.00", "19.90"):
        automations.emit("order.paid", {"total": Decimal(total)}, organization=acme.org, actor=acme.teammate)
    with transaction.atomic():
        automations.emit("order.paid", {"total": 99}, organization=acme.org)
        transaction.set_rollback(True)
    assert payloads() == [{"total": "19.90"}]
    assert (Run.objects.get().origin, Run.objects.get().actor) == ("order.paid", acme.teammate)


@pytest.fixture
def for_actor(monkeypatch):
    monkeypatch.setitem(EVENT_TYPES, "ping", None)
    del EVENT_TYPES["ping"]
    automations.event("ping", BaseModel, permission=None, audience="actor")


def test_an_event_goes_to_its_organization_and_never_to_the_shoppers(acme, caplog):
    acme.far_flows.publish(on("sale", name="Partner"))
    if not OWN_TENANTS:
        Flows(acme.outsider).publish(on("sale", name="Shop"))
    with automations.acting_as(acme.outsider):
        automations.emit("sale", 1)
        automations.emit("sale", 2, organization=acme.other)
    automations.emit("sale", 3, actor=acme.outsider)
    assert (payloads("Partner"), payloads("Shop")) == ([2], [] if OWN_TENANTS else [1, 3])
    assert ("No flow gets the event sale" in caplog.text) == OWN_TENANTS


def test_an_event_for_its_actor_goes_to_their_organizations(acme, for_actor):
    acme.flows.publish(on("ping", name="Acme"))
    acme.far_flows.publish(on("ping", name="Other"))
    automations.emit("ping", 1, organization=acme.other, actor=acme.owner)
    automations.emit("ping", 2, actor=acme.owner)
    automations.emit("ping", 3)
    grant(acme.owner, acme.other)
    with automations.acting_as(acme.owner):
        automations.emit("ping", 4)
    assert (payloads("Acme"), payloads("Other")) == ([2, 4], [1, 4])
    with pytest.raises(ValueError, match="audience"):
        automations.event("pong", BaseModel, permission=None, audience="everyone")


@pytest.mark.built_in
def test_an_event_for_its_actor_goes_to_the_default_organization_last(acme, for_actor, django_user_model):
    Flows(acme.outsider).publish(on("ping"))
    for number, actor in enumerate([None, django_user_model.objects.create_user("loner"), acme.owner]):
        automations.emit("ping", number, actor=actor)
    assert payloads() == [0, 1]


def test_async_code_emits_starts_and_signals(acme):
    acme.flows.publish(on("ping"))
    waiting = acme.flows.start(flow(node("wait", "core.wait_for_signal", key="k"), name="Waits"))
    work()

    async def view():
        with automations.acting_as(acme.teammate):
            await automations.aemit("ping", 1, organization=acme.org)
        started = await automations.astart("Test", 2, user=acme.owner)
        return started, await automations.asignal("k", organization=acme.org)

    started, woken = async_to_sync(view)()
    assert (payloads(), woken, Run.objects.get(origin="ping").actor) == ([1, 2], 1, acme.teammate)
    drain()
    assert {acme.flows.record(each)["status"] for each in (started, waiting)} == {"succeeded"}


def test_an_event_costs_one_query_when_nobody_listens(acme, django_assert_num_queries):
    acme.flows.publish(on("other"))
    with django_assert_num_queries(1):
        automations.emit("ping", actor=acme.owner)


def test_listening_takes_the_types_permission_then_and_later(acme):
    acme.flows.publish(on("order.paid"))
    grant(acme.owner, acme.org, "add_flow")
    automations.emit("order.paid", {"id": 7}, organization=acme.org)
    assert payloads() == [None]
    with pytest.raises(Denied, match="view_order"):
        acme.flows.publish(on("order.paid", name="Second"))


@pytest.mark.parametrize("event", ["automation.run_failed", "feature_flag.changed", "record.shop.order"])
def test_some_events_never_start_flows(acme, event):
    with pytest.raises(InvalidFlow):
        acme.flows.publish(on(event))


def test_rest_emits_only_with_permission_and_only_unregistered_events(acme, api):
    acme.flows.publish(on("ping"))
    ping = {"name": "ping", "payload": 1, "organization": str(acme.org.pk)}
    assert [api(user, "events/", ping).status_code for user in (acme.teammate, acme.outsider)] == [403, 404]
    grant(acme.teammate, acme.org, "emit_event")
    for name in ("order.paid", "automation.anything", "record.shop.order"):
        assert api(acme.teammate, "events/", {**ping, "name": name}).status_code == 403
    assert api(acme.teammate, "events/", ping, read_only=True).status_code == 403
    assert api(acme.teammate, "events/", ping, days=-1).status_code == 401
    assert (api(acme.teammate, "events/", ping).status_code, payloads()) == (202, [1])
    types = {each["name"]: each for each in api(acme.teammate, "event-types/", read_only=True).json()["results"]}
    assert list(types["order.paid"]["fields"]) == ["id", "total"]


def test_flows_start_flows_in_their_own_organization_until_the_chain_is_too_long(acme, on_call):
    on_call(lambda ctx, name: automations.emit(name))
    grant(acme.owner, acme.other)
    acme.far_flows.publish(on("b", name="Far"))
    for heard, said in ("ab", "ba"):
        acme.flows.publish(on(heard, node("say", "probe.database", value=said), name=heard))
    automations.emit("a", organization=acme.org)
    drain()
    runs = [acme.flows.record(run.id) for run in Run.objects.order_by("id")]
    assert [run["status"] for run in runs] == ["succeeded"] * 11 + ["failed"]
    assert [run["parent"] for run in runs] == [None] + [run["id"] for run in runs[:-1]]
    assert "AUTOMATIONS_MAX_CHAIN_DEPTH" in runs[-1]["error"]


def test_a_chain_that_fans_out_is_limited_too(acme, on_call, settings):
    settings.AUTOMATIONS_MAX_CHAIN_RUNS = 20
    on_call(lambda ctx, value: [automations.emit("a") for _ in range(3)])
    acme.flows.publish(on("a", node("say", "probe.database")))
    automations.emit("a", organization=acme.org)
    drain()
    assert Run.objects.filter(status="succeeded").count() == 21


class TestOutgoingWebhooks:
    @pytest.fixture
    def subscribe(self, acme, endpoint):
        grant(acme.owner, acme.org, *BASICS, "add_subscription", "view_run")
        return lambda *events: subscriptions.subscribe(acme.owner, acme.org, endpoint.url, events)

    @pytest.mark.parametrize("status", [404, 504])
    def test_deliveries_are_signed_retried_and_logged(self, acme, endpoint, subscribe, status):
        subscription, secret = subscribe("order.paid")
        endpoint.reply("/", status)
        automations.emit("order.paid", {"id": 1}, organization=acme.org)
        automations.emit("order.paid", {"id": 2}, organization=acme.other)
        drain()
        first, second = (Webhook(secret).verify(call.body, dict(call.headers)) for call in endpoint.calls)
        assert (first, first["type"], first["data"]) == (second, "order.paid", {"id": 1})
        assert len({call.headers["webhook-id"] for call in endpoint.calls}) == 1
        log = acme.flows.record(Run.objects.get(flow=subscription.pk).id)
        assert statuses(log, "deliver") == ["failed", "succeeded"]
        assert secret not in str(log) + str(Subscription.objects.values().get())

    def test_a_run_is_announced_once_at_each_end_and_a_delivery_not_at_all(self, acme, endpoint, subscribe):
        subscribe("automation.run_started", "automation.run_succeeded", "automation.run_failed")
        good = acme.flows.run(flow(node("nap", "core.delay", seconds=5), node("a", "probe.add_group", name="g")))["id"]
        bad = acme.flows.run(flow(node("a", "core.fail")))["id"]
        acme.far_flows.run(flow())
        sent = [json.loads(call.body) for call in endpoint.calls]
        assert [(each["type"].removeprefix("automation.run_"), each["data"]["run_id"]) for each in sent] == [
            ("started", str(good)),
            ("succeeded", str(good)),
            ("started", str(bad)),
            ("failed", str(bad)),
        ]

    def test_a_subscriber_gets_only_what_they_may_see(self, acme, endpoint, subscribe):
        subscribe("record.shop.Order")
        seen, *_ = (Order.objects.create(shop=shop) for shop in (acme.shop, acme.hidden_shop, acme.far_shop))
        drain()
        assert [json.loads(call.body)["data"]["id"] for call in endpoint.calls] == [seen.pk]
        grant(acme.owner, acme.org, "add_subscription")
        for event in ("order.paid", "record.shop.order", "automation.run_failed"):
            with pytest.raises(Denied):
                subscribe(event)
        with pytest.raises(Denied):
            subscriptions.subscribe(acme.teammate, acme.org, endpoint.url, ["ping"])

    def test_it_ends_when_told_to_by_either_side(self, acme, endpoint, subscribe):
        gone, deleted = subscribe("a")[0], subscribe("b")[0]
        with pytest.raises(NotFound):
            subscriptions.unsubscribe(acme.teammate, gone.pk)
        subscriptions.unsubscribe(acme.owner, deleted.pk)
        endpoint.reply("/", 410)
        for name in "aab":
            automations.emit(name, organization=acme.org)
            drain()
        assert len(endpoint.calls) == 1

    def test_it_needs_its_permission_for_each_delivery(self, acme, endpoint, subscribe):
        subscribe("a")
        grant(acme.owner, acme.org)
        automations.emit("a", organization=acme.org)
        drain()
        assert (endpoint.calls, "add_subscription" in Run.objects.get().error) == ([], True)

    def test_it_passes_the_guard(self, acme, endpoint, subscribe, settings):
        settings.AUTOMATIONS_ALLOW_HOSTS = []
        subscribe("a")
        automations.emit("a", organization=acme.org)
        drain()
        assert (endpoint.calls, "not a public address" in Run.objects.get().error) == ([], True)
