"""A published version that no longer compiles hurts only itself."""

from dataclasses import replace

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction
from pydantic import BaseModel, model_validator

import automations
from automations.flows import publishing
from automations.graph.registry import NODE_TYPES
from automations.models import Flow, Run, Version
from automations.records.sources import SOURCES
from automations.runs import clock, control, plans
from automations.runs.maintenance.chores import do_chores
from tests.building import flow, node
from tests.harness import Flows, hear, work
from tests.shop.models import Order, Shop

FRAGILE = node("a", "probe.receipt")


def raises(*_):
    raise KeyError("region")


def queries_badly(_):
    with connection.cursor() as cursor:
        cursor.execute("SELECT nothing FROM nowhere")


class Raising(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _validate(cls, given):
        raises()


BREAKS = {
    "check": {"check": raises},
    "validator": {"settings": Raising},
    "outputs": {"outputs": raises},
    "query": {"check": queries_badly},
}


@pytest.fixture
def shop(flows):
    made = Shop.objects.create(org=flows.organization)
    made.staff.add(flows.user)
    return made


@pytest.fixture
def spoil(monkeypatch):
    def spoil(name, **changes):
        monkeypatch.setitem(NODE_TYPES, name, replace(NODE_TYPES[name], **changes))
        plans.forget()

    return spoil


@pytest.fixture
def mend(monkeypatch):
    """Without a restart, as when a check depends on data."""

    def mend():
        monkeypatch.undo()
        monkeypatch.setattr(plans, "BROKEN_SECONDS", 0)

    return mend


def statuses(name):
    return list(Run.objects.filter(flow__name=name).order_by("id").values_list("status", flat=True))


@pytest.mark.parametrize("how", BREAKS)
def test_the_host_and_other_flows_go_on_and_its_runs_fail_until_it_is_mended(flows, shop, client, spoil, mend, how):
    triggers = {
        "Record": node("in", "trigger.record", model="shop.order"),
        "Event": node("in", "trigger.event", event="ping"),
        "Timer": node("in", "trigger.schedule", every_minutes=1),
        "Hook": node("in", "trigger.http", path="in", auth="none"),
    }
    for name, trigger in triggers.items():
        flows.publish(flow(trigger, FRAGILE, name=name))
    flows.publish(flow(triggers["Timer"], name="Sound"))
    spoil("probe.receipt", **BREAKS[how])

    with transaction.atomic():
        Order.objects.create(shop=shop)
        automations.emit("ping", {"id": 7})
        Group.objects.create(name="The transaction is still good")
    assert client.post("/webhook/in", {}, "application/json").status_code == 200
    clock.skip(61)
    do_chores(unless_done_within=0)
    work()
    assert [statuses(name) for name in [*triggers, "Sound"]] == [["failed"]] * 4 + [["succeeded"]]
    failed = list(Run.objects.filter(status="failed"))
    assert all("The code of probe.receipt failed" in run.error for run in failed)

    mend()
    for run in failed:
        control.retry(flows.user, run.id, control.Retry())
    work()
    assert set(Run.objects.values_list("status", flat=True)) == {"succeeded"}


def test_pages_and_lists_open(flows, client, api, spoil):
    run_id = flows.start(flow(FRAGILE))
    spoil("probe.receipt", check=raises)
    work()
    client.force_login(flows.user)
    found = Flow.objects.get()
    for page in ("flow/", f"flow/{found.id}/change/", "run/", f"run/{run_id}/change/"):
        assert client.get(f"/admin/automations/{page}").status_code == 200
    for path in ("flows/", "flows/Test/draft/", f"runs/{run_id}/", f"runs/{run_id}/map/"):
        assert api(flows.user, path).status_code == 200
    [issue] = api(flows.user, "flows/Test/outline/", {"file": flow(FRAGILE)}).json()["issues"]
    assert (issue["code"], issue["node"], "KeyError: 'region'" in issue["message"]) == ("broken-type", "a", True)


def test_a_broken_trigger_keeps_the_payload_and_filters_on_retry(flows, spoil, mend):
    flows.publish(flow(node("in", "trigger.event", event="ping", when="{{ $json.wanted }}")))
    spoil("trigger.event", check=raises)
    for wanted in (True, False):
        automations.emit("ping", {"wanted": wanted})
    first, second = Run.objects.order_by("id")
    assert (first.status, "KeyError" in first.error) == ("failed", True)
    mend()
    control.retry(flows.user, first.id, control.Retry())
    with pytest.raises(automations.Conflict, match="filter turns"):
        control.retry(flows.user, second.id, control.Retry())
    work()
    assert statuses("Test") == ["succeeded", "failed"]


def test_a_webhook_whose_trigger_is_broken_asks_the_sender_to_come_back(flows, client, spoil):
    flows.publish(flow(node("in", "trigger.http", path="in")))
    spoil("trigger.http", check=raises)
    answer = client.post("/webhook/in", {}, "application/json")
    assert (answer.status_code, "KeyError" in answer.text, Run.objects.exists()) == (503, False, False)


def test_a_schedule_whose_trigger_is_broken_fires_again_once_mended(flows, spoil, mend):
    flows.publish(flow(node("in", "trigger.schedule", every_minutes=1)))
    spoil("trigger.schedule", check=raises)
    clock.skip(61)
    do_chores(unless_done_within=0)
    assert "KeyError" in Run.objects.get(status="failed").error
    mend()
    clock.skip(700)
    do_chores(unless_done_within=0)
    assert statuses("Test") == ["failed", "pending"]


def test_after_a_field_is_renamed_the_failed_runs_go_on_in_the_mended_version(flows, shop, monkeypatch):
    def watching(field):
        return flow(node("in", "trigger.record", model="shop.order", operations=["updated"], fields=[field]))

    flows.publish(watching("code"))
    monkeypatch.setattr(SOURCES["shop.order"], "fields", ("id", "status", "total"))
    plans.forget()
    order = Order.objects.create(shop=shop)
    Order.objects.filter(pk=order.pk).update(status="paid")
    Order.objects.filter(pk=order.pk).update(total=5)
    hear()
    paid, other = Run.objects.order_by("id")
    assert 'no exposed field \\"code\\"' in paid.error

    flows.publish(watching("status"))
    control.retry(flows.user, paid.id, control.Retry(mode="newest"))
    with pytest.raises(automations.Conflict, match="filter turns"):
        control.retry(flows.user, other.id, control.Retry(mode="newest"))
    work()
    assert flows.record(paid.id)["output"]["record"]["status"] == "paid"


@pytest.mark.parametrize("text", ["{", "null", '{"name": 5, "nodes": [7]}'])
def test_a_version_that_is_no_flow_file_fails_its_runs(flows, text):
    flows.publish(flow(node("in", "trigger.event", event="ping")))
    Version.objects.update(document=text)
    plans.forget()
    automations.emit("ping", {})
    assert "The flow is not valid" in Run.objects.get(status="failed").error


def test_its_failure_flow_still_starts_and_another_can_take_it_over(flows, spoil, django_user_model):
    flows.publish(flow(name="Alarm"))
    broken = flows.publish(flow(node("in", "trigger.event", event="ping"), failure_flow="Alarm")).flow
    spoil("trigger.event", check=raises)
    automations.emit("ping", {})
    work()
    assert statuses("Alarm") == ["succeeded"]
    heir = django_user_model.objects.create_superuser("heir")
    publishing.take_over(heir, broken)
    assert Flows(heir).output(flow(node("a", x=1))) == {"x": 1}
