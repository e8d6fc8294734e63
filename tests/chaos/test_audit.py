"""Each of the fault harness's checks, on a ledger that breaches it."""

from types import SimpleNamespace
from uuid import uuid4

import pytest

from chaos import audit, flows, soak
from chaos.faults import Fault
from chaos.ledger import FLAKY, LOST, ONCE, Visit

SEED = 1
N = next(n for n in range(1, 999) if flows.kind_of(SEED, n).file["name"] == "retry")
RUN = str(uuid4())
RIGHT = (RUN, "webhook", "succeeded", f'{{"value": "flaky of {N}"}}', "null")


def rig(*answers, visits=()):
    rows = iter(answers)
    return SimpleNamespace(ledger=SimpleNamespace(acknowledged={N: RUN}, visits=visits), query=lambda sql: next(rows))


def call(at, worker="a", key="k"):
    return Visit("external", key, N, FLAKY, worker, arrived=at, answered=at + 1)


@pytest.mark.parametrize(
    ("rows", "breaches"),
    [
        ([RIGHT], 0),
        ([], 1),
        ([(*RIGHT[:3], '{"value": 1}', "null")], 1),
        ([RIGHT, (uuid4(), *RIGHT[1:])], 1),
        ([RIGHT, (uuid4(), "call", "waiting", "null", "null")], 1),
    ],
)
def test_runs(rows, breaches):
    assert len(list(audit.runs(rig(rows), SEED))) == breaches


@pytest.mark.parametrize(("times", "breaches"), [(0, 1), (1, 0), (2, 1)])
def test_database_steps(times, breaches):
    assert len(list(audit.database_steps(rig([(N, "a")] * times), SEED))) == breaches


@pytest.mark.parametrize(
    ("visits", "breaches"),
    [
        ([call(10), call(20, "b")], 0),
        ([], 1),
        ([call(1), call(20, "b")], 1),
        ([call(10, "b"), call(20, "b")], 1),
        ([call(10), call(20, "b"), call(30, "b")], 1),
        ([call(10), call(20, "b", key="another")], 1),
    ],
)
def test_external_steps(visits, breaches):
    kill = Fault("kill", excuses=["a"], began=10.5, ended=10.6)
    assert len(list(audit.external_steps(rig(visits=visits), SEED, [kill]))) == breaches


@pytest.mark.parametrize(("step", "first", "breaches"), [(ONCE, 10, 1), (LOST, 10, 0), (LOST, 1, 1)])
def test_only_a_fault_excuses_repeating_a_lost_call_and_nothing_a_once_call(step, first, breaches):
    n = next(n for n in range(1, 999) if flows.kind_of(SEED, n).doubtful == step)
    visits = [Visit("external", "k", n, step, "a", arrived=at, answered=at + 1) for at in (first, 20)]
    seen = SimpleNamespace(ledger=SimpleNamespace(acknowledged={n: RUN}, visits=visits))
    kill = Fault("kill", excuses=["a"], began=10.5, ended=10.6)
    assert len(list(audit.external_steps(seen, SEED, [kill]))) == breaches


@pytest.mark.parametrize(("instants", "runs", "breaches"), [("ab", 2, 0), ("aa", 2, 2), ("a", 2, 1), ("", 0, 1)])
def test_the_schedule(instants, runs, breaches):
    assert len(list(audit.schedule(rig([(each,) for each in instants], [(runs,)])))) == breaches


def test_the_concurrency_limit():
    first, second, third = ((index * flows.LANES, "enter") for index in (1, 2, 3))
    assert not list(audit.concurrency(rig([first, second, (first[0], "leave"), third])))
    assert list(audit.concurrency(rig([first, second, third])))


def test_a_fault_that_hit_nothing():
    breaches = audit.coverage(["kill", "skew"], [Fault("kill", hits=1), Fault("skew")])
    assert list(breaches) == ['The fault "skew" never hit anything in flight.']


def test_the_soak_allows_growth_only_in_the_warm_up():
    samples = [{("flat", "MB"): flat, ("leaky", "MB"): leaky} for flat, leaky in [(50, 90), (100, 100), (101, 110)]]
    assert soak.growing(samples) == ["leaky grew from 100 to 110 MB."]


@pytest.mark.parametrize(
    ("heard", "breaches"),
    [(["0 to 1", "1 to 2"], 0), (["0 to 1"], 1), (["0 to 1", "1 to 2", "1 to 2"], 1), (["0 to 2"], 3)],
)
def test_heard_writes(heard, breaches):
    assert len(list(audit.heard_writes(rig([(f"7: {each}",) for each in heard], [(7, 2)])))) == breaches
