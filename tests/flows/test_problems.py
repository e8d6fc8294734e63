"""A flow that cannot work says so, and is not published."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import automations
from automations.access import members, secrets
from automations.errors import Error
from automations.flows import editing, finding, problems, publishing, subscriptions
from automations.graph.registry import NODE_TYPES
from automations.models import Flow, Run, Secret
from automations.records.sources import SOURCES
from automations.runs import clock, control, plans
from automations.triggers.timers import fire_timers
from tests.building import flow, node
from tests.harness import Flows, hear, work
from tests.organizations import BASICS, grant, leave
from tests.shop.models import Order

RIGHTS = (*BASICS, "change_secret", "add_subscription")
ON_ORDER = node("in", "trigger.record", model="shop.order")
ON_PAID = node("in", "trigger.event", event="order.paid")
BEARER = {"type": "bearer", "secret": "KEY"}


def found(name="Test"):
    return finding.summary(Flow.objects.get(name=name))["problems"]


def restart():
    plans.forget()
    problems.forget()


@pytest.fixture
def ready(acme):
    grant(acme.owner, acme.org, *RIGHTS)
    secrets.set_secret(acme.owner, acme.org, "KEY", "value", hosts=["api.example.com"], signing=True)
    acme.flows.publish(flow(name="Child"))
    return acme


def revoke(codename):
    return lambda acme, _: grant(acme.owner, acme.org, *set(RIGHTS) - {codename})


def change_secret(**fields):
    return lambda *_: Secret.objects.update(**fields)


def change_child(**fields):
    return lambda *_: Flow.objects.filter(name="Child").update(**fields)


def delete_secret(*_):
    Secret.objects.all().delete()


def drop_status(_, patch):
    patch.setattr(SOURCES["shop.order"], "fields", ("id", "code", "total"))
    restart()


def drop_model(_, patch):
    patch.delitem(SOURCES, "shop.order")
    restart()


def drop_type(_, patch):
    patch.delitem(NODE_TYPES, "probe.pure")
    restart()


def hand_child_over(acme, _):
    Flow.objects.filter(name="Child").update(owner=acme.teammate)
    grant(acme.owner, acme.org, *RIGHTS, "view_flow")


def request(url="https://api.example.com/v1", **settings):
    return flow(node("a", "http.request", url=url, **settings))


def when(text):
    return flow(node("in", "trigger.record", model="shop.order", when=text))


CALLING = flow(node("a", "core.call_flow", flow="Child"))
CASES = {
    "right to the model": (flow(ON_ORDER), revoke("view_order"), '"in": owner lacks the permission shop.view_order'),
    "right to the event": (flow(ON_PAID), revoke("view_order"), "lacks the permission shop.view_order"),
    "node's permission": (flow(node("a", "probe.add_group", name="x")), revoke("add_group"), "auth.add_group"),
    "right to write": (flow(node("a", "record.delete", model="shop.order", id=1)), revoke("delete_order"), "delete_"),
    "node type": (flow(node("a", "probe.pure")), drop_type, 'no node type "probe.pure"'),
    "trigger's model": (flow(ON_ORDER), drop_model, 'No model "shop.order" is exposed'),
    "node's model": (flow(node("a", "record.get", model="shop.order", id=1)), drop_model, 'No model "shop.order"'),
    "field in when": (when('{{ eq $json.status "paid" }}'), drop_status, 'no exposed field "status"'),
    "previous in when": (when("{{ trigger.previous.status }}"), drop_status, 'no exposed field "status"'),
    "field in order": (flow(node("a", "record.find", model="shop.order", order=["-status"])), drop_status, '"status"'),
    "secret in auth": (request(auth=BEARER), delete_secret, '"a": There is no secret called "KEY".'),
    "secret in a header": (request(headers={"x": "a {{ secrets.KEY }}"}), delete_secret, 'no secret called "KEY"'),
    "trigger's secret": (flow(node("in", "trigger.http", path="a", secret="KEY")), delete_secret, "no secret"),
    "secret's roles": (request(auth=BEARER), change_secret(roles='["finance"]'), "limited to roles"),
    "secret's key": (request(auth=BEARER), change_secret(ciphertext="lost"), "No key decrypts"),
    "secret's hosts": (request(auth=BEARER), change_secret(hosts="[]"), "may not go to https://api.example.com."),
    "hosts, with a path from data": (
        request("https://api.example.com/{{ $json.id }}", auth=BEARER),
        change_secret(hosts='["other.example.com"]'),
        "may not go to",
    ),
    "signing": (flow(node("a", "crypto.hmac", secret="KEY")), change_secret(signing=False), "not marked"),
    "callee archived": (CALLING, change_child(archived=True), '"Child" has been archived'),
    "callee unpublished": (CALLING, change_child(published=None), '"Child" has not been published'),
    "callee not runnable": (CALLING, hand_child_over, "automations.run_flow"),
    "failure flow": (flow(failure_flow="Child"), change_child(archived=True), "failure_flow: "),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_shown_and_publishing_refuses_it(ready, monkeypatch, case):
    document, spoil, words = CASES[case]
    ready.flows.publish(document)
    assert found() == []
    spoil(ready, monkeypatch)
    [sentence] = found()
    assert words in sentence
    with pytest.raises(Error) as refusal:
        ready.flows.publish(document | {"description": "Changed"})
    assert sentence in str(refusal.value)
    assert Flow.objects.get(name="Test").published.number == 1


@pytest.mark.parametrize(
    "url", ["example.com/a", "a.com/{{ $json }}", "https://", "ftp://example.com/{{ $json.a }}", "https://a:b/"]
)
def test_a_malformed_url_is_refused(ready, url):
    with pytest.raises(automations.Invalid, match=r'cannot be published\. "a": '):
        ready.flows.publish(request(url))


def test_what_never_runs_or_comes_from_data_is_no_problem(ready):
    lost = {"url": "nowhere", "auth": {"type": "bearer", "secret": "LOST"}}
    nodes = [
        node("off", "http.request", disabled=True, **lost),
        node("aside", "http.request", **lost),
        node("host", "http.request", url="https://{{ $json.shop }}.example.com/a", auth=BEARER),
        node("whole", "http.request", url="{{ $json.url }}", auth=BEARER),
    ]
    ready.flows.publish(flow(*nodes, edges="start>off>host>whole"))
    assert found() == []


def test_a_flow_that_the_owner_cannot_see_does_not_exist_for_them(ready):
    grant(ready.teammate, ready.org, "add_flow")
    with pytest.raises(automations.NotFound, match='There is no flow "Child"'):
        Flows(ready.teammate, ready.org).publish(CALLING)


GONE = {
    "no longer exists": lambda user: user.delete(),
    "is not active": lambda user: type(user).objects.filter(pk=user.pk).update(is_active=False),
    "is no longer a member": leave,
}


@pytest.mark.parametrize("how", GONE)
def test_an_owner_who_is_gone_and_the_trace_that_each_trigger_leaves(ready, how):
    ready.flows.publish(flow(ON_ORDER))
    ready.flows.publish(flow(ON_PAID, name="Paid"))
    subscription, _ = subscriptions.subscribe(ready.owner, ready.org, "https://example.com", ["record.shop.order"])
    GONE[how](ready.owner)
    assert how in found()[0]
    assert "Its creator" in subscriptions.summary(type(subscription).objects.get())["problems"][0]

    Order.objects.create(shop=ready.shop, code="classified")
    automations.emit("order.paid", {"id": "classified"}, organization=ready.org)
    work()
    assert sorted(Run.objects.values_list("flow__name", "status", "payload")) == [
        (name, "failed", "null") for name in ("Paid", "Test", "To example.com")
    ]
    assert all(how in run.error and "classified" not in run.error for run in Run.objects.all())

    grant(ready.teammate, ready.org, "change_flow", "view_order")
    publishing.take_over(ready.teammate, Flow.objects.get(name="Test"))
    assert found() == []


def test_removal_from_the_default_organization(flows, django_user_model):
    builder = django_user_model.objects.create_user("builder")
    grant(builder, flows.organization, "add_flow")
    Flows(builder).publish(flow())
    members.remove_member(flows.user, flows.organization, builder)
    assert "no longer a member" in found()[0]


def test_a_lost_right_leaves_a_run_without_data_but_a_hidden_row_leaves_nothing(ready):
    ready.flows.publish(flow(ON_ORDER))
    Order.objects.create(shop=ready.hidden_shop)
    assert not Run.objects.exists()
    grant(ready.owner, ready.org, "add_flow")
    Order.objects.create(shop=ready.shop, code="classified")
    work()
    record = ready.flows.record(Run.objects.get().id)
    assert (record["status"], "shop.view_order" in record["error"], "classified" in str(record)) == (
        "failed",
        True,
        False,
    )
    with pytest.raises(automations.Conflict, match="no payload"):
        control.retry(ready.owner, record["id"], control.Retry())


def test_a_filter_that_reads_a_field_that_is_gone_drops_nothing(ready, monkeypatch):
    ready.flows.publish(when('{{ eq $json.status "paid" }}'))
    drop_status(ready, monkeypatch)
    Order.objects.create(shop=ready.shop, code="paid")
    hear()
    run = Run.objects.get()
    assert (run.status, "no exposed field" in run.error) == ("failed", True)
    ready.flows.publish(when('{{ eq $json.code "paid" }}'))
    work()
    control.retry(ready.owner, run.id, control.Retry(mode="newest"))
    work()
    assert Run.objects.get().status == "succeeded"


def test_dates_that_came_due_meanwhile_fire_once_the_right_is_back(ready):
    ready.flows.publish(flow(node("in", "trigger.record_date", model="shop.order", field="ends_at")))
    Order.objects.create(shop=ready.shop, ends_at=timezone.now() + timedelta(days=1))
    for rights, runs in ((["add_flow"], 0), (RIGHTS, 1)):
        grant(ready.owner, ready.org, *rights)
        clock.skip(3 * 86_400)
        fire_timers()
        assert (Run.objects.count(), len(found())) == (runs, 1 - runs)


def test_a_flow_whose_secret_is_gone_can_be_taken_over(ready):
    ready.flows.publish(flow(node("in", "trigger.http", path="a", secret="KEY")))
    delete_secret()
    grant(ready.teammate, ready.org, "change_flow")
    publishing.take_over(ready.teammate, Flow.objects.get(name="Test"))
    assert found() == ['"in": There is no secret called "KEY".']


def test_a_longer_list_takes_no_more_queries(ready):
    def queries(first, last):
        for number in range(first, last):
            ready.flows.publish(flow(name=f"Child {number}"))
            call = node("b", "core.call_flow", flow=f"Child {number}")
            get = node("a", "http.request", url=f"https://api.example.com/{number}", auth=BEARER)
            ready.flows.publish(flow(ON_ORDER, get, call, name=f"Flow {number}"))
        editing.create_flow(ready.owner, flow(name=f"Draft {first}"), ready.org)
        listed = list(finding.list_flows(ready.owner))
        with CaptureQueriesContext(connection) as made:
            assert not any(each["problems"] for each in finding.summaries(listed))
        return len(made)

    assert queries(0, 1) == queries(1, 20)


def test_a_caller_says_that_the_owner_of_the_called_flow_has_gone(flows, django_user_model):
    other = django_user_model.objects.create_superuser("other")
    Flows(other).publish(flow(name="Child"))
    caller = flows.publish(flow(node("call", "core.call_flow", flow="Child"))).flow
    django_user_model.objects.filter(pk=other.pk).update(is_active=False)
    assert problems.of_each([caller])[caller.id] == ['"call": "Child" cannot run: its owner, other, is not active.']


def test_a_webhook_whose_secret_is_gone_has_senders_try_again(flows, client):
    secrets.set_secret(flows.user, flows.organization, "DOOR", "a long value")
    flows.publish(flow(node("in", "trigger.http", path="in", auth="header", header="X-Door", secret="DOOR")))
    secrets.delete_secret(flows.user, flows.organization, "DOOR")
    assert client.post("/webhook/in", headers={"X-Door": "a long value"}).status_code == 503
