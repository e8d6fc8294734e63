"""The guarantees, with the worker's side played in the test's own thread."""

from uuid import uuid4

import pytest
from celery import Task
from django.contrib.auth.models import Group
from django.db import transaction

import automations
from automations import TemporaryError, tasks
from automations.models import Run, Step, Version
from automations.runs import clock, plans, transitions
from automations.runs.maintenance import rescuer
from automations.runs.worker import leases, loop, notifier
from automations.runs.worker.executor import execute
from automations.runs.worker.slots import Slots
from tests.building import flow, node, order, statuses
from tests.harness import Killed, die, drain, let_leases_run_out, work


def recorded():
    return list(Step.objects.order_by("number").values_list("node", flat=True))


def test_a_worker_is_woken_on_commit_and_a_rollback_starts_nothing(flows, django_capture_on_commit_callbacks):
    flows.publish(flow())
    with django_capture_on_commit_callbacks() as callbacks:
        with transaction.atomic():
            automations.start("Test", user=flows.user)
            transaction.set_rollback(True)
        kept = automations.start("Test", user=flows.user)
    assert (list(Run.objects.values_list("id", flat=True)), callbacks) == ([kept], [notifier.wake])


def test_a_run_keeps_its_version(flows):
    first = flows.start(flow(node("nap", "core.delay", seconds=5), node("out", v=1)))
    work()
    second = flows.start(flow(node("out", v=2)))
    drain()
    assert [(flows.record(run)["version"], flows.record(run)["output"]) for run in (first, second)] == [
        (1, {"v": 1}),
        (2, {"v": 2}),
    ]
    with pytest.raises(ValueError, match="never changes"):
        Version.objects.first().save()


def test_an_effect_decides_what_is_committed_before_a_node_starts(flows, on_call):
    seen = {}
    on_call(lambda ctx, name: seen.update({name: recorded()}))
    kinds = {"a": "pure", "b": "pure", "c": "external", "d": "pure", "e": "database", "f": "pure"}
    flows.run(flow(*(node(name, f"probe.{kind}", value=name) for name, kind in kinds.items())))
    assert {name: len(steps) for name, steps in seen.items()} == {"a": 0, "b": 0, "c": 3, "d": 4, "e": 5, "f": 6}


def test_pure_steps_are_committed_by_the_megabyte(flows, on_call):
    seen = []
    on_call(lambda ctx, value: seen.append(len(recorded())) or "x" * 600_000)
    flows.run(flow(*(node(name, "probe.pure") for name in "abc")))
    assert seen == [0, 0, 3]


def test_a_database_step_and_its_writes_stand_or_fall_together(flows, on_call):
    def call(ctx, value):
        Group.objects.create(name=f"try {Step.objects.count()}")
        if Step.objects.count() < 2:
            raise TemporaryError("after writing")

    on_call(call)
    assert statuses(flows.run(flow(node("a", "probe.database"))), "a") == ["failed", "succeeded"]
    assert list(Group.objects.values_list("name", flat=True)) == ["try 2"]


@pytest.mark.django_db(transaction=True)
def test_what_goes_wrong_at_or_after_a_commit(flows, on_call):
    run = flows.run(flow(node("a", "probe.add_group", name="g", on_commit_fails=True), node("b")))
    assert (order(run), Group.objects.count()) == (["start", "a", "b"], 1)

    on_call(lambda ctx, value: Group.permissions.through.objects.create(group_id=0, permission_id=0).pk)
    run = flows.run(flow(node("a", "probe.database", on_error="continue"), node("b")))
    assert [step["status"] for step in run["steps"]] == ["succeeded", "failed", "succeeded"]
    assert "IntegrityError" in run["steps"][1]["error"]


@pytest.mark.parametrize("effect", ["pure", "database", "external"])
def test_a_worker_that_lost_its_lease_writes_nothing(flows, on_call, effect):
    run_id = flows.start(flow(node("a", f"probe.{effect}"), node("b", "probe.add_group", name="g")))
    frozen = transitions.claim_one(run_id)
    let_leases_run_out()
    on_call(lambda ctx, value: "in time")
    work()
    before = flows.record(run_id)
    on_call(lambda ctx, value: "too late")
    execute(frozen, lambda: False)
    assert (flows.record(run_id), before["status"], Group.objects.count()) == (before, "succeeded", 1)


def test_a_database_write_is_undone_if_the_lease_is_lost_meanwhile(flows, on_call):
    on_call(lambda ctx, value: (Group.objects.create(name="g").pk, Run.objects.update(lease=uuid4())))
    execute(transitions.claim_one(flows.start(flow(node("a", "probe.database")))), lambda: False)
    assert (Group.objects.count(), recorded()) == (0, ["start"])


