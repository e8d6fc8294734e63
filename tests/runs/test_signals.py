import pytest
from django.db import transaction

import automations
from automations.runs import clock, control, transitions
from automations.runs.maintenance import waker
from automations.runs.worker.executor import execute
from tests.building import flow, node, statuses, step
from tests.harness import Flows, drain, work
from tests.organizations import BASICS, grant


@pytest.fixture
def receiver(acme):
    grant(acme.owner, acme.org, *BASICS, "receive_signal")


WEEK = 7 * 24 * 3600
CHASE = flow(
    node("paid", "core.wait_for_signal", key="invoice {{ $json.id }}", timeout_seconds=WEEK),
    node("thank", got="{{ $json }}"),
    node("give_up"),
    edges="start>paid paid>thank paid:timeout>give_up",
)


def test_a_signal_wakes_every_run_on_its_key_once_and_the_others_time_out(acme, api):
    runs = [acme.flows.start(CHASE, {"id": id}) for id in (7, 7, 8)]
    work()
    assert automations.signal("invoice 7", organization=acme.other) == 0
    assert api(acme.owner, "signals/", {"key": "invoice 7", "organization": str(acme.org.pk)}).status_code == 403
    grant(acme.owner, acme.org, *BASICS, "send_signal")
    sender = acme.flows.run(
        flow(node("tell", "core.send_signal", key="invoice 7", payload={"by": "card"}), name="Paid")
    )
    assert sender["output"] == {"woken": 2}
    assert api(acme.owner, "signals/", {"key": "invoice 7", "organization": str(acme.org.pk)}).json() == {"woken": 0}
    records = [acme.flows.record(run) for run in runs]
    assert [step(run, "thank")["output"] for run in records] == [{"got": {"by": "card"}}] * 2 + [None]
    assert statuses(records[2], "give_up") == ["succeeded"]


@pytest.mark.parametrize(
    ("before_the_run", "hours", "heard"), [(False, 23, True), (False, 25, False), (True, 1, False)]
)
def test_a_signal_is_kept_for_a_run_that_had_started(acme, receiver, before_the_run, hours, heard):
    document = flow(node("nap", "core.delay", seconds=hours * 3600), node("wait", "core.wait_for_signal", key=7))
    if not before_the_run:
        run_id = acme.flows.start(document)
    automations.signal("7", "early", organization=acme.org)
    if before_the_run:
        clock.skip(1)
        run_id = acme.flows.start(document)
    drain()
    assert acme.flows.record(run_id)["output"] == ({"payload": "early"} if heard else None)


def test_each_signal_ends_one_wait_of_a_run_and_a_rollback_ends_none(acme, receiver):
    run_id = acme.flows.start(
        flow(node("each", "core.for_each"), node("wait", "core.wait_for_signal", key="k")), [0] * 3
    )
    work()
    with transaction.atomic():
        automations.signal("k", "undone", organization=acme.org)
        transaction.set_rollback(True)
    assert [automations.signal("k", n, organization=acme.org) for n in (1, 2)] == [1, 0]
    work()
    assert statuses(acme.flows.record(run_id), "wait") == ["succeeded", "succeeded", "waiting"]
    automations.signal("k", 3, organization=acme.org)
    work()
    assert acme.flows.record(run_id)["output"]["results"] == [{"payload": n} for n in (1, 2, 3)]


def test_a_signal_after_the_timeout_is_too_late(acme):
    run_id = acme.flows.start(CHASE, {"id": 1})
    work()
    clock.skip(WEEK + 1)
    assert automations.signal("invoice 1", organization=acme.org) == 0
    drain()
    assert statuses(acme.flows.record(run_id), "give_up") == ["succeeded"]


def test_a_signal_in_time_counts_although_it_is_matched_after_the_timeout(acme):
    run_id = acme.flows.start(CHASE, {"id": 1})
    work()
    automations.signal("invoice 1", organization=acme.org)
    clock.skip(WEEK + 1)
    waker.wake_due()
    execute(transitions.claim_one(run_id), lambda: False)
    assert statuses(acme.flows.record(run_id), "thank") == ["succeeded"]


def test_a_run_that_is_started_after_a_signal_in_the_same_transaction_does_not_hear_it(acme):
    automations.signal("invoice 1", organization=acme.org)
    clock.skip(1)
    run_id = acme.flows.start(CHASE, {"id": 1})
    execute(transitions.claim_one(run_id), lambda: False)  # quicker than the sender's on_commit
    work()
    assert acme.flows.record(run_id)["status"] == "waiting"


@pytest.mark.parametrize("waits_first", [True, False])
@pytest.mark.parametrize("payload", [None, "card 4242"])
@pytest.mark.parametrize("sender", ["own flow", "own request", "other flow", "other request", "code"])
def test_the_payload_of_anothers_signal_takes_a_permission(acme, api, sender, payload, waits_first):
    user = acme.owner if sender.startswith("own") else acme.teammate
    grant(user, acme.org, *BASICS, "send_signal")
    nap = node("nap", "core.delay", seconds=0 if waits_first else 60)
    run_id = acme.flows.start(flow(nap, node("wait", "core.wait_for_signal", key="k")))
    work()
    if sender == "code":
        automations.signal("k", payload, organization=acme.org)
    elif sender.endswith("flow"):
        Flows(user, acme.org).start(flow(node("tell", "core.send_signal", key="k", payload=payload), name="Tell"))
    else:
        api(user, "signals/", {"key": "k", "payload": payload, "organization": str(acme.org.pk)})
    drain()
    if payload and user != acme.owner:
        run = acme.flows.record(run_id)
        assert "owner needs the permission automations.receive_signal in Acme" in run["error"]
        assert payload not in str(run)
        grant(acme.owner, acme.org, *BASICS, "receive_signal")
        control.retry(acme.owner, run_id, control.Retry())
        drain()
    assert acme.flows.record(run_id)["output"] == {"payload": payload}
