"""A run knows its records."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import automations
from automations.errors import Denied, Invalid, NotFound
from automations.flows import subscriptions
from automations.models import RecordLink, Run
from automations.runs import control, record_links
from automations.testing import Engine
from tests.building import flow, node
from tests.harness import drain, payloads
from tests.organizations import BASICS, grant
from tests.shop.models import Note, Order, Parcel

ON_ORDERS = flow(node("in", "trigger.record", model="shop.order"), node("out", code="{{ $json.code }}"))


def runs_of(*record):
    return set(Run.objects.filter(record_links.identify(*record).runs()).values_list("pk", flat=True))


def test_a_change_links_its_runs_and_deliveries(acme, endpoint):
    acme.flows.publish(ON_ORDERS)
    grant(acme.owner, acme.org, *BASICS, "add_subscription")
    subscriptions.subscribe(acme.owner, acme.org, endpoint.url, ["record.shop.order"])
    first, second = (Order.objects.create(shop=acme.shop) for _ in range(2))
    drain()
    assert (len(runs_of(first)), len(runs_of(second)), runs_of(first) & runs_of(second)) == (2, 2, set())


def test_a_date_links_its_run(acme):
    order = Order.objects.create(shop=acme.shop, ends_at=timezone.now() + timedelta(hours=1))
    with Engine(acme.owner, acme.org) as engine:
        engine.publish(flow(node("in", "trigger.record_date", model="shop.order", field="ends_at")))
        engine.skip(hours=2)
        assert runs_of(order) == {engine.assert_started("Test")["id"]}


def test_a_run_is_started_on_a_record_that_its_owner_may_see(acme):
    order, hidden = (Order.objects.create(shop=shop, code=str(shop.pk)) for shop in (acme.shop, acme.hidden_shop))
    acme.flows.publish(ON_ORDERS)
    run_id = automations.start("Test", record=order, user=acme.owner)
    [payload] = payloads()
    assert payload | {"record": 0} == {
        "model": "shop.order",
        "operation": "manual",
        "id": order.pk,
        "record": 0,
        "previous": None,
        "changed": [],
    }
    assert "card" not in payload["record"]
    drain()
    assert (acme.flows.record(run_id)["output"], runs_of(order)) == ({"code": order.code}, {run_id})
    for record, error, words in [
        (hidden, NotFound, "may view"),
        (Order(), Invalid, "not been saved"),
        (acme.shop, Invalid, "is on shop.order"),
        (order.pk, Invalid, "model instance"),
    ]:
        with pytest.raises(error, match=words):
            automations.start("Test", record=record, user=acme.owner)
    with pytest.raises(Invalid, match="in place of"):
        automations.start("Test", {}, record=order, user=acme.owner)
    with pytest.raises(NotFound):
        automations.start("Test", record=order, user=acme.outsider)
    grant(acme.owner, acme.org, "add_flow")
    with pytest.raises(Denied, match="view_order"):
        automations.start("Test", record=order, user=acme.owner)


def test_a_child_model_and_its_parent_are_one_record(acme):
    parcel = Parcel.objects.create(shop=acme.shop, weight=2)
    grant(acme.owner, acme.org, *BASICS, "view_parcel")
    acme.flows.publish(ON_ORDERS)
    acme.flows.publish(flow(name="By hand"))
    started = {automations.start(name, record=parcel, user=acme.owner) for name in ("Test", "By hand")}
    assert [payloads(name)[0]["model"] for name in ("Test", "By hand")] == ["shop.order", "shop.parcel"]
    assert runs_of(parcel) == runs_of(Order, parcel.pk) == runs_of("shop.Order", f"0{parcel.pk}") == started
    assert not runs_of(Note, parcel.pk)


@pytest.mark.parametrize("effect", ["pure", "database", "external"])
@pytest.mark.parametrize("fails", [False, True])
def test_a_node_notes_records_once_even_if_it_fails(flows, on_call, effect, fails):
    def call(ctx, value):
        ctx.note_record("shop.order", 7)
        ctx.note_listed("shop.order", [8, 9])
        if fails:
            raise automations.PermanentError("no")

    on_call(call)
    run = flows.run(flow(node("a", f"probe.{effect}"), node("b", f"probe.{effect}")))
    assert (runs_of(Order, 7), runs_of(Order, 8), RecordLink.objects.count()) == ({run["id"]}, set(), 2)


@pytest.mark.parametrize("id", ["a\0b", "x" * 5000, "a\nb", "é/%_"])
def test_any_text_can_be_an_id(flows, on_call, id):
    on_call(lambda ctx, value: ctx.note_listed("crm.person", [value]))
    flows.run(flow(node("a", "probe.database", value="{{ $json }}")), id)
    assert [automations.erase("crm.person", each) for each in ("a", "b", "é/__", id)] == [0, 0, 0, 1]


def test_a_run_without_records_never_touches_the_links(flows):
    flows.publish(flow(node("a", "probe.add_group", name="g")))
    with CaptureQueriesContext(connection) as queries:
        automations.start("Test", user=flows.user)
        drain()
    assert (Run.objects.get().status, [each for each in queries if "recordlink" in each["sql"]]) == ("succeeded", [])


def test_an_events_record_passes_to_a_run_that_starts_over(acme):
    order = Order.objects.create(shop=acme.shop)
    acme.flows.publish(flow(node("in", "trigger.event", event="sale")))
    automations.emit("sale", {"n": 1}, organization=acme.org, record=order)
    drain()
    [first] = runs_of(order)
    assert runs_of(order) | {control.retry(acme.owner, first, control.Retry(mode="restart"))} == runs_of(order)
    with pytest.raises(Invalid):
        automations.emit("sale", record=7)


def test_rest_and_the_command_line_list_by_record(acme, api, capsys):
    order, other = (Order.objects.create(shop=acme.shop) for _ in range(2))
    acme.flows.publish(flow())
    run_id, _ = (str(automations.start("Test", record=each, user=acme.owner)) for each in (order, other))
    path = f"runs/?record=shop.order:{order.pk}"
    listed = [
        [run["id"] for run in api(user, path).json()["results"]] for user in (acme.owner, acme.teammate, acme.outsider)
    ]
    assert listed == [[run_id], [], []]
    refused = [
        api(acme.owner, f"runs/?record={text}").status_code for text in ("7", "shop.order:x", "shop.ordr:1", "%00:%00")
    ]
    assert refused == [400, 400, 404, 404]
    call_command("automations", "runs", "list", "--record", f"shop.order:{order.pk}", "--as", "owner", "--json")
    assert [run["id"] for run in json.loads(capsys.readouterr().out)] == [run_id]

    path = f"runs/{run_id}/records/"
    assert api(acme.owner, path).json()["results"] == [{"model": "shop.order", "id": str(order.pk)}]
    assert api(acme.outsider, path).status_code == 404
    grant(acme.teammate, acme.org, "view_run")
    assert api(acme.teammate, path).json()["results"] == []
