"""Erasing among related records, and among the runs that one run has called for many."""

import pytest

import automations
from automations.errors import Invalid
from automations.models import AuditEntry, Notification, Run
from automations.records.sources import SOURCES
from automations.runs.maintenance import pruner
from tests.building import flow, node
from tests.harness import drain, work
from tests.runs.test_erasing import NAP, holding
from tests.shop.models import Address, Customer, Line, Sale

pytestmark = pytest.mark.django_db(transaction=True)

NAMES = ("Annabel", "Bartholomew", "Cordelia")
CUSTOMERS = node("find", "record.find", model="shop.customer")
SALES = node("find", "record.find", model="shop.sale", include=["customer"])


@pytest.fixture
def people(store):
    """Each has a sale with the id of the next one."""
    made = [Customer.objects.create(id=id, org=store.org, name=name) for id, name in enumerate(NAMES, 1)]
    for each in made:
        Sale.objects.create(id=each.id % 3 + 1, org=store.org, customer=each)
    store.flows.publish(flow(NAP, name="Each"))
    return made


def call(**settings):
    return node("call", "core.call_flow", flow="Each", wait=False, **settings)


def looping(find, input):
    return flow(find, node("loop", "core.for_each"), call(input=input), edges="start>find>loop loop:each>call")


def run(store, document):
    run_id = store.flows.start(document)
    work()
    assert (store.flows.record(run_id)["status"], Run.objects.count()) == ("succeeded", 4)


def left():
    return [name for name in NAMES if holding(name)]


def told():
    return [each.sender for each in Notification.objects.all()]


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize(
    "document",
    [
        flow(SALES, call(items="{{ $json }}")),
        looping(SALES, {"id": "{{ $json.id }}", "to": "{{ $json.customer.name }}"}),
        looping(CUSTOMERS, {"to": "Dear {{ $json.name }}", "run": "{{ $execution.id }}"}),
        looping(CUSTOMERS, ["{{ steps.loop.item.name }}", '{{ $node["loop"].json.id }}']),
    ],
)
def test_only_the_run_that_was_given_the_record_goes(store, people, document, is_pruned):
    run(store, document)
    if is_pruned:
        Run.objects.filter(status="succeeded").delete()
        pruner.prune()
    automations.erase(people[0])
    assert (left(), Run.objects.count()) == (["Bartholomew", "Cordelia"], 2)
    assert (automations.erase(people[1]), left(), Run.objects.get().status) == (1, ["Cordelia"], "waiting")


def test_no_owner_is_told_of_a_run_for_that_record_alone(store, people):
    run(store, looping(CUSTOMERS, "{{ $json.name }}"))
    assert (automations.erase(people[0]), told()) == (2, [])


@pytest.mark.parametrize(
    "input",
    [
        {"id": "{{ $json.id }}", "first": "{{ steps.find.records[0].name }}"},
        {"id": "{{ $json.id }}", "all": "{{ json steps.find.records }}"},
    ],
)
def test_runs_for_others_go_if_they_may_hold_the_record_and_the_owner_is_told(store, people, input):
    run(store, looping(CUSTOMERS, input))
    assert (automations.erase(people[0]), left(), told()) == (4, [], ["Each"])


def test_the_owner_is_told_of_a_run_that_had_only_got_as_far_as_this_record(store, people):
    get = node("get", "record.get", model="shop.customer", id=people[0].pk)
    store.flows.start(flow(node("find", "record.find", model="shop.sale"), get, NAP))
    work()
    assert (automations.erase(people[0]), told()) == (1, ["Test"])


def test_a_record_that_includes_this_one_goes(store, people):
    Sale.objects.filter(customer=people[1]).update(customer=people[0])
    run(store, flow(SALES, call(items="{{ $json }}")))
    assert (automations.erase(people[0]), left()) == (3, ["Cordelia"])


@pytest.mark.parametrize("fields", [["name"], ["id", "name", "neighbour"]])
def test_without_a_key_or_with_a_computed_row_nothing_is_sure(store, people, monkeypatch, fields):
    monkeypatch.setattr(Customer, "neighbour", property(lambda _: people[0]), raising=False)
    del SOURCES["shop.customer"]
    automations.expose(Customer, fields=fields, organization="org")
    run(store, flow(CUSTOMERS, call(items="{{ $json }}")))
    assert (automations.erase(people[0]), left(), told()) == (4, [], ["Each"])


def test_a_waiting_caller_goes_and_its_other_children_finish(store, people):
    store.flows.start(flow(CUSTOMERS, node("call", "core.call_flow", flow="Each", items="{{ $json }}")))
    work()
    assert (automations.erase(people[0]), told()) == (2, ["Test"])
    drain()
    assert list(Run.objects.values_list("status", flat=True)) == ["succeeded"] * 2


def test_deleting_erases_what_the_deletion_cascades_to(store, people):
    for model in ("address", "line", "sale"):
        store.flows.publish(flow(node("in", "trigger.record", model=f"shop.{model}"), name=model))
    for each in people:
        Address.objects.create(org=store.org, customer=each, city=f"{each.name}ville")
    Line.objects.create(sale=people[0].sales.get(), product=store.tea, quantity=1, price=1)
    drain()
    assert automations.erase(people[0], delete=True) == 2
    drain()
    assert (left(), Run.objects.count(), Customer.objects.count()) == (["Bartholomew", "Cordelia"], 2, 2)
    assert AuditEntry.objects.get(action="record.erased").target == "shop.customer:1"
    with pytest.raises(Invalid, match="the instance alone"):
        automations.erase(Customer, 2, delete=True)
