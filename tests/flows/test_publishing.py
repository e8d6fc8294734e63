import pytest

import automations
from automations.access import audit
from automations.errors import Conflict, Denied, NotFound
from automations.flows import editing, finding, publishing, running, versions
from automations.models import Flow, Run
from automations.runs import reading
from tests.building import flow, node
from tests.harness import drain, work
from tests.organizations import grant

WHO = node("who", "probe.pure")


@pytest.fixture
def published(acme, on_call):
    on_call(lambda ctx, value: ctx.owner.username)
    grant(acme.teammate, acme.org, "change_flow")
    return acme.flows.publish(flow(node("nap", "core.delay", seconds=5), WHO)).flow


def test_of_two_who_save_at_once_the_second_is_told(acme, published):
    mine, theirs = Flow.objects.get(), Flow.objects.get()
    editing.save_draft(acme.teammate, theirs, flow(node("theirs")), revision=1)
    with pytest.raises(Conflict, match="revision 2, saved by teammate"):
        editing.save_draft(acme.owner, mine, flow(node("mine")), revision=1)
    assert "theirs" in Flow.objects.get().draft


def test_only_the_owner_publishes_and_only_the_draft_that_they_reviewed(acme, published):
    editing.save_draft(acme.teammate, Flow.objects.get(), flow(node("slipped in")), revision=1)
    with pytest.raises(Conflict):
        publishing.publish(acme.owner, published, revision=1)
    for user in (acme.teammate, acme.outsider):
        with pytest.raises(Denied):
            publishing.publish(user, published, revision=2)
        with pytest.raises(Denied):
            publishing.roll_back(user, published, 1)
    assert '+      "name": "slipped in",' in versions.diff(published)
    publishing.publish(acme.owner, published, revision=2)
    assert versions.diff(published) == ""


def test_history_and_rollback(acme, published):
    acme.flows.publish(flow(node("second")))
    publishing.roll_back(acme.owner, published, 1)
    assert [(each["version"], each["author"]) for each in map(versions.summary, versions.history(published))] == [
        (n, "owner") for n in (3, 2, 1)
    ]
    assert (versions.diff(published, 1, 3), "second" in published.draft) == ("", True)


def test_an_editor_tests_the_draft_with_their_own_rights(acme, published):
    run_id = running.start_draft(published, None, user=acme.teammate)
    drain()
    assert reading.record(acme.teammate, run_id)["output"] == "teammate"
    with pytest.raises(Denied):
        running.start_draft(published, None, user=acme.outsider)


def test_taking_over_makes_new_runs_ones_own_and_reveals_no_earlier_run(acme, published):
    earlier = automations.start(published, user=acme.owner)
    work()
    with pytest.raises(Denied):
        publishing.take_over(acme.outsider, published)
    publishing.take_over(acme.teammate, published)
    later = automations.start(published, user=acme.teammate)
    drain()
    assert (acme.flows.record(earlier)["output"], reading.record(acme.teammate, later)["output"]) == (
        "owner",
        "teammate",
    )
    with pytest.raises(NotFound):
        reading.record(acme.teammate, earlier)


def test_names_are_per_organization_and_archiving_frees_one_but_keeps_its_runs(acme, published):
    acme.far_flows.publish(flow())
    automations.start("Test", user=acme.owner)
    publishing.archive(acme.owner, published)
    with pytest.raises(NotFound):
        finding.find_flow(acme.owner, "Test")
    drain()
    assert (Run.objects.get().status, acme.flows.publish(flow()).flow != published) == ("succeeded", True)


def test_the_audit_log_and_who_reads_it(acme, published):
    publishing.set_enabled(acme.teammate, published, False)
    publishing.take_over(acme.teammate, published)
    publishing.set_enabled(acme.teammate, published, True)
    assert not audit.entries(acme.owner).exists()
    assert not audit.entries(acme.outsider).exists()
    grant(acme.owner, acme.org, "view_auditentry")
    assert [str(entry) for entry in audit.entries(acme.owner)] == [
        "teammate: flow.enabled Test",
        "teammate: flow.taken_over Test",
        "teammate: flow.disabled Test",
        "owner: flow.published Test",
    ]
