import pytest
from django.core import mail as outbox

from automations.access import mail, notifications
from automations.approvals import deciding, reading
from automations.approvals.deciding import Decision
from automations.errors import Conflict, Denied, Invalid, NotFound
from automations.flows import running
from automations.models import Approval, AuditEntry, Membership, Role, Run
from automations.runs import clock, control
from automations.runs.maintenance import chores
from tests.building import flow, node, statuses, step
from tests.harness import drain, work
from tests.organizations import grant, leave

ORDERS = [{"id": 1, "total": 10, "card": "4242"}, {"id": 2, "total": 20}, {"id": 3, "total": 30}]


def gate(**settings):
    return flow(
        node("ask", "core.human_in_loop", **settings),
        node("yes", got="{{ $json }}"),
        node("no", got="{{ $json }}"),
        edges="start>ask ask:approved>yes ask:rejected>no",
    )


def asked(acme, payload=ORDERS, **settings):
    run_id = acme.flows.start(gate(**settings), payload)
    work()
    return run_id, list(Approval.objects.filter(review__run=run_id).order_by("index").values_list("id", flat=True))


def decide(user, approval, verdict="approved", **decision):
    deciding.decide(user, approval, verdict, Decision(**decision))


def test_each_item_is_decided_on_its_own(acme, api):
    run_id, (first, second, third) = asked(acme, title="Refunds", editable=["total"])
    assert (acme.flows.record(run_id)["waits_for"], statuses(acme.flows.record(run_id), "ask")) == (
        "approval",
        ["waiting"],
    )
    answer = api(acme.owner, f"approvals/{third}/approve/", {"edits": {"total": 25}, "comment": "Less shipping"}).json()
    assert (answer["decided_by"], answer["comment"], answer["edits"]) == ("owner", "Less shipping", {"total": 25})
    assert api(acme.owner, f"approvals/{second}/reject/", {}).status_code == 200
    assert api(acme.owner, f"approvals/{second}/approve/", {}).status_code == 409
    assert Run.objects.get().status == "waiting"
    decide(acme.owner, first)
    work()
    run = acme.flows.record(run_id)
    assert (run["status"], statuses(run, "ask")) == ("succeeded", ["succeeded"])
    assert step(run, "yes")["output"] == {"got": [ORDERS[0], {"id": 3, "total": 25}]}
    assert step(run, "no")["output"] == {"got": [ORDERS[1]]}
    assert AuditEntry.objects.filter(action__startswith="approval.").count() == 3


def test_one_item_stays_one_and_an_output_without_items_does_not_fire(acme):
    run_id, [only] = asked(acme, {"id": 1})
    decide(acme.owner, only)
    work()
    run = acme.flows.record(run_id)
    assert step(run, "ask")["output"] == {"approved": [{"id": 1}], "rejected": []}
    assert (run["output"], statuses(run, "no")) == ({"got": {"id": 1}}, ["skipped"])
    empty = acme.flows.run(gate(), [])
    assert (empty["status"], statuses(empty, "yes"), statuses(empty, "no")) == ("succeeded", ["skipped"], ["skipped"])


def test_a_timeout_rejects_what_is_left_and_refuses_a_late_decision(acme):
    run_id, (first, second, _) = asked(acme, timeout_seconds=60)
    decide(acme.owner, first)
    clock.skip(61)
    with pytest.raises(Conflict, match="timed out"):
        decide(acme.owner, second)
    assert not reading.list_approvals(acme.owner)
    drain()
    assert step(acme.flows.record(run_id), "ask")["output"] == {"approved": ORDERS[:1], "rejected": ORDERS[1:]}
    assert [row.timed_out for row in Approval.objects.order_by("index")] == [False, True, True]


def test_only_approvers_decide_and_they_see_and_edit_only_what_is_named(acme, api):
    _, (first, *_) = asked(acme, approvers=["teammate", "outsider"], fields=["id"], editable=["total"])
    assert api(acme.teammate, f"approvals/{first}/").json()["item"] == {"id": 1, "total": 10}
    assert api(acme.outsider, "approvals/").json()["results"] == []
    with pytest.raises(NotFound):
        decide(acme.outsider, first)
    with pytest.raises(Denied, match="not an approver"):
        decide(acme.owner, first)
    with pytest.raises(Invalid, match='"card" may not be changed'):
        decide(acme.teammate, first, edits={"card": "1"})
    leave(acme.teammate)
    with pytest.raises(NotFound):
        decide(acme.teammate, first)


