"""Senders and waiting runs that commit in each order, on connections of their own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

import automations
from automations.models import Run
from automations.runs import clock, control, signals, transitions
from automations.runs.maintenance import chores, pruner
from automations.runs.worker import executor, host
from automations.testing import Engine
from tests.building import flow, node, statuses
from tests.harness import work
from tests.transactions import elsewhere, open_transaction

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.two_writers]

WAIT = node("wait", "core.wait_for_signal", key="{{ $json }}")
TWICE = flow(WAIT, node("again", "core.wait_for_signal", key="{{ trigger }}"))


@pytest.fixture(autouse=True)
def _give_up_soon(settings):
    settings.AUTOMATIONS_LEASE_SECONDS = 3  # which bounds a blocked statement


def send(payload="paid"):
    return lambda: automations.signal("k", payload)


def status(run_id):
    return Run.objects.get(pk=run_id).status


def test_many_signals_hold_no_lock_and_no_run(flows):
    before = flows.start(flow(WAIT), "7")
    work()
    with open_transaction(lambda: [automations.signal(n, n) for n in range(200)]):
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
            assert cursor.fetchone() == (0,)
        others = [flows.start(flow(WAIT), f"other {n}") for n in range(10)]
        during = flows.start(flow(WAIT), "8")
        work()
        assert {status(run_id) for run_id in [before, during, *others]} == {"waiting"}
    assert [status(run_id) for run_id in (before, during, others[0])] == ["pending", "pending", "waiting"]
    work()
    assert [flows.record(run_id)["output"] for run_id in (before, during)] == [{"payload": 7}, {"payload": 8}]


def test_runs_on_the_same_key_are_cancelled_time_out_and_hear_other_senders(flows):
    cancelled, woken = (flows.start(flow(WAIT), "k") for _ in range(2))
    timed = flows.start(flow(node("wait", "core.wait_for_signal", key="k", timeout_seconds=60), name="Timed"))
    work()
    with open_transaction(send("slow")), Engine(flows.user) as engine:
        control.cancel(flows.user, cancelled)
        engine.skip(seconds=61)
        sender = engine.run_flow(flow(node("tell", "core.send_signal", key="k", payload="quick"), name="Tell"))
        assert (status(cancelled), sender["output"]) == ("cancelled", {"woken": 1})
        assert [flows.record(run_id)["output"] for run_id in (timed, woken)] == [
            {"payload": None},
            {"payload": "quick"},
        ]


def test_a_signal_that_is_rolled_back_wakes_nobody(flows):
    run_id = flows.start(flow(WAIT), "k")
    with open_transaction(send(), rolls_back=True):
        work()
    work()
    assert status(run_id) == "waiting"


@pytest.mark.parametrize("dies", [False, True])
def test_a_signal_commits_between_a_runs_look_and_its_wait(flows, monkeypatch, dies):
    run_id, commit = flows.start(TWICE, "k"), host.RunHost.commit

    def overtaken(self, steps, position, waiting):
        if waiting:
            monkeypatch.undo()
            with open_transaction(send()):
                pass
        commit(self, steps, position, waiting)
        if waiting and dies:
            connection.run_on_commit.clear()

    monkeypatch.setattr(host.RunHost, "commit", overtaken)
    executor.execute(transitions.claim_one(run_id), lambda: False)
    assert status(run_id) == ("waiting" if dies else "pending")
    work()
    run = flows.record(run_id)
    assert (statuses(run, "wait"), statuses(run, "again")) == (["succeeded"], ["waiting"])


def test_the_chore_stands_in_for_a_sender_that_died_after_its_commit(flows):
    with open_transaction(send(), dies=True):
        run_id = flows.start(flow(WAIT), "k")
        work()
    assert status(run_id) == "waiting"
    chores.do_chores(unless_done_within=0)
    assert status(run_id) == "pending"
    work()
    assert flows.record(run_id)["output"] == {"payload": "paid"}


def test_a_locked_run_gets_its_signal_later_and_holds_up_nobody(flows):
    locked, free = (flows.start(flow(WAIT), "k") for _ in range(2))
    work()
    with open_transaction(lambda: Run.objects.select_for_update().get(pk=locked)):
        send()()
        late = flows.start(flow(WAIT), "k")
        work()
        assert [status(run_id) for run_id in (locked, free, late)] == ["waiting", "succeeded", "waiting"]
    work()
    assert [status(run_id) for run_id in (locked, late)] == ["succeeded", "waiting"]


def test_a_signal_is_kept_from_its_commit_however_long_that_took(flows):
    nap = node("nap", "core.delay", seconds=26 * 3600)
    run_id = flows.start(flow(nap, WAIT), "k")
    with Engine(flows.user) as engine:
        engine.work()
        with open_transaction(send()):
            clock.skip(25 * 3600)
        pruner.prune()
        engine.drain()
    assert flows.record(run_id)["output"] == {"payload": "paid"}


def test_racing_senders_and_workers_deliver_each_signal_once_to_each_run(flows):
    loop = flow(node("each", "core.for_each"), node("wait", "core.wait_for_signal", key="k"))
    runs, sent = [flows.start(loop, [0] * 12) for _ in range(3)], threading.Event()

    def sender(first):
        for n in range(first, 12, 3):
            with transaction.atomic():
                signals.signal("k", n)
                sent.wait(0.02 * n % 0.07)

    def worker():
        while not sent.is_set():
            work()

    with ThreadPoolExecutor(5) as pool:
        workers = [pool.submit(elsewhere(worker)) for _ in range(2)]
        try:
            list(pool.map(lambda first: elsewhere(lambda: sender(first))(), range(3)))
        finally:
            sent.set()
        for each in workers:
            each.result()
    work()
    for run_id in runs:
        assert sorted(each["payload"] for each in flows.record(run_id)["output"]["results"]) == list(range(12))
