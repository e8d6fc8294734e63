import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import transaction

import automations
from automations.errors import Invalid, NotFound
from automations.models import AuditEntry, File, Notification, RecordLink, Run
from automations.models.files import storage
from automations.runs import control, transitions
from automations.runs.maintenance import pruner
from automations.runs.sql import claims
from automations.runs.worker.executor import execute
from tests.building import flow, node
from tests.harness import drain, work
from tests.shop.models import Note
from tests.transactions import elsewhere

TEXT = "{{ trigger.record.text }}"
NAP = node("nap", "core.delay", seconds=60)


def holding(text):
    """Those of our tables in which the text is found."""
    models = apps.get_app_config("automations").get_models()
    return {model.__name__ for model in models if model._meta.managed and text in str(list(model.objects.values()))}


@pytest.fixture
def notes(transactional_db):
    return [Note.objects.create(text=text) for text in ("Annabel", "Bartholomew")]


def start(flows, document, *records):
    flows.publish(document)
    return [automations.start(document["name"], record=each, user=flows.user) for each in records]


def test_nothing_is_left_of_a_record_and_all_of_another(notes, flows, on_call):
    def leave_things(ctx, text):
        automations.emit("said", {"text": text})
        return automations.save_file(ctx, text.encode(), f"{text}.txt")

    on_call(leave_things)
    flows.publish(flow(node("out", error="{{ $json.error }}"), NAP, name="Alarm"))
    flows.publish(flow(node("ask", "core.human_in_loop", title="{{ $json }}"), name="Child"))
    flows.publish(flow(node("in", "trigger.event", event="said"), name="Hears"))
    steps = [
        node("things", "probe.external", value=TEXT),
        node("tell", "notification.send", title=TEXT),
        node("signal", "core.send_signal", key="k", payload=TEXT),
        node("call", "core.call_flow", flow="Child", input=TEXT, wait=False),
        node("fail", "core.fail", message=TEXT),
    ]
    start(flows, flow(*steps, failure_flow="Alarm"), *notes)
    work()
    start(flows, flow(name="Pending"), *notes)
    tables = {"Run", "Step", "Review", "Approval", "File", "Notification", "Signal"}
    assert holding("Annabel") == tables
    paths = [file.path for file in File.objects.order_by("name")]

    assert automations.erase(notes[0], user=flows.user) == 5
    assert (holding("Annabel"), holding("Bartholomew")) == (set(), tables)
    assert ([storage().exists(path) for path in paths], Run.objects.count()) == ([False, True], 5)
    entry = AuditEntry.objects.get(action="record.erased")
    assert (entry.user, entry.target, json.loads(entry.details)) == ("owner", f"shop.note:{notes[0].pk}", {"runs": 5})
    assert (automations.erase(notes[0]), Note.objects.count()) == (0, 2)


def test_it_is_part_of_the_transaction_and_works_when_the_row_is_gone(notes, flows):
    start(flows, flow(), notes[0])
    with transaction.atomic():
        assert automations.erase(notes[0]) == 1
        transaction.set_rollback(True)
    id = notes[0].pk
    notes[0].delete()
    with pytest.raises(Invalid, match="model and the id"):
        automations.erase(notes[0])
    with pytest.raises(NotFound, match="Did you mean"):
        automations.erase("shop.notes", id)
    assert (automations.erase(Note, id), RecordLink.objects.count()) == (1, 0)


def test_writes_that_have_yet_to_start_runs_start_none(notes, flows):
    flows.publish(flow(node("in", "trigger.record", model="shop.note")))
    with transaction.atomic():
        Note.objects.all().delete()
        automations.erase(Note, notes[0].pk)
    drain()
    assert (Run.objects.count(), holding("Annabel"), "Step" in holding("Bartholomew")) == (1, set(), True)


def test_a_caller_that_waits_for_the_data_goes_too_and_its_owner_is_told(notes, flows, on_call):
    on_call(lambda ctx, value: ctx.note_record("shop.note", notes[0].pk) or notes[0].text)
    flows.publish(flow(node("read", "probe.database"), name="Child"))
    flows.start(flow(node("call", "core.call_flow", flow="Child"), NAP))
    work()
    assert (automations.erase(notes[0]), holding("Annabel")) == (2, set())
    assert Notification.objects.get().title == 'A run of "Test" was stopped and deleted'


def test_a_run_over_many_goes_but_not_those_that_it_started_for_the_others(notes, flows):
    flows.publish(flow(NAP, name="Each"))
    flows.publish(flow(NAP, name="Digest"))
    each = node("each", "core.call_flow", flow="Each", items="{{ $json }}", wait=False)
    digest = node("digest", "core.call_flow", flow="Digest", input="{{ steps.list }}", wait=False)
    flows.start(flow(node("list", "record.find", model="shop.note"), each, digest))
    work()
    assert (automations.erase(notes[0]), holding("Annabel")) == (3, set())
    assert (Run.objects.get().status, holding("Bartholomew")) == ("waiting", {"Step"})
    pruner.prune()
    assert (automations.erase(notes[1]), holding("Bartholomew")) == (1, set())