@pytest.mark.built_in
def test_a_role_means_whoever_holds_it_at_the_time(acme, django_user_model):
    _, (first, second, _) = asked(acme, approvers="role:teammate")
    decide(acme.teammate, first)
    newcomer = django_user_model.objects.create_user("newcomer")
    grant(newcomer, acme.org)
    with pytest.raises(NotFound):
        decide(newcomer, second)
    Membership.objects.get(user=newcomer).roles.add(Role.objects.get(name="teammate"))
    decide(newcomer, second)


@pytest.mark.parametrize("approvers", [[], ["ghost"], "{{ $json.missing }}", ["role:none"], ["outsider"]])
def test_approvers_that_resolve_to_nobody_fail_the_step(acme, approvers):
    run = acme.flows.run(gate(approvers=approvers), {})
    assert (run["error"], statuses(run, "ask")) == ("ask: approvers names nobody who could decide.", ["failed"])


def test_whoever_started_the_run_may_be_banned_even_through_a_call(acme):
    _, (first, *_) = asked(acme, approvers=["owner", "teammate"], self_approval=False)
    with pytest.raises(Denied, match="started a run"):
        decide(acme.owner, first)
    grant(acme.teammate, acme.org, "run_flow")
    caller = acme.flows.publish(flow(node("call", "core.call_flow", flow="Test"), name="Caller")).flow
    running.start(caller, user=acme.teammate)
    work()
    assert Approval.objects.latest("id") not in reading.list_approvals(acme.teammate, mine=True)
    assert Approval.objects.latest("id") in reading.list_approvals(acme.owner, mine=True)


def test_many_are_decided_at_once_and_the_refused_are_named(acme, api):
    run_id, ids = asked(acme)
    decide(acme.owner, ids[0], "rejected")
    answer = api(acme.owner, "approvals/approve/", {"ids": ids, "comment": "Fine"}).json()
    assert (answer["count"], [(each["id"], each["code"]) for each in answer["refused"]]) == (
        2,
        [(str(ids[0]), "conflict")],
    )
    work()
    assert step(acme.flows.record(run_id), "yes")["output"] == {"got": ORDERS[1:]}


def test_a_loop_asks_for_each_item(acme):
    run_id = acme.flows.start(flow(node("each", "core.for_each"), node("ask", "core.human_in_loop")), [1, 1])
    for verdict in ("approved", "rejected"):
        work()
        decide(acme.owner, Approval.objects.get(status="pending").id, verdict)
    work()
    results = acme.flows.record(run_id)["output"]["results"]
    assert results == [{"approved": [1], "rejected": []}, {"approved": [], "rejected": [1]}]


def test_a_cancel_withdraws_what_is_open(acme):
    run_id, (first, *_) = asked(acme)
    control.cancel(acme.owner, run_id)
    with pytest.raises(Conflict, match="withdrawn"):
        decide(acme.owner, first)
    work()
    assert set(Approval.objects.values_list("status", flat=True)) == {"withdrawn"}
    assert statuses(acme.flows.record(run_id), "ask") == ["failed"]


def test_decisions_outlast_a_run_timeout_and_its_retry(acme):
    run_id = acme.flows.start(gate() | {"settings": {"timeout_seconds": 60}}, [1, 2])
    work()
    first, second = Approval.objects.order_by("index").values_list("id", flat=True)
    decide(acme.owner, first, "rejected")
    clock.skip(61)
    chores.do_chores(unless_done_within=0)
    control.retry(acme.owner, run_id, control.Retry())
    work()
    decide(acme.owner, second)
    work()
    assert step(acme.flows.record(run_id), "ask")["output"] == {"approved": [2], "rejected": [1]}


def test_approvers_are_told_once_and_by_a_mail_without_data(acme, settings):
    settings.AUTOMATIONS_SEND_EMAIL, settings.AUTOMATIONS_BASE_URL = True, "https://flows.test"
    acme.teammate.email = "teammate@example.com"
    acme.teammate.save()
    for _ in range(3):
        _, (first, *_) = asked(acme, approvers=["teammate"], title="Card 4242")
    while mail.send_next(clock.now()):
        pass
    [sent] = outbox.outbox
    assert (sent.to, sent.body) == (
        ["teammate@example.com"],
        '"Test" needs your decision.\n\nhttps://flows.test/inbox/\n',
    )
    decide(acme.teammate, first)
    asked(acme, approvers=["teammate"])
    assert [bool(each.read_at) for each in notifications.inbox(acme.teammate)] == [False, True]


