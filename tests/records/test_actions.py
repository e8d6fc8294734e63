"""Methods, functions and Celery tasks as nodes."""

import functools
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count
from socket import socket
from typing import Annotated, Any, Literal

import pytest
from celery import Task, shared_task
from django.contrib.auth import get_user_model
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.utils import timezone
from pydantic import BaseModel, Field

import automations
from automations import values
from automations.errors import Denied
from automations.graph import catalog
from automations.graph.issues import InvalidFlow
from automations.models import Run
from automations.runs import clock, control
from tests.building import flow, node, statuses
from tests.engine.test_calls import crash
from tests.harness import Killed, drain, work
from tests.shop.models import Customer, Line, Product, Sale, bank, faults

ANYONE = "automations.add_flow"


def offer(function, **options):
    automations.action(function, **{"name": "shop.it", "permission": ANYONE, **options})


def form(name):
    return [
        (each["name"], each["type"], each["default"]) for each in catalog.fields(catalog.describe(name)["settings"])
    ]


def refunding(sale):
    return flow(node("a", "shop.sale.refund", id=sale.pk, amount=1))


def test_a_method_is_a_node_with_a_form_from_its_signature(store):
    described = catalog.describe("shop.sale.add_line")
    facts = [described[key] for key in ("description", "effect", "permission")]
    assert facts == ["Put a product on the sale.", "database", "shop.change_sale"]
    assert form("shop.sale.refund") == [
        ("id", "integer or text", "required"),
        ("amount", "number or text", "required"),
        ("reason", "text", '""'),
    ]
    sale = store.sell()
    added = store.act("shop.sale.add_line", id=sale.pk, product=str(store.mug.pk), quantity="3")
    assert added["result"] == {"id": Line.objects.get(quantity=3).pk, "sale": sale.pk, "product": "mug", "quantity": 3}
    refunded = store.act("shop.sale.refund", id=sale.pk, amount=0.1, reason=404)
    assert bank == [(sale.pk, Decimal("0.1"), "404", True)]
    assert refunded["result"] == {"refunded": "0.1", "to": {"id": sale.customer_id, "name": "Ada"}}
    assert (refunded["id"], refunded["record"]["status"]) == (sale.pk, "shut")


def test_a_method_needs_the_change_permission_and_a_changeable_row(store, request):
    sale = store.sell()
    for each in (store.sell(status="shut"), store.sell(org=store.other)):
        assert "There is no shop.sale" in store.act("shop.sale.refund", id=each.pk, amount=1)
    store.revoke("change_sale")
    with pytest.raises(Denied, match=r"shop\.change_sale"):
        store.flows.publish(refunding(sale))
    request.getfixturevalue("unchecked")
    assert ("shop.change_sale" in store.flows.run(refunding(sale))["error"], bank) == (True, [])


def test_a_model_as_an_argument_is_within_the_owners_reach(store, request):
    sale, far = store.sell(), Product.objects.create(org=store.other, sku="far")
    assert "There is no shop.product" in store.act("shop.sale.add_line", id=sale.pk, product=far.pk)
    assert "expected a number" in store.act("shop.sale.add_line", id=sale.pk, product="tea")
    store.revoke("view_product")
    with pytest.raises(Denied, match=r"shop\.view_product"):
        store.act("shop.sale.add_line", id=sale.pk, product=store.tea.pk)
    request.getfixturevalue("unchecked")
    assert "shop.view_product" in store.act("shop.sale.add_line", id=sale.pk, product=store.tea.pk)
    assert Line.objects.count() == 2


def test_a_database_method_that_refuses_is_rolled_back_and_not_retried(store):
    run = store.flows.run(flow(node("a", "shop.sale.add_line", id=store.sell().pk, product=store.tea.pk, quantity=100)))
    assert (run["error"], statuses(run, "a"), Line.objects.count()) == ("a: That is more than we have.", ["failed"], 2)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (TimeoutError(), "outcome-unknown"),
        (Sale.DoesNotExist(), "outcome-unknown"),
        (PermissionDenied("No."), "failed"),
    ],
)
def test_an_external_method_that_raises_is_not_called_again(store, fault, code):
    faults.append(fault)
    assert (store.flows.run(refunding(store.sell()))["error_code"] == "outcome-unknown") == (code == "outcome-unknown")
    assert (len(bank), Sale.objects.get().status) == (1, "shut")


