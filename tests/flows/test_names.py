"""A published flow is renamed only by publishing, and a call stays with the flow that it meant."""

import json

import pytest

from automations.errors import Conflict, NotFound
from automations.flows import editing, finding, folders, publishing, running
from automations.models import Flow, Run
from tests.building import flow, node
from tests.harness import Flows, drain
from tests.organizations import grant

CALL = node("call", "core.call_flow", flow="Billing", input={"card": "4242"})
CALLER = flow(CALL, name="Caller")


def saying(word, name="Billing"):
    return flow(node("say", word=word), name=name)


def rename(user, which, name):
    editing.save_draft(user, which, editing.export_flow(which) | {"name": name}, which.revision)
    publishing.publish(user, which, which.revision)


def call(flows, name="Caller"):
    run_id = running.start(name, user=flows.user, organization=flows.organization)
    drain()
    run = flows.record(run_id)
    return run["error"] or run["output"]["value"]["word"]


@pytest.fixture
def billing(flows):
    made = flows.publish(saying("first")).flow
    flows.publish(CALLER)
    return made


@pytest.fixture
def usurped(flows, billing):
    rename(flows.user, billing, "Invoices")
    return flows.publish(saying("usurper")).flow


def test_a_draft_under_another_name_renames_nothing_until_it_is_published(flows, billing):
    editing.save_draft(flows.user, billing, saying("second", "Invoices"), 1)
    assert (Flow.objects.get(pk=billing.pk).name, call(flows)) == ("Billing", "first")
    with pytest.raises(Conflict):
        editing.create_flow(flows.user, saying("usurper"), flows.organization)
    publishing.publish(flows.user, billing, 2)
    assert (finding.find_flow(flows.user, "Invoices"), call(flows)) == (billing, "second")


def test_a_flow_that_was_never_published_is_renamed_at_once(flows):
    draft = editing.create_flow(flows.user, saying("a"), flows.organization)
    editing.save_draft(flows.user, draft, saying("a", "Invoices"), 1)
    assert Flow.objects.get().name == "Invoices"


def test_the_drafts_name_is_kept_for_it_and_its_export_imports_into_the_same_flow(flows, billing):
    with pytest.raises(Conflict, match="already called"):
        editing.save_draft(flows.user, billing, saying("second", "Caller"), 1)
    editing.save_draft(flows.user, billing, saying("second", "Invoices"), 1)
    with pytest.raises(Conflict, match="already called"):
        editing.create_flow(flows.user, saying("other", "Invoices"), flows.organization)
    assert flows.publish(editing.export_flow(billing)).flow == billing
    assert sorted(Flow.objects.values_list("name", "draft_name")) == [("Caller", ""), ("Invoices", "")]


def test_whoever_takes_the_old_name_gets_nothing_however_the_caller_is_published_again(flows, usurped):
    assert call(flows) == "first"
    caller = flows.publish(CALLER).flow
    assert (caller.published.number, call(flows)) == (1, "first")
    flows.publish(flow(node("new", x=1), CALL | {"name": "renamed"}, name="Caller"))
    assert call(flows) == "first"
    publishing.roll_back(flows.user, caller, 1)
    running.start_draft(caller, None, user=flows.user)
    assert (call(flows), Run.objects.filter(flow=usurped).exists()) == ("first", False)


def test_a_new_use_of_a_name_that_has_changed_hands_has_to_say_which(flows, usurped):
    with pytest.raises(Conflict, match=f"{usurped.id} for the other"):
        flows.publish(flow(CALL, CALL | {"name": "again"}, name="Caller"))
    flows.publish(flow(node("call", "core.call_flow", flow=str(usurped.id)), name="Caller"))
    assert call(flows) == "usurper"


@pytest.mark.parametrize("by_id", [False, True])
def test_nothing_stands_in_for_an_archived_flow(flows, billing, by_id):
    publishing.archive(flows.user, billing)
    usurper = flows.publish(saying("usurper", str(billing.id) if by_id else "Billing")).flow
    assert '"Billing" has been archived' in call(flows)
    with pytest.raises(NotFound, match="archived"):
        flows.publish(CALLER)
    assert not Run.objects.filter(flow=usurper).exists()


def test_the_failure_flow_stays_bound(flows, billing):
    flows.publish(flow(node("no", "core.fail", message="No."), failure_flow="Billing"))
    rename(flows.user, billing, "Invoices")
    flows.publish(saying("usurper"))
    call(flows, "Test")
    assert Run.objects.get(origin="failure").flow == billing


def test_a_name_from_data_means_whichever_flow_has_it(flows, usurped):
    dynamic = flow(node("call", "core.call_flow", flow="{{ $json.name }}"))
    assert flows.output(dynamic, {"name": "Billing"})["value"] == {"word": "usurper"}


def test_an_editors_draft_redirects_no_payload(acme):
    billing = acme.flows.publish(saying("first")).flow
    acme.flows.publish(CALLER)
    grant(acme.teammate, acme.org, "add_flow", "change_flow")
    editing.save_draft(acme.teammate, billing, saying("first", "Elsewhere"), 1)
    with pytest.raises(Conflict):
        editing.create_flow(acme.teammate, saying("usurper"), acme.org)
    Flows(acme.outsider, acme.other).publish(saying("far"))
    assert call(acme.flows) == "first"


def calling(name, other, **settings):
    return flow(node("call", "core.call_flow", flow=other), name=name, **settings)


def test_a_flow_may_call_itself_also_under_its_new_name(flows):
    made = flows.publish(calling("A", "A", failure_flow="A")).flow
    editing.save_draft(flows.user, made, calling("B", "B"), 1)
    publishing.publish(flows.user, made, 2)
    assert finding.summary(made)["problems"] == []


@pytest.mark.parametrize("order", ["ABC", "CBA", "BAC"])
def test_a_folder_of_flows_that_call_one_another_is_published_in_any_order(flows, order):
    files = {"A": calling("A", "B"), "B": calling("B", "A", failure_flow="C"), "C": saying("end", "C")}
    done = folders.import_all(flows.user, {name: files[name] for name in order}, flows.organization, publish=True)
    assert [finding.summary(each.flow)["problems"] for each in done] == [[], [], []]


def test_drafts_that_call_each_other_are_published_one_by_one(flows):
    a, b, c = (editing.create_flow(flows.user, calling(*pair), flows.organization) for pair in ("AB", "BC", "CA"))
    publishing.publish(flows.user, a, 1)
    assert finding.summary(a)["problems"] == ['"call": "B" has not been published.']
    publishing.publish(flows.user, c, 1)
    publishing.publish(flows.user, b, 1)
    assert [each["problems"] for each in finding.summaries([a, b, c])] == [[], [], []]


def test_an_export_names_the_flow_that_a_call_means(flows, usurped):
    def named(published):
        files = folders.export_all(flows.user, flows.organization, published=published)
        return json.loads(files["caller.json"])["nodes"][1]["settings"]["flow"]

    caller, invoices = (Flow.objects.get(name=name) for name in ("Caller", "Invoices"))
    editing.save_draft(flows.user, invoices, saying("first", "Bills"), invoices.revision)
    assert (named(published=True), named(published=False)) == ("Invoices", "Bills")
    shown = editing.export_flow(caller)
    assert shown["nodes"][1]["settings"]["flow"] == "Invoices"
    flows.publish(shown)
    assert call(flows) == "first"