def test_the_inbox_serves_a_user_who_is_not_staff(acme, client, django_user_model):
    grant(clerk := django_user_model.objects.create_user("clerk"), acme.org)
    items = [{"total": 10, "note": "a\nb", "name": "<b>x</b>"}, {"total": 20, "note": ""}, {"total": 30}]
    run_id, (first, second, third) = asked(acme, items, approvers=["clerk"], editable=["total", "note"])
    assert client.get("/inbox/").url == "/sign-in/?next=/inbox/"
    client.force_login(clerk)
    assert "&lt;b&gt;x&lt;/b&gt;" in client.get(f"/inbox/?action=approve+{first}").text
    assert not Approval.objects.exclude(status="pending")

    wrong = client.post("/inbox/", {"action": f"approve {first}", f"{first}-0": "12,5", f"{first}-1": "typed"})
    assert "total must be a number" in wrong.text
    assert "typed</textarea>" in wrong.text
    client.post("/inbox/", {"action": f"approve {first}", f"{first}-0": "12.5", f"{first}-1": "a\r\nb"})
    client.post("/inbox/", {"action": "approve", "selected": [second, third], f"{second}-1": "7", "comment": "ok"})
    work()
    assert step(acme.flows.record(run_id), "yes")["output"]["got"] == [
        items[0] | {"total": 12.5},
        items[1] | {"note": "7"},
        items[2],
    ]
    assert client.get("/inbox/?decided").text.count("by clerk") == 3
    assert "already approved" in client.post("/inbox/", {"action": f"reject {first}"}).text


def test_deciding_across_runs_wakes_only_those_with_nothing_left(acme):
    (whole, all_of), (part, some_of), (ended, too_late), (expired, overdue) = [
        asked(acme, **settings) for settings in ({}, {}, {}, {"timeout_seconds": 5})
    ]
    control.cancel(acme.owner, ended)
    clock.skip(6)
    outcome = deciding.decide_all(acme.owner, [*all_of, some_of[0], too_late[0], overdue[0]], "approved")
    assert (outcome.count, [each["id"] for each in outcome.refused]) == (4, [too_late[0], overdue[0]])
    found = [Run.objects.get(pk=each).status for each in (whole, part, ended, expired)]
    assert found == ["pending", "waiting", "cancelled", "waiting"]
    assert AuditEntry.objects.filter(action="approval.approved").count() == 2


@pytest.mark.parametrize(
    ("others", "was", "typed", "stored"),
    [
        ([], None, ["12.50", "-3 ", "8202522731445525542123", "false"], [12.5, -3, 8202522731445525542123, False]),
        ([], None, texts := ["007", "+4930", "1e5", "0.12345678901234567891", "null", "5 apples"], texts),
        ([], "", ["7"], ["7"]),
        (["10115"], None, ["7"], ["7"]),
        ([5], "", ["7", "1e2"], [7, 100.0]),
    ],
)
def test_an_empty_field_in_the_inbox_takes_its_neighbours_kind_or_what_is_typed(
    acme, client, others, was, typed, stored
):
    _, ids = asked(acme, [{"a": each} for each in [was] * len(typed) + others], editable=["a"])
    client.force_login(acme.owner)
    if others == [5]:
        assert "must be a number" in client.post("/inbox/", {"action": f"approve {ids[0]}", f"{ids[0]}-0": "1,5"}).text
    form = {f"{each}-0": text for each, text in zip(ids, typed, strict=False)}
    client.post("/inbox/", form | {"action": "approve", "selected": ids[: len(typed)]})
    edits = [reading.summary(reading.find_approval(acme.owner, each))["edits"] for each in ids[: len(typed)]]
    assert repr(edits) == repr([{"a": each} for each in stored])


def test_the_inbox_keeps_decided_items_for_a_while_and_takes_only_a_true_repeat(acme, client):
    _, (first, *_others) = asked(acme, editable=["total"])
    client.force_login(acme.owner)
    page, form = f"/inbox/?{client.get('/inbox/').context['query']}", {"action": f"approve {first}", f"{first}-0": "5"}
    assert [client.post(page, form).url for _ in range(2)] == [page, page]
    assert "already approved" in client.post(page, form | {f"{first}-0": "6"}).text

    def shown(url):
        return [card["status"] for card in client.get(url).context["cards"]]

    assert shown(page) == ["approved", "pending", "pending"]
    assert shown("/inbox/?since=nan") == shown("/inbox/?since=1e99") == ["pending", "pending"]
    clock.skip(600)
    assert shown(page) == ["pending", "pending"]
