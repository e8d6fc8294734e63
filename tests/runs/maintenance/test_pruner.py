from uuid import uuid4

import pytest

import automations
from automations import tasks
from automations.flows import editing, running
from automations.models import Approval, File, Flow, Memory, Receipt, Review, Run, Signal, Step, Version
from automations.models.files import storage
from automations.runs import clock, transitions
from automations.runs.enqueue import enqueue
from automations.runs.maintenance import pruner
from automations.runs.plans import Target
from automations.runs.worker.executor import execute
from tests.building import flow, node
from tests.harness import work
from tests.transactions import open_transaction

DAY = 24 * 3600


def gone_after(seconds):
    before = set(Run.objects.values_list("id", flat=True))
    clock.skip(seconds)
    pruner.prune()
    return before - set(Run.objects.values_list("id", flat=True))


def test_pruning_keeps_what_is_new_failed_keyed_unfinished_or_needed(flows, settings):
    settings.AUTOMATIONS_KEEP_RUNS = settings.AUTOMATIONS_KEEP_MOST_RUNS = 1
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
    work()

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
    clock.skip(8 * DAY)
    for arguments in queue:
        tasks.prune(*arguments)
    assert (Run.objects.count(), len(queue)) == (4, 7)


def test_beyond_the_newest_runs_stay_for_a_week_up_to_a_number(flows, settings):
    settings.AUTOMATIONS_KEEP_RUNS, settings.AUTOMATIONS_KEEP_MOST_RUNS = 1, 3
    runs = [flows.run(flow())["id"] for _ in range(5)]
    gone = [gone_after(seconds) for seconds in (3500, 200, 6.9 * DAY, 0.1 * DAY, 400 * DAY)]
    assert gone == [set(), set(runs[:2]), set(), set(runs[2:4]), set()]


def test_keep_days_limits_all_but_what_a_parent_needs(flows):
    document = flow(
        node("if", "core.switch", value="{{ $json }}", cases=["fail", "ask"]),
        node("no", "core.fail"),
        node("ask", "core.human_in_loop"),
        edges="start>if if:fail>no if:ask>ask",
        name="Child",
        keep_days=2,
    )
    plain, failed, _ = (flows.start(document, payload) for payload in ("ok", "fail", "ask"))
    flows.start(flow(node("call", "core.call_flow", flow="Child", items=["ok", "ask"])))
    flows.start(flow(node("call", "core.call_flow", flow="Child", items=["ok", "fail"])))
    flows.start(flow(name="Only drafted"))
    editing.import_flow(flows.user, flow(name="Only drafted", keep_days=1), flows.organization)
    work()
    assert [gone_after(days * DAY) for days in (1.9, 0.2, 100)] == [set(), {plain, failed}, set()]


def start_tests(flows, published, value=1):
    document = flow(node("set", value=value), name="File")
    return [
        running.start_file(document, {}, user=flows.user, organization=flows.organization),
        running.start_draft(published, {}, user=flows.user, document=document),
    ]


def test_test_versions_and_holders_go_with_their_last_run(flows):
    published = flows.publish(flow()).flow
    flows.publish(flow(node("changed")))
    old, new = (start_tests(flows, published, value) for value in (1, 2))
    left = []
    for gone in ([], old, new):
        Run.objects.filter(pk__in=gone).delete()
        pruner.prune()
        left.append((Version.objects.filter(number=None).count(), Flow.objects.count()))
    assert left == [(4, 2), (2, 2), (0, 1)]
    assert published.versions.count() == 2


@pytest.mark.two_writers
def test_a_test_that_is_starting_keeps_its_version_and_holder(transactional_db, flows):
    published = flows.publish(flow()).flow
    Run.objects.filter(pk__in=start_tests(flows, published)).delete()
    with open_transaction(lambda: start_tests(flows, published)):
        pruner.prune()
    work()
    assert list(Run.objects.values_list("status", flat=True)) == ["succeeded"] * 2


def test_rows_whose_run_is_gone_are_swept(flows, django_capture_on_commit_callbacks):
    document = flow(
        node("file", "file.create", text="text", name="a.txt"),
        node("keep", "state.set", key="k", value=1),
        node("wait", "core.wait_for_signal", key="k"),
        node("ask", "core.human_in_loop"),
    )
    lost, _ = (flows.start(document) for _ in range(2))
    flows.run(flow(node("keep", "state.set", key="k", value=1), name="Done"))
    automations.signal("k")
    work()
    path, models = File.objects.get(run=lost).path, (File, Review, Memory, Receipt)
    for model in models:
        model.objects.filter(run=lost).update(run=uuid4())
    with django_capture_on_commit_callbacks(execute=True):
        pruner.prune()
    assert [model.objects.count() for model in (*models, Approval)] == [1, 1, 2, 1, 1]
    assert not storage().exists(path)
