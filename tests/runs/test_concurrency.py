import threading

import pytest
from django.db import connection

from automations import PermanentError, TemporaryError
from automations.models import Run
from automations.runs import clock, limits
from automations.runs.maintenance.chores import do_chores
from automations.runs.process import process
from tests.building import flow, node
from tests.harness import Killed, die, drain, let_leases_run_out, skip_to_next_due, work


class TestConcurrencyLimit:
    def document(self, limit=1):
        enter, leave = (node(name, "probe.external", value=[name, "{{ trigger.id }}"]) for name in ("in", "out"))
        nap = node("nap", "core.delay", seconds=60)
        return flow(enter, nap, leave, concurrency={"limit": limit, "key": "{{ trigger.customer }}"})

    def test_one_run_at_a_time_for_each_key_in_order_through_waits_retries_and_failures(self, flows, on_call):
        events, tried = [], set()

        def call(ctx, value):
            if value == ["in", 0] and not tried:
                tried.add(True)
                raise TemporaryError("later")
            events.append(tuple(value))
            if value == ["out", 1]:
                raise PermanentError("no")

        on_call(call)
        for number, customer in enumerate([7, "7", 8, 7]):
            flows.start(self.document(), {"id": number, "customer": customer})
        work()
        assert events == [("in", 2)]
        drain()
        assert [event for event in events if event[1] != 2] == [(way, n) for n in (0, 1, 3) for way in ("in", "out")]

    def test_a_higher_limit(self, flows, on_call):
        on_call(lambda ctx, value: None)
        for number in range(7):
            flows.start(self.document(limit=3), {"id": number})
        work()
        assert [run.status for run in Run.objects.order_by("id")] == ["waiting"] * 3 + ["pending"] * 4
        clock.skip(61)
        skip_to_next_due()
        work()
        assert [run.status for run in Run.objects.order_by("id")] == ["succeeded"] * 3 + ["waiting"] * 3 + ["pending"]

    def test_a_dead_workers_run_keeps_its_place(self, flows, on_call):
        runs = [flows.start(self.document(), {"id": number}) for number in range(2)]
        on_call(die)
        with pytest.raises(Killed):
            work()
        events = []
        on_call(lambda ctx, value: events.append(value[1]))
        work()
        let_leases_run_out()
        drain()
        assert events == [0, 0, 1, 1]
        assert [flows.record(run)["status"] for run in runs] == ["succeeded"] * 2

    def test_a_key_that_cannot_be_computed_fails_the_run_and_not_the_caller(self, flows):
        run = flows.run(flow(concurrency={"key": "{{ add trigger.n 1 }}"}), {"n": "x"})
        assert (run["status"], run["trigger"]) == ("failed", {"n": "x"})
        assert "concurrency.key" in run["error"]

    @pytest.mark.django_db(transaction=True)
    def test_racing_workers_keep_the_limit_and_the_order(self, flows, on_call):
        events = {}
        on_call(lambda ctx, value: events.setdefault(value[0], []).append(value[1]))
        calls = [node(name, "probe.external", value="{{ trigger }}") for name in "ab"]
        for number in range(90):
            flows.start(flow(*calls, concurrency={"key": "{{ trigger.0 }}"}), [number % 3, number])

        def serve():
            try:
                work()
            finally:
                connection.close()

        threads = [threading.Thread(target=serve) for _ in range(6)]
        for act in (threading.Thread.start, threading.Thread.join):
            list(map(act, threads))
        assert events == {key: [n for n in range(key, 90, 3) for _ in "ab"] for key in range(3)}


def tree(name="Test", calls="Test", **settings):
    """Its input is a name, and the inputs of its children."""
    return flow(
        node("in", "probe.external", value=["in", "{{ trigger.0 }}"]),
        node("more", "core.call_flow", flow=f'{{{{ "{calls}" }}}}', items="{{ trigger.1 }}"),
        node("out", "probe.external", value=["out", "{{ trigger.0 }}"]),
        name=name,
        **settings,
    )


def test_a_flow_that_calls_itself_lends_its_place_to_one_child_at_a_time(flows, on_call):
    events = []
    on_call(lambda ctx, value: events.append("".join(value).replace("in", "+").replace("out", "-")))
    document = tree(concurrency={"limit": 1})
    flows.start(document, ["a", [["b", [["c", []], ["d", []]]], ["e", []]]])
    flows.start(document, ["z", []])
    work()
    assert " ".join(events) == "+a +b +c -c +d -d -b +e -e -a +z -z"


@pytest.mark.parametrize("at_once", [False, True])
def test_flows_that_call_each_other_under_limits_do_not_wait_for_ever(flows, on_call, monkeypatch, at_once):
    on_call(lambda ctx, value: None)
    for name, other in ("AB", "BA"):
        flows.start(tree(name, other, concurrency={"limit": 1}), [name, [["child", []]]])
    if at_once:  # neither sees the other's child in line
        with monkeypatch.context() as patch:
            patch.setattr(limits, "awaited_by_all_holders", lambda lane: None)
            work()
        assert Run.objects.unfinished().count() == 4
        process.done_at.clear()
        do_chores(unless_done_within=0)
    work()
    assert list(Run.objects.values_list("status", flat=True)) == ["succeeded"] * 4


@pytest.mark.parametrize(
    ("new", "under_way"), [({"limit": 3}, 3), (None, 5), ({"limit": 3, "key": "{{ $json.other }}"}, 1)]
)
def test_publishing_a_higher_limit_lets_the_line_in(flows, new, under_way):
    nap = node("nap", "core.delay", seconds=60)
    for _ in range(5):
        flows.start(flow(nap, concurrency={"limit": 1}))
    work()
    flows.publish(flow(nap, concurrency=new))
    work()
    assert Run.objects.delayed().count() == under_way
    drain()
    assert not Run.objects.unfinished()