def test_a_change_that_a_run_made_to_another_record_stays(notes, flows, on_call):
    flows.publish(flow(node("in", "trigger.record", model="shop.note"), name="Listens"))
    on_call(lambda ctx, value: Note.objects.create(text="Other").pk)
    start(flows, flow(node("write", "probe.database")), notes[0])
    drain()
    assert (automations.erase(notes[0]), Run.objects.get().flow.name) == (1, "Listens")


def test_runs_that_started_one_another_over_go_together(notes, flows, on_call):
    on_call(lambda ctx, value: 1 / 0)
    first = flows.run(flow(node("create", "probe.database")), "Annabel")["id"]
    on_call(lambda ctx, value: ctx.note_record("shop.note", notes[0].pk))
    control.retry(flows.user, first, control.Retry(mode="restart"))
    drain()
    assert (automations.erase(notes[0]), holding("Annabel")) == (2, set())


def test_what_outlives_a_pruned_run_is_still_found(notes, flows):
    flows.publish(flow(node("wait", "core.wait_for_signal", key="never"), name="Last"))
    tell = node("tell", "notification.send", title="{{ $json }}")
    flows.publish(
        flow(tell, node("call", "core.call_flow", flow="Last", input="{{ $json }}", wait=False), name="Middle")
    )
    start(flows, flow(node("call", "core.call_flow", flow="Middle", input=TEXT, wait=False)), *notes)
    start(flows, flow(name="Alone"), *notes)
    work()
    Run.objects.filter(status="succeeded").delete()
    pruner.prune()
    assert (RecordLink.objects.count(), holding("Annabel")) == (2, {"Step", "Notification"})
    assert (automations.erase(notes[0]), holding("Annabel")) == (1, set())
    assert holding("Bartholomew") == {"Step", "Notification"}


def test_the_next_in_line_gets_the_place(notes, flows):
    _, second = start(flows, flow(NAP, concurrency={"limit": 1}), *notes)
    work()
    automations.erase(notes[0])
    drain()
    assert flows.record(second)["status"] == "succeeded"


@pytest.mark.parametrize("effect", ["database", "external"])
def test_a_node_can_erase_the_record_of_its_own_run(notes, flows, on_call, effect):
    start(flows, flow(name="Earlier"), notes[0])
    drain()
    on_call(lambda ctx, id: automations.erase(Note, id))
    start(flows, flow(node("forget", f"probe.{effect}", value="{{ trigger.id }}"), node("after")), notes[0])
    drain()
    assert (Run.objects.count(), RecordLink.objects.count(), holding("Annabel")) == (0, 0, set())


def test_a_node_in_flight_stores_nothing_and_the_rest_of_its_batch_goes_on(notes, flows, on_call):
    began, erased = threading.Event(), threading.Event()

    def slow(ctx, text):
        began.set()
        assert erased.wait(30)
        return automations.save_file(ctx, b"", text)

    on_call(slow)
    _, second = start(flows, flow(node("slow", "probe.external", value=TEXT)), *notes)
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(elsewhere(work))
        assert began.wait(30)
        assert automations.erase(notes[0]) == 1
        erased.set()
        worker.result()
    assert (holding("Annabel"), flows.record(second)["status"]) == (set(), "succeeded")


def test_a_claimed_run_that_is_erased_holds_up_no_other(notes, flows):
    Note.objects.update(text="x" * 20_000)  # so that the worker reads each payload when it gets there
    _, second = start(flows, flow(node("a")), *notes)
    claimed = transitions.claim(claims.peek(), 2)
    automations.erase(notes[0])
    execute(claimed, lambda: False)
    assert (len(claimed), flows.record(second)["status"]) == (2, "succeeded")


def test_only_a_superuser_erases_from_the_command_line(notes, flows, django_user_model, capsys):
    start(flows, flow(), notes[0])
    django_user_model.objects.create_user("guest")
    command = ("automations", "runs", "erase", f"shop.note:{notes[0].pk}", "--json")
    with pytest.raises(SystemExit, match="4"):
        call_command(*command, "--as", "guest")
    call_command(*command)
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["count"] == 1


def test_the_audit_log_gets_no_id_that_is_data(flows, on_call):
    on_call(lambda ctx, value: ctx.note_record("crm.person", value))
    flows.run(flow(node("a", "probe.database", value="{{ $json }}")), "ann@example.com")
    assert (automations.erase("crm.person", "ann@example.com"), holding("ann@example.com")) == (1, set())
    assert AuditEntry.objects.get(action="record.erased").target == "crm.person"
