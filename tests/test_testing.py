"""`automations.testing`, and with it the times, which these tests also meet with USE_TZ off."""

from datetime import UTC, datetime, timedelta

import pytest

from automations.models import Run
from automations.records.sources import find_source
from automations.runs import clock
from automations.testing import Engine
from tests.building import flow, node, order
from tests.shop.models import Order


@pytest.fixture
def engine(acme):
    with Engine(acme.owner, acme.org) as made:
        yield made


def test_a_node_is_run_with_its_item_and_the_users_rights(engine):
    step = engine.run_node("core.condition", {"left": "{{ $json }}", "operator": "gt", "right": 1}, item=2)
    assert (step["output"], step["fired"]) == ({"result": True}, ["true"])
    assert "lacks the permission" in engine.run_node("user.get", {"user": "teammate"})["error"]


def test_draining_skips_delays_but_waits_for_people(engine):
    ask = node("ask", "core.human_in_loop", timeout_seconds=3600, editable=["n"])
    document = flow(node("nap", "core.delay", seconds=10**6), ask)
    first = engine.run_flow(document, {"n": 1})
    assert (order(first), first["waits_for"]) == (["start", "nap"], "approval")
    engine.approve({"n": 2})
    engine.run_flow(document, {"n": 3})
    engine.skip(hours=1, seconds=1)
    assert [run["output"] for run in engine.runs("Test")] == [
        {"approved": [{"n": 2}], "rejected": []},
        {"approved": [], "rejected": [{"n": 3}]},
    ]


def test_skipping_fires_schedules_and_ends_with_the_block(acme):
    with Engine(acme.owner, acme.org) as engine:
        engine.publish(flow(node("in", "trigger.schedule", daily={"at": "09:00"})))
        with pytest.raises(AssertionError, match="has 0 runs"):
            engine.assert_started("Test")
        engine.skip(days=1)
        assert engine.assert_started("Test")["output"]["scheduled_for"].endswith("T09:00:00Z")
    assert abs(clock.now() - datetime.now(UTC)) < timedelta(seconds=5)


def test_our_times_are_exact_in_the_hour_that_repeats(engine):
    run_id = engine.run_flow(flow())["id"]
    assert abs(Run.objects.get().created_at - datetime.now(UTC)) < timedelta(seconds=5)
    for hour in (5, 6):  # both are 01:30 in New York
        Run.objects.update(due_at=(time := datetime(2030, 11, 3, hour, 30, tzinfo=UTC)))
        assert engine.record(run_id)["due_at"] == time
        assert Run.objects.filter(due_at=time).exists()


def test_a_models_time_is_written_found_and_read_as_the_same_instant(acme, engine, monkeypatch):
    monkeypatch.setattr(find_source("shop.order"), "writable", ("ends_at",))
    which = {"model": "shop.order", "id": Order.objects.create(shop=acme.shop, code="a").pk}
    engine.run_node("record.update", which | {"values": {"ends_at": "2030-01-01T12:00:00+02:00"}})
    found = engine.run_node("record.find", {"model": "shop.order", "where": {"ends_at": "2030-01-01T10:00:00Z"}})
    assert datetime.fromisoformat(found["output"]["records"][0]["ends_at"]) == datetime(2030, 1, 1, 10, tzinfo=UTC)


def test_draining_ends_though_a_schedule_would_start_one_delay_after_another(engine):
    ticking = flow(node("in", "trigger.schedule", every_minutes=1), node("nap", "core.delay", seconds=90))
    assert engine.run_flow(ticking)["status"] == "succeeded"
    engine.assert_started("Test", times=1)


def test_draining_stops_at_a_person_whom_a_child_asks(engine):
    engine.publish(flow(node("ask", "core.human_in_loop", timeout_seconds=3600), name="Child"))
    run = engine.run_flow(flow(node("call", "core.call_flow", flow="Child"), timeout_seconds=7200))
    assert run["waits_for"] == "flow"
    engine.approve()
    assert engine.record(run["id"])["status"] == "succeeded"
