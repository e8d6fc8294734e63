import ast
from pathlib import Path

import pytest
from django.db import IntegrityError

import automations
from automations.models import Run
from automations.runs import clock, transitions
from tests.building import flow, node
from tests.harness import work


@pytest.mark.parametrize(
    "change",
    [
        lambda: {"status": "paused"},
        lambda: {"status": "succeeded"},
        lambda: {"status": "cancelled"},
        lambda: {"finished_at": clock.now()},
        lambda: {"status": "waiting"},
        lambda: {"waits_for": "signal"},
        lambda: {"status": "running"},
    ],
)
def test_the_database_refuses_a_state_that_does_not_exist(flows, change):
    flows.start(flow())
    with pytest.raises(IntegrityError):
        Run.objects.update(**change())


def test_no_other_module_writes_a_runs_status():
    def writes_status(path):
        calls = (each for each in ast.walk(ast.parse(path.read_text())) if isinstance(each, ast.Call))
        updates = (each for each in calls if getattr(each.func, "attr", "") == "update")
        return any(keyword.arg == "status" for each in updates for keyword in each.keywords)

    root = Path(automations.__file__).parent
    found = {path.relative_to(root).as_posix() for path in root.rglob("*.py") if writes_status(path)}
    of_approvals = {"approvals/asking.py", "approvals/deciding.py", "models/approvals.py"}
    assert found - of_approvals == {"runs/transitions.py"}


def test_each_transition_passes_over_runs_in_other_states(flows):
    flows.run(flow(name="Done"))
    flows.run(flow(node("no", "core.fail"), name="Failed"))
    flows.start(flow(node("nap", "core.delay", seconds=60), name="Delayed"))
    flows.start(flow(node("ask", "core.human_in_loop"), name="Asks"))
    work()
    everything = Run.objects.all()
    assert (transitions.wake_due(everything), transitions.rescue(everything)) == (0, 0)
    assert [transitions.claim_one(run.id) for run in everything] == [[]] * 4
    assert transitions.wake(everything, Run.Wait.SIGNAL) == 0
    assert transitions.wake(everything, Run.Wait.TIME) == 1
    assert transitions.retry(everything) == 1
    assert len(transitions.end(everything, Run.Code.CANCELLED, "No more.")) == 3
    assert sorted(Run.objects.values_list("status", "error_code")) == [("cancelled", "cancelled")] * 3 + [
        ("succeeded", "")
    ]
