import threading
from datetime import datetime
from itertools import islice

import pytest
from django.db import connection

from automations.flows import publishing
from automations.graph.compiler import validate
from automations.limits import Limits
from automations.models import Listener
from automations.runs import clock
from automations.triggers.schedules import ScheduleSettings
from automations.triggers.timers import fire_timers
from tests.building import flow, node
from tests.harness import payloads

LONDON, BERLIN = {"timezone": "Europe/London"}, {"timezone": "Europe/Berlin"}


def schedule(**settings):
    return flow(node("in", "trigger.schedule", **settings))


def go_to(time):
    clock.skip((datetime.fromisoformat(f"2030-01-{time}Z") - clock.now()).total_seconds() + 0.01)


def fired():
    fire_timers()
    return [each["scheduled_for"][8:16] for each in payloads()]


@pytest.mark.parametrize(
    ("settings", "after", "expected"),
    [
        ({"every_minutes": 15}, "01-01T00:07", "01-01T00:15 01-01T00:30"),
        ({"daily": {"at": "9:00"}, **BERLIN}, "03-27T00:00", "03-27T08:00 03-28T07:00"),
        ({"weekly": {"days": ["Sunday", "wed"], "at": "09:00"}}, "01-01T00:00", "01-03T09:00 01-06T09:00"),
        ({"monthly": {"day": 31}}, "02-01T00:00", "02-28T00:00 03-31T00:00 04-30T00:00"),
        ({"monthly": {"day": 15}}, "01-16T00:00", "02-15T00:00 03-15T00:00"),
        ({"monthly": {"day": "last"}}, "01-31T00:00", "02-28T00:00"),
        ({"monthly": {"weekday": "tue", "nth": 2}}, "01-01T00:00", "01-12T00:00 02-09T00:00"),
        ({"monthly": {"weekday": "sun", "nth": "last"}}, "01-01T00:00", "01-31T00:00 02-28T00:00"),
        ({"cron": "*/20 * * * * *"}, "01-01T00:00", "01-01T00:00:20 01-01T00:00:40"),
        # The hour that repeats has no gap, and a fixed time in it fires once.
        ({"cron": "*/30 * * * *", **LONDON}, "10-31T00:00", "10-31T00:30 10-31T01:00 10-31T01:30 10-31T02:00"),
        ({"cron": "30 1 * * *", **LONDON}, "10-31T00:00", "10-31T00:30 11-01T01:30"),
        ({"cron": "30 1 * * *", **LONDON}, "10-31T01:10", "11-01T01:30"),
        ({"cron": "5 30 1 * * *", **LONDON}, "10-31T00:00", "10-31T00:30:05 11-01T01:30:05"),
        # A time that is skipped fires right after the gap.
        ({"cron": "30 2 * * *", **BERLIN}, "03-28T00:00", "03-28T01:00 03-29T00:30"),
    ],
)
def test_next_times(settings, after, expected):
    start, *times = (datetime.fromisoformat(f"2027-{each}Z") for each in [after, *expected.split()])
    assert list(islice(ScheduleSettings(**settings).times(start), len(times))) == times


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cron": "* * *"},
        {"cron": "0 0 31 2 *"},
        {"cron": "* * * * *", "every_minutes": 1},
        {"every_minutes": 0},
        {"daily": {"at": "25:00"}},
        {"daily": {"time": "09:00"}},
        {"monthly": {"weekday": "mon"}},
        {"every_minutes": 1, "timezone": "Mars/Olympus"},
    ],
)
def test_what_is_no_schedule(settings):
    assert {issue.code for issue in validate(schedule(**settings), Limits())} == {"invalid-settings"}


def test_only_the_published_time_fires_and_nothing_once_disabled(flows):
    go_to("01T08:00")
    flows.publish(schedule(daily={"at": "09:00"}))
    published = flows.publish(schedule(daily={"at": "10:00"})).flow
    go_to("01T09:30")
    assert fired() == []
    go_to("01T10:00")
    flows.publish({**schedule(daily={"at": "10:00"}), "description": "Edited just as it is due"})
    assert fired() == fired() == ["01T10:00"]
    publishing.set_enabled(flows.user, published, False)
    go_to("03T12:00")
    publishing.set_enabled(flows.user, published, True)
    assert fired() == ["01T10:00"]


def test_missed_instants_make_one_run(flows):
    go_to("01T08:00")
    flows.publish(schedule(every_minutes=5))
    go_to("02T08:01")
    assert fired() == fired() == ["01T08:05"]
    assert Listener.objects.get().next_at.isoformat() == "2030-01-02T08:05:00+00:00"


@pytest.mark.django_db(transaction=True)
def test_ticks_and_the_cron_endpoint_race_and_each_instant_fires_once(flows, client, settings):
    assert client.post("/cron/tick").status_code == 404
    settings.AUTOMATIONS_CRON_SECRET = "right"
    assert client.post("/cron/tick", headers={"Authorization": "Bearer wrong"}).status_code == 401
    go_to("01T08:00")
    flows.publish(schedule(every_minutes=1))
    together = threading.Barrier(5)

    def tick():
        together.wait()
        fire_timers()
        connection.close()

    for minute in range(1, 10):
        go_to(f"01T08:0{minute}")
        threads = [threading.Thread(target=tick) for _ in range(4)]
        list(map(threading.Thread.start, threads))
        together.wait()
        assert client.post("/cron/tick", headers={"Authorization": "Bearer right"}).status_code == 200
        list(map(threading.Thread.join, threads))
    assert fired() == [f"01T08:0{minute}" for minute in range(1, 10)]
    go_to("01T08:10")
    assert client.post("/cron/tick", headers={"Authorization": "Bearer right"}).json() == {"due": 1}


def test_schedules_that_are_due_together_each_keep_their_own_next_time(flows, monkeypatch):
    monkeypatch.setattr("automations.triggers.timers.BATCH", 3)
    go_to("01T08:01")
    intervals = [5, 10, 5, 30, 60]
    for number, minutes in enumerate(intervals):
        flows.publish(schedule(every_minutes=minutes) | {"name": str(number)})
    go_to("01T09:01")
    assert (fire_timers(), fire_timers()) == (5, 0)
    assert [len(payloads(str(number))) for number in range(5)] == [1] * 5
    assert [each.next_at.minute for each in Listener.objects.order_by("flow__name")] == [5, 10, 5, 30, 0]