def test_a_lease_is_renewed_until_the_nodes_deadline(flows, settings):
    (claim,) = transitions.claim_one(flows.start(flow()))
    with leases.holding([claim]):
        clock.skip(20)
        leases.renew()
        assert Run.objects.get().lease_expires_at > clock.after(29)
        clock.skip(40)
        assert rescuer.rescue() == 0  # its own process knows better, should the heartbeat have been held up
        settings.AUTOMATIONS_NODE_SECONDS = 1e-9
        leases.renew()
        assert rescuer.rescue() == 1


def test_a_run_that_keeps_killing_its_worker_fails_and_takes_no_other_along(flows, on_call):
    on_call(lambda ctx, value: die(ctx, value) if value == 3 else value)
    document = flow(node("a"), node("risky", "probe.pure", value="{{ trigger }}"))
    runs = [flows.start(document, number) for number in range(8)]
    plans.compiled(Version.objects.get().id).batch_size = 8
    while Run.objects.filter(finished_at=None):
        try:
            work()
        except Killed:
            let_leases_run_out()
    records = [flows.record(run) for run in runs]
    assert [run["output"] for run in records] == [0, 1, 2, None, 4, 5, 6, 7]
    assert 'lost its worker 5 times in a row at "risky"' in records[3]["error"]
    assert {run["attempt"] for run in records} == {1}


def test_flows_take_turns(flows, on_call):
    served = []
    on_call(lambda ctx, value: served.append(value))
    for name, count in [("busy", 20), ("quiet", 2), ("other", 2)]:
        for _ in range(count):
            flows.start(flow(node("a", "probe.external", value=name), name=name))
    work()
    assert sorted(served[:6]) == ["busy", "busy", "other", "other", "quiet", "quiet"]


def test_a_long_run_yields_to_another_flow(flows, on_call, monkeypatch):
    monkeypatch.setattr(loop, "SLICE_SECONDS", 0)
    served = []

    def call(ctx, value):
        served.append(value)
        if len(served) == 2:
            flows.start(flow(node("a", "probe.pure", value="quick"), name="Quick"))

    on_call(call)
    calls = iter(range(10**6))
    monkeypatch.setattr(loop, "monotonic", lambda: next(calls))
    flows.run(flow(node("loop", "core.for_each"), node("a", "probe.external", value="long")), [0] * 5)
    assert served == ["long", "long", "quick", "long", "long", "long"]


def test_the_last_free_slot_is_for_a_flow_that_has_none():
    slots, (busy, quiet, third) = Slots(concurrency=4, capacity=3), (uuid4(), uuid4(), uuid4())
    with slots.take(busy, never_waits=False) as first, slots.take(busy, never_waits=False) as second:
        with slots.take(busy, never_waits=False) as one_too_many:
            assert (first, second, one_too_many) == (True, True, False)
        with slots.take(quiet, never_waits=False) as other, slots.take(third, never_waits=False) as past_capacity:
            assert (other, past_capacity) == (True, False)


def test_runs_that_keep_losing_their_worker_go_one_at_a_time():
    slots = Slots(8, 8)
    with (
        slots.take(uuid4(), never_waits=False, suspect=True) as first,
        slots.take(uuid4(), never_waits=False, suspect=True) as second,
    ):
        assert (first, second) == (True, False)


def test_a_task_asks_to_come_back_after_a_backoff_but_not_after_a_long_delay(flows, on_call):
    on_call(lambda ctx, value: 1 / 0)
    flows.start(flow(node("nap", "core.delay", seconds=60)))
    assert loop.Slice(Slots(1, 1)).work() is None
    flows.start(flow(node("a", "probe.pure")))
    assert 9 < loop.Slice(Slots(1, 1)).work() <= 10


def test_a_long_run_hands_over_to_a_new_task_after_a_minute(flows, on_call, monkeypatch):
    calls = []
    on_call(lambda ctx, value: calls.append(value))
    monkeypatch.setattr(loop, "monotonic", lambda: 25 * len(calls))
    flows.start(flow(node("loop", "core.for_each"), node("a", "probe.external")), [0] * 9)
    loop.Slice(Slots(1, 1)).work()
    assert (len(calls), Run.objects.get().status) == (3, "pending")


def test_each_message_has_time_limits_of_its_own(monkeypatch):
    sent = []
    monkeypatch.setattr(Task, "apply_async", lambda task, *_, **options: sent.append(options))
    for task in (tasks.work, tasks.tick, tasks.prune, tasks.send_mail):
        task.apply_async(soft_time_limit=1)
    assert [(each["time_limit"], each["soft_time_limit"]) for each in sent] == [(1020, 2040)] * 4
