from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from automations import values
from automations.access import rules
from automations.access.credentials import create_token
from automations.flows import drafts, editing
from automations.models import Draft, Flow
from automations.runs import repeats
from devtools.processes import wait_for
from tests.building import flow, node
from tests.organizations import grant
from tests.transactions import elsewhere, open_transaction


def file(a=0, b=0):
    return flow(node("a", n=a), node("b", n=b))


@pytest.fixture
def made(acme):
    return editing.create_flow(acme.owner, file(), acme.org)


def test_an_earlier_draft_is_read_and_restored_only_by_those_who_may_edit(acme, api, made):
    editing.save_draft(acme.owner, made, file(a=1), 1)
    path = f"flows/{made.id}/drafts/"
    listed = api(acme.owner, path).json()["results"]
    assert [(each["revision"], each["saved_by"]) for each in listed] == [(2, "owner"), (1, "owner")]
    first = f"{path}{listed[1]['id']}/"
    requests = [(path, None), (first, None), (f"{first}diff/", None), (path, {"file": file()})]
    requests.append((f"{first}restore/", {"revision": 2}))
    for user in (acme.teammate, acme.outsider):
        assert {api(user, *each).status_code for each in requests} == {404}
    grant(acme.teammate, acme.org, "view_flow")
    assert [api(acme.teammate, *each).status_code for each in requests] == [403] * 5
    other = editing.create_flow(acme.outsider, file(), acme.other)
    assert api(acme.outsider, first.replace(str(made.id), str(other.id))).status_code == 404

    assert api(acme.owner, first).json()["file"] == file()
    assert [api(acme.owner, *requests[-1]).status_code for _ in range(2)] == [200, 409]
    assert (editing.export_flow(Flow.objects.get(pk=made.pk)), made.drafts.count()) == (file(), 3)


def test_a_stale_save_with_its_base_is_merged_or_refused(acme, made, client):
    def put(**body):
        headers = {"Authorization": f"Bearer {create_token(acme.owner)}"}
        return client.put(f"/api/v1/flows/{made.id}/draft/", body, "application/json", headers=headers).json()

    assert "file" not in put(file=file(b=1), revision=1, base=file())
    assert put(file=file(a=1), revision=1)["code"] == "conflict"
    for _ in range(2):
        answer = put(file=file(a=1), revision=1, base=file())
        assert (answer["file"], answer["revision"]) == (file(a=1, b=1), 3)
    refused = put(file=file(b=2), revision=1, base=file())
    assert (refused["code"], refused["revision"], refused["nodes"]) == ("conflict", 3, ["b"])
    assert put(file=file(), revision=1, base={})["code"] == "invalid"
    assert "merged_in" not in answer

    grant(acme.teammate, acme.org, "change_flow")
    editing.save_draft(acme.teammate, made, file(a=1, b="theirs"), 3)
    editing.save_draft(acme.owner, made, file(a=1, b="theirs") | {"name": "In another tab"}, 4)
    merged_in = put(file=file(a="mine", b=1), revision=3, base=file(a=1, b=1))["merged_in"]
    assert merged_in["saved_by"] == ["teammate"]
    assert ("theirs" in merged_in["diff"], "mine" in merged_in["diff"]) == (True, False)


def test_earlier_drafts_are_bounded_and_saves_never_push_out_what_was_set_aside(acme, made, monkeypatch):
    def kept():
        return list(drafts.history(acme.owner, made).values_list("revision", flat=True))

    monkeypatch.setattr(drafts, "MOST", 4)
    for _ in range(2):
        editing.set_aside(acme.owner, made, file(b=1))
    for revision in range(1, 7):
        editing.save_draft(acme.owner, made, file(a=revision), revision)
    assert kept() == [7, 6, 5, 4, None]
    monkeypatch.setattr(drafts, "MOST_BYTES", 10)
    editing.save_draft(acme.owner, made, file(), 7)
    assert kept() == [8, 7, 6, None]


def test_a_draft_from_before_drafts_were_kept_is_kept_when_it_is_replaced(acme, made):
    Draft.objects.all().delete()
    editing.import_flow(acme.owner, file(a=1), acme.org)
    assert values.decode(made.drafts.get(revision=1).document) == file()


def test_a_repeated_request_makes_one_flow_and_one_run(acme, api):
    body = {"file": file(), "organization": str(acme.org.pk), "request_key": "k"}
    ids = {api(acme.owner, "flows/", body).json()["id"] for _ in range(2)}
    ids |= {api(acme.owner, "flows/", body | {"find_free_name": True}).json()["id"]}
    assert len(ids) == Flow.objects.count() == 1
    grant(acme.teammate, acme.org, "add_flow", "change_flow")
    assert api(acme.teammate, "flows/", body).status_code == 409
    testers = acme.owner, acme.owner, acme.teammate
    runs = [api(user, f"flows/{min(ids)}/test/", {"request_key": "k"}).json()["run_id"] for user in testers]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.two_writers
@pytest.mark.django_db(transaction=True)
def test_so_it_does_if_both_are_under_way_at_once(owner):
    def create():
        return editing.create_flow(owner, file(), organization, find_free_name=True, request_key="k")

    def is_blocked():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    organization = rules.choose_organization(owner)
    with ThreadPoolExecutor(1) as pool, open_transaction(create):
        second = pool.submit(elsewhere(create))
        wait_for(is_blocked, "the second request")
    assert second.result() == Flow.objects.get()


def test_what_starting_over_repeats_takes_in_loops_and_called_flows(acme, api, on_call):
    on_call(lambda ctx, value: None)
    acme.flows.publish(flow(node("send", "probe.external"), name="Child"))
    steps = node("each", "core.for_each"), node("call", "core.call_flow", flow="Child"), node("plain")
    run = acme.flows.run(flow(*steps), [1, 2])
    found = [(each.flow, each.node, each.done) for each in repeats.of_run(acme.owner, run["id"])]
    assert found == [("Test", "call", 2), ("Child", "send", 2)]
    assert api(acme.teammate, f"runs/{run['id']}/repeats/").status_code == 404