def test_after_a_crash_only_a_person_calls_it_again(store):
    faults.append(Killed)
    run_id = store.flows.start(refunding(store.sell()))
    crash()
    Sale.objects.update(status="open")
    drain()
    assert (store.flows.record(run_id)["error_code"], len(bank)) == ("outcome-unknown", 1)
    control.retry(store.owner, run_id, control.Retry())
    drain()
    assert (store.flows.record(run_id)["status"], len(bank)) == ("succeeded", 2)


@pytest.mark.parametrize(("options", "calls"), [({}, 1), ({"repeatable": True}, 2), ({"effect": "database"}, 2)])
def test_a_function_is_tried_again_only_if_that_is_safe(store, options, calls):
    made = count(1)

    def flaky():
        if next(made) == 1:
            raise TimeoutError

    offer(flaky, **options)
    assert len(statuses(store.flows.run(flow(node("a", "shop.it"))), "a")) == next(made) - 1 == calls


class Box(BaseModel):
    width: int


def test_a_function_gets_the_types_that_it_asks_for(store):
    got = {}

    def ship(
        ctx: automations.Context,
        sales: list[Sale],
        agent: get_user_model(),
        at: datetime,
        box: Box,
        json: Annotated[int, Field(gt=0, description="Odd, but a name.")],
        *,
        on: "date | None" = None,
        customer: Customer | None = None,
        speed: Literal["slow", "fast"] = "slow",
        text: str = "{{ name }}",
        **more: Any,
    ):
        got.update(locals())

    offer(ship)
    first, second = store.sell(), store.sell()
    given = {
        "sales": [second.pk, first.pk],
        "agent": "teammate",
        "at": "2030-01-02T03:00",
        "box": {"width": 2},
        "json": 1,
    }
    assert store.act("shop.it", **given, on="2030-01-02") == {"result": None}
    assert (got["sales"], got["agent"], got["ctx"].owner) == ([second, first], store.teammate, store.owner)
    at = got["at"] if got["at"].tzinfo else timezone.make_aware(got["at"])
    assert (at, got["on"], got["box"]) == (datetime(2030, 1, 2, 3, tzinfo=UTC), date(2030, 1, 2), Box(width=2))
    assert (got["customer"], got["speed"], got["text"], got["more"]) == (None, "slow", "{{ name }}", {})
    assert "has no member" in store.act("shop.it", **given | {"agent": "outsider"})
    properties = catalog.describe("shop.it")["settings"]["properties"]
    assert (properties["json"]["description"], properties["agent"]["x-picker"]) == ("Odd, but a name.", "user")
    for wrong, message in [
        ({"json": 0}, "json: Input should be greater"),
        ({"json": True}, "number"),
        ({"sped": 1}, '"speed"'),
    ]:
        with pytest.raises(InvalidFlow, match=message):
            store.act("shop.it", **given | wrong)


def test_without_a_permission_it_is_only_for_superusers(store, request):
    @automations.action(name="shop.it")
    def wipe() -> str:
        return "wiped"

    assert wipe() == "wiped"
    with pytest.raises(Denied, match="only a superuser's flows"):
        store.act("shop.it")
    request.getfixturevalue("unchecked")
    assert "only a superuser's flows" in store.act("shop.it")
    get_user_model().objects.filter(pk=store.owner.pk).update(is_superuser=True)
    assert store.act("shop.it") == {"result": "wiped"}


@dataclass
class Report:
    by: Any
    rows: Any


def test_a_result_shows_only_what_the_owner_could_read(store):
    class Wrapped(BaseModel):
        report: Any

    def report():
        return Wrapped(report=Report(store.owner, Customer.objects.order_by("pk")))

    offer(report, effect="pure")
    ada, far = store.sell().customer, Customer.objects.create(org=store.other, name="Far")
    rows = [{"id": ada.pk, "name": "Ada"}, {"id": far.pk}]
    by = {"id": values.copy(store.owner.pk)}
    assert store.act("shop.it")["result"] == {"report": {"by": by, "rows": rows}}


