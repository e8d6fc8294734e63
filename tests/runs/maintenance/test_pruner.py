import automations
from automations import tasks
from automations.models import Approval, Run, Signal, Step
from automations.runs import clock, transitions
from automations.runs.enqueue import enqueue
from automations.runs.maintenance import pruner
from automations.runs.plans import Target
from automations.runs.worker.executor import execute
from tests.building import flow, node
from tests.harness import work

DAY = 24 * 3600


def test_pruning_keeps_what_is_new_failed_keyed_unfinished_or_needed(flows, settings):
    settings.AUTOMATIONS_KEEP_RUNS = 1
    document = flow(
        node("if", "core.switch", value="{{ $json }}", cases=["fail", "ask"]),
        node("no", "core.fail"),
        node("ask", "core.human_in_loop"),
        edges="start>if if:fail>no if:ask>ask",
        name="Child",
    )
    child = flows.publish(document).flow
    plain, failed, waiting = (flows.start(document, payload) for payload in ("ok", "fail", "ask"))
    keyed = enqueue(Target(child.id, child.published_id, flows.user.pk), "ok", "webhook", dedupe_key="k")
    parent = flows.start(flow(node("call", "core.call_flow", flow="Child", items=["ok", "ask"])))
    work()
    newest = flows.run(document, "ok")["id"]
    automations.signal("old")

    def gone_after(seconds):
        before = set(Run.objects.values_list("id", flat=True))
        clock.skip(seconds)
        pruner.prune()
        return before - set(Run.objects.values_list("id", flat=True))

    assert [gone_after(seconds) for seconds in (0, 3601, DAY, 70 * DAY)] == [set(), {plain}, {keyed}, {failed}]
    assert set(Step.objects.values_list("run", flat=True)) >= {waiting, parent, newest}
    assert not Step.objects.filter(run=plain)
    assert (Signal.objects.count(), Approval.objects.count(), Run.objects.filter(parent=parent).count()) == (0, 2, 2)


def test_the_pruning_task_hands_over_until_it_is_done(flows, settings, monkeypatch):
    settings.AUTOMATIONS_KEEP_RUNS, queue = 2, [()]
    monkeypatch.setattr(pruner, "BATCH", 3)
    monkeypatch.setattr("automations.runs.worker.loop.SLICE_SECONDS", 0)
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)
    monkeypatch.setattr(tasks.prune, "apply_async", lambda arguments, countdown: queue.append(arguments))
    for name in "AB" * 9:
        execute(transitions.claim_one(flows.start(flow(name=name))), lambda: False)
    clock.skip(DAY)
    for arguments in queue:
        tasks.prune(*arguments)
    assert (Run.objects.count(), len(queue)) == (4, 7)
