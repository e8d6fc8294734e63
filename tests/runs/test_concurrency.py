import threading

import pytest
from django.db import connection

from automations import PermanentError, TemporaryError
from automations.models import Run
from automations.runs import clock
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
