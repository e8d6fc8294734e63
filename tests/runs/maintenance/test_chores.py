from automations.hooks import hooks
from automations.runs import clock
from automations.runs.maintenance.chores import do_chores
from tests.building import flow, node
from tests.harness import work


def test_a_chore_that_raises_stops_no_other(flows, monkeypatch, caplog):
    def broken():
        raise KeyError("x")

    monkeypatch.setattr(hooks, "chores", (broken, *hooks.chores))
    run_id = flows.start(flow(node("nap", "core.delay", seconds=60)))
    work()
    clock.skip(61)
    assert do_chores(unless_done_within=0) == 1
    assert flows.record(run_id)["status"] == "pending"
    assert "The chore broken failed" in caplog.text
