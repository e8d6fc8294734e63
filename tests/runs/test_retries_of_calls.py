"""A retry, a backoff or a crash sends no call again that a child or an earlier attempt may have made."""

import pytest
from django.db import OperationalError

from automations import Conflict, OutcomeUnknown, PermanentError
from automations.flows import publishing
from automations.runs import clock, control
from automations.runs.control import Retry
from automations.runs.maintenance import timeouts
from automations.runs.unknown import MarkDone, mark_done
from automations.runs.worker import host
from tests.building import flow, node, step
from tests.harness import Flows, Killed, drain, let_leases_run_out, work
from tests.organizations import grant

MAIL, CHARGE = (node(name, "probe.external") for name in ("mail", "charge"))
NEWEST = Retry(mode="newest")


def calling(name="call", **settings):
    return flow(node(name, "core.call_flow", flow="Child", **settings))


@pytest.fixture
def sent(on_call):
    """The nodes that were called. The first charge does `meanwhile` and raises `error`."""

    class Sent(list):
        error, meanwhile = OutcomeUnknown("No answer"), staticmethod(lambda: None)

        def __call__(self, ctx, value):
            ctx.changes = True
            self.append(ctx.node_name)
            if ctx.node_name == "charge" and self.count("charge") == 1:
                self.meanwhile()
                if self.error:
                    raise self.error

    on_call(made := Sent())
    return made


def time_out():
    clock.skip(11)
    timeouts.time_out()


def fail_once(monkeypatch, holder, name):
    real = getattr(holder, name)

    def fails(*arguments):
        monkeypatch.setattr(holder, name, real)
        raise OperationalError("statement timeout")

    monkeypatch.setattr(holder, name, fails)


def test_a_parents_own_backoff_retries_no_child(flows, sent, monkeypatch):
    flows.publish(flow(CHARGE, name="Child"))
    fail_once(monkeypatch, host.RunHost, "hold")
    run = flows.run(calling())
    assert (run["attempt"], run["error_code"], sent) == (2, "outcome-unknown", ["charge"])


@pytest.mark.parametrize(("nodes", "error"), [([CHARGE], OutcomeUnknown("")), ([MAIL, CHARGE], PermanentError("No"))])
def test_a_child_that_has_had_an_effect_is_not_replaced(flows, sent, nodes, error):
    sent.error = error
    flows.publish(flow(*nodes, name="Child"))
    run_id = flows.run(calling(input=1))["id"]
    flows.publish(calling(input=2))
    control.retry(flows.user, run_id, NEWEST)
    drain()
    assert ("Item 0 has been run" in flows.record(run_id)["error"], len(sent)) == (True, len(nodes))


def test_a_call_that_has_started_runs_cannot_be_renamed(flows, sent):
    flows.publish(flow(CHARGE, name="Child"))
    run_id = flows.run(calling(items=[1, 2]))["id"]
    flows.publish(calling("renamed", items=[1, 2]))
    with pytest.raises(Conflict, match='"call" has run'):
        control.retry(flows.user, run_id, NEWEST)


def test_a_parents_retry_does_not_use_an_earlier_owners_rights(acme, sent):
    child = acme.flows.publish(flow(MAIL, CHARGE, name="Child")).flow
    grant(acme.teammate, acme.org, "add_flow", "run_flow", "view_run_data")
    theirs = Flows(acme.teammate, acme.org)
    run_id = theirs.run(calling())["id"]
    grant(acme.teammate, acme.org, "add_flow", "change_flow")
    publishing.take_over(acme.teammate, child)
    control.retry(acme.teammate, run_id, Retry())
    drain()
    assert ("an earlier owner" in theirs.record(run_id)["error"], sent) == (True, ["mail", "charge"])


@pytest.mark.parametrize("is_in_flight", [False, True])
def test_a_child_that_times_out_in_a_call_leaves_its_outcome_unknown(flows, sent, is_in_flight):
    sent.meanwhile = lambda: (time_out(), is_in_flight and work())
    flows.publish(flow(CHARGE, name="Child", timeout_seconds=10))
    assert flows.run(calling())["error_code"] == "outcome-unknown"


def test_once_holds_through_a_passing_error_after_the_crash(flows, sent, monkeypatch):
    sent.error, run_id = Killed(), flows.start(flow(CHARGE | {"once": True}))
    with pytest.raises(Killed):
        work()
    let_leases_run_out()
    fail_once(monkeypatch, host.RunHost, "authorize")
    drain()
    assert (flows.record(run_id)["error_code"], sent) == ("outcome-unknown", ["charge"])


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_call_that_could_not_be_recorded_is_not_forgotten(flows, sent, monkeypatch, is_marked):
    sent.error, sent.meanwhile = None, lambda: (time_out(), fail_once(monkeypatch, host, "commit"))
    run_id = flows.run(flow(CHARGE, MAIL, timeout_seconds=10))["id"]
    let_leases_run_out()
    mark_done(flows.user, run_id, MarkDone()) if is_marked else control.retry(flows.user, run_id, Retry())
    drain()
    [note] = step(flows.record(run_id), "charge")["logs"]
    assert ("Marked as done" if is_marked else "may have been made before") in note
    assert sent == ["charge"] * (1 if is_marked else 2) + ["mail"]