@pytest.mark.parametrize(("make", "message"), [(count, "more than 100,000 elements"), (lambda: b"\xff", "holds bytes")])
def test_a_result_that_cannot_be_stored_does_not_pass_for_a_refusal(store, make, message):
    offer(lambda: make())
    run = store.flows.run(flow(node("a", "shop.it")))
    assert (run["error_code"], message in run["error"]) == ("outcome-unknown", True)


def test_a_celery_task_runs_in_the_step(store):
    tries = count(1)

    @shared_task(bind=True, autoretry_for=[OSError], name="tests.double")
    def double(self, number, times: int = 2):
        """Multiply."""
        if next(tries) == 1:
            raise self.retry()
        return number * times

    offer(double)
    assert form("shop.it") == [("number", "any", "required"), ("times", "integer", "2")]
    assert catalog.describe("shop.it")["description"] == "Multiply."
    run = store.flows.run(flow(node("a", "shop.it", number=21)))
    assert (statuses(run, "a"), run["output"], double.apply([1]).get()) == (["failed", "succeeded"], {"result": 42}, 2)


class Wrapped(Task):
    def __call__(self, **arguments):
        return super().__call__(**arguments)


@pytest.mark.parametrize("base", [Task, Wrapped])
@pytest.mark.parametrize("how", ["countdown", "eta", "returned", "autoretry"])
def test_any_retry_of_a_task_is_a_retry_of_the_step(store, how, base):
    tries, auto = count(1), {"autoretry_for": [KeyError], "default_retry_delay": 900}

    @shared_task(bind=True, base=base, name=f"tests.{how}.{base.__name__}", **auto)
    def remind(self):
        if next(tries) > 1:
            return "sent"
        if how == "autoretry":
            raise KeyError("down")
        when = {"eta": clock.after(900)} if how == "eta" else {"countdown": 900}
        return self.retry(exc=OSError("down"), throw=how != "returned", **when)

    offer(remind)
    run_id = store.flows.start(flow(node("a", "shop.it")))
    work()
    assert Run.objects.get().due_at > clock.after(800)
    drain()
    run = store.flows.record(run_id)
    assert (statuses(run, "a"), run["output"]) == (["failed", "succeeded"], {"result": "sent"})
    assert ("down" in run["steps"][1]["error"], remind.request.called_directly) == (True, True)


def test_offering_a_task_leaves_the_projects_celery_app_as_it_was():
    script = """
import celery, django
django.setup()
import automations
from automations.graph.registry import NODE_TYPES
app = celery.Celery()
def shared(n: int): ...
def own(n: int): ...
shared.__module__ = own.__module__ = "tests.shop.tasks"
automations.action(celery.shared_task(shared))
automations.action(app.task(own))
print(app.finalized, celery.current_app._get_current_object() is app, *list(NODE_TYPES)[-2:])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "False True shop.shared shop.own\n", done.stderr


def untyped(order): ...
def unknown(order: "Nowhere"): ...  # noqa: F821
def formless(line: socket): ...
def nested(sales: dict[str, Sale]): ...
def positional(n: int, /): ...
def unwrapped(*arguments, **options): ...
def fine(): ...
async def waits(): ...


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (untyped, {}, 'Cannot offer untyped: its parameter "order" has no annotation.'),
        (unknown, {}, 'the annotation of "order" cannot be read at run time. NameError'),
        (formless, {}, 'no form can give its parameter "line" a socket.socket'),
        (nested, {}, 'no form can give its parameter "sales"'),
        (positional, {}, "cannot be passed by name"),
        (unwrapped, {}, "functools.wraps"),
        (waits, {}, "it is async"),
        (functools.wraps(waits)(lambda: None), {}, "it is async"),
        ("shop.name", {}, "write action(name="),
        (fine, {"name": None}, "give it a name"),
        (fine, {"name": "record.get"}, "already a node type"),
        (fine, {"effect": "db"}, "effect is one of"),
        (fine, {"permission": "change_sale"}, "app_label.codename"),
    ],
)
def test_a_bad_signature_is_refused_at_start_up(function, options, message):
    with pytest.raises(ImproperlyConfigured) as caught:
        offer(function, **options)
    assert message in str(caught.value)
