"""Where a flow's problems are shown, and who is told."""

import json

import pytest
from django.core.management import call_command

from automations.access import members, secrets
from automations.flows import diagnosing, finding, problems, publishing, subscriptions
from automations.graph.registry import NODE_TYPES
from automations.mcp import reading
from automations.models import Diagnosis, Flow, Notification
from automations.runs import clock, plans
from automations.runs.maintenance.chores import do_chores
from automations.runs.monitoring import health
from tests.building import flow, node
from tests.harness import Flows
from tests.organizations import OWN_TENANTS, grant

NO_KEY = '"<b>": There is no secret called "KEY".'


def needing(name="Test", secret="KEY"):
    return flow(
        node("in", "trigger.http", path=name.replace(" ", "")), node("<b>", "crypto.hmac", secret=secret), name=name
    )


def store(flows):
    secrets.set_secret(flows.user, flows.organization, "KEY", "value", signing=True)


def tick():
    clock.skip(6)
    do_chores(unless_done_within=0)


def told():
    return sorted(Notification.objects.values_list("user__username", "title"))


@pytest.fixture
def broken(flows):
    store(flows)
    made = flows.publish(needing()).flow
    secrets.delete_secret(flows.user, flows.organization, "KEY")
    return made


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch):
    monkeypatch.setattr(diagnosing, "TURN_SECONDS", 60)


def test_rest_mcp_and_the_command_line(flows, broken, api, capsys):
    assert api(flows.user, "flows/").json()["results"][0]["problems"] == [NO_KEY]
    assert [api(flows.user, path).json()["problems"] for path in ("flows/Test/", "flows/Test/draft/")] == [[NO_KEY]] * 2
    assert reading.list_flows(flows.user)[0]["problems"] == reading.get_flow(flows.user, "Test")["problems"] == [NO_KEY]

    def say(*words):
        try:
            call_command("automations", *words)
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    assert json.loads(say("flow", "list", "--json")[1])[0]["problems"] == [NO_KEY]
    assert NO_KEY in say("flow", "list")[1]
    assert NO_KEY in say("flow", "show", "Test")[1]
    code, text = say("doctor", "--only", "flows")
    assert (code, NO_KEY in text) == (1, True)
    publishing.set_enabled(flows.user, broken, False)
    assert not say("doctor", "--only", "flows")[0]


@pytest.mark.parametrize("page", ["flow", "webhook"])
def test_admin_does_not_say_enabled(flows, broken, client, page):
    client.force_login(flows.user)
    text = client.get(f"/admin/automations/{page}/").text
    assert ("Cannot work" in text, ">Enabled<" in text, "&quot;&lt;b&gt;&quot;: There is no secret" in text) == (
        True,
        False,
        True,
    )
    store(flows)
    assert ">Enabled<" in client.get(f"/admin/automations/{page}/").text


def test_admins_are_told_once_for_each_change_and_the_metrics_follow(flows, broken, django_user_model):
    def measured():
        samples = {each.name: each.value for family in health.Metrics().collect() for each in family.samples}
        return samples["automations_flows_with_problems"], samples.get("automations_flow_problems")

    for role in ("admin", "builder"):
        members.add_member(flows.user, flows.organization, django_user_model.objects.create_user(role), [role])
    for _ in range(3):
        tick()
        Notification.objects.update(read_at=clock.now())
        clock.skip(3600)
    assert (told(), measured()) == ([(name, '"Test" cannot work') for name in ("admin", "owner")], (1, 1))
    assert Notification.objects.first().text == NO_KEY

    secrets.set_secret(flows.user, flows.organization, "KEY", "value")
    tick()
    assert (len(told()), "not marked" in Notification.objects.latest("id").text) == (4, True)
    store(flows)
    tick()
    assert (len(told()), measured()) == (4, (0, None))


def test_only_its_own_organization_is_told(acme):
    grant(acme.teammate, acme.org, "change_membership", "view_flow")
    acme.flows.publish(flow(node("a", "probe.add_group", name="a")))
    grant(acme.owner, acme.org, "add_flow")
    tick()
    assert [name for name, _ in told()] == (["owner"] if OWN_TENANTS else ["owner", "teammate"])


def test_a_disabled_flow_is_reported_when_it_is_enabled(flows, broken):
    for enabled in (False, True):
        publishing.set_enabled(flows.user, broken, enabled)
        tick()
        assert len(told()) == enabled


def test_many_flows_are_checked_in_turns_and_told_of_together(flows, django_user_model, monkeypatch):
    leaver = Flows(django_user_model.objects.create_superuser("leaver"))
    for number in range(12):
        leaver.publish(flow(name=f"Flow {number}"))
    leaver.user.delete()
    monkeypatch.setattr(diagnosing, "TURN_FLOWS", 6)
    for count in (6, 12, 12, 12):
        tick()
        do_chores(unless_done_within=0)  # too soon for another turn
        assert Diagnosis.objects.count() == count
    assert told() == [("owner", "6 flows cannot work")] * 2

    monkeypatch.setattr(problems, "LIST_SECONDS", 0)
    assert all(each["problems"] for each in finding.summaries(list(Flow.objects.all())))


def test_an_outgoing_webhook_whose_creator_has_left(flows, django_user_model, api, client):
    leaver = django_user_model.objects.create_superuser("leaver")
    made, _ = subscriptions.subscribe(leaver, flows.organization, "https://example.com/hook", ["order.paid"])
    leaver.delete()
    tick()
    assert told() == [("owner", 'The outgoing webhook "To example.com" cannot work')]
    assert "creator no longer exists" in api(flows.user, "subscriptions/").json()["results"][0]["problems"][0]
    client.force_login(flows.user)
    assert "Cannot work" in client.get("/admin/automations/subscription/").text
    subscriptions.unsubscribe(flows.user, made.flow_id)
    tick()
    assert not Diagnosis.objects.exists()


def test_a_worker_need_not_have_the_node_types_of_another_queue(flows, settings, monkeypatch):
    settings.AUTOMATIONS_QUEUES = ["heavy"]
    flows.publish(flow(node("a", "probe.pure"), queue="heavy", name="Heavy"))
    flows.publish(flow(node("a", "probe.pure")))
    monkeypatch.delitem(NODE_TYPES, "probe.pure")
    plans.forget()
    tick()
    assert told() == [("owner", '"Test" cannot work')]
