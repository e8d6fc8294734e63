"""Forms that were opened before someone else saved, and forms that are sent twice."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db import connection
from django.test import Client

from automations import screens
from automations.access import secrets
from automations.models import Membership, Role, Run, Secret, Submission, Token
from automations.runs import clock
from automations.runs.maintenance import pruner
from automations_site.modules.data.models import Field, Model, Record
from automations_site.modules.flags.models import Flag
from automations_site.modules.kanban import cards
from automations_site.modules.kanban.models import Board, Card, Column
from automations_site.modules.wiki.models import Page
from devtools.processes import wait_for
from tests.forms import Form
from tests.transactions import elsewhere, open_transaction

ODD = " a\r\nb\rc\n "
DAY = 24 * 3600


def opened(person, row):
    return Form(person.client, f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/")


def credential(response):
    return re.search(r'credential">(.*?)<', response.text)[1]


@pytest.fixture
def card(owner):
    board = owner.make("kanban/boards/", name=" Work ")["id"]
    return Card.objects.get(pk=owner.ok("POST", f"kanban/boards/{board}/cards/", title=ODD, description=ODD)["id"])


@pytest.fixture
def record(owner):
    kinds = {"text": ODD, "number": "1.50", "boolean": False, "date": "2030-01-31", "time": "2030-01-31T09:30:00.5Z"}
    fields = [{"name": "pick", "type": "choice", "choices": [" a, b ", "c\nd"]}]
    fields += [{"name": kind, "type": kind} for kind in kinds]
    model = owner.make("data/models/", name="lead", fields=fields, access={" odd ": "read"})["id"]
    made = owner.ok("POST", f"data/models/{model}/records/", values=kinds | {"pick": "c\nd"}, access={" odd ": "write"})
    return Record.objects.get(pk=made["id"])


def test_saving_an_untouched_form_changes_nothing(owner, card, record):
    owner.make("flags/", name="a", description=ODD)
    owner.make("wiki/pages/", title=ODD, body=ODD, parent=owner.make("wiki/pages/", title="Top")["id"])
    owner.listen("kanban.card_updated", "wiki.page_updated")
    for model in (Board, Column, Card, Model, Field, Record, Flag, Page):
        before = list(model.objects.order_by("pk").values())
        for row in model.objects.all():
            assert opened(owner, row).send().status_code == 302, row
        assert list(model.objects.order_by("pk").values()) == before
    assert not Run.objects.exists()


def test_changes_to_different_fields_are_both_kept(owner, acme, card, record):
    role, field = Role.objects.create(organization=acme.org, name="clerk"), Field.objects.get(name="text")
    permission = Permission.objects.get(codename="view_run")
    for row, theirs, mine in (
        (card, {"column": "Done", "assignee": "teammate"}, {"title": "Mine"}),
        (card.column, {"position": 3}, {"name": "Later"}),
        (record.model, {"read": "support"}, {"write": "sales"}),
        (field, {"required": "on"}, {"name": "note"}),
        (role, {"permissions": permission.pk}, {"name": "reader"}),
    ):
        stale = opened(owner, row)
        assert [opened(owner, row).send(**theirs).status_code, stale.send(**mine).status_code] == [302, 302]
        shown = opened(owner, row).values
        assert {name: shown[name] for name in theirs | mine} == {k: [str(v)] for k, v in (theirs | mine).items()}


def test_a_conflict_saves_nothing_until_it_has_been_seen(owner, card):
    stale = opened(owner, card)
    opened(owner, card).send(column="Done", description="", assignee="owner")
    asked = stale.refused(title="Mine", column="Doing", description="Mine too")
    assert asked.theirs == ["(empty)", "Done"]
    assert [asked.values[name] for name in ("title", "column", "assignee")] == [["Mine"], ["Doing"], ["owner"]]
    assert Card.objects.get().title == ODD
    opened(owner, card).send(column="To do")
    asked = asked.refused()
    assert asked.theirs == ["To do"]
    asked.send()
    assert Card.objects.values_list("title", "description", "column__name").get() == ("Mine", "Mine too", "Doing")


def test_the_same_change_by_two_is_no_conflict_and_a_refusal_forgets_nothing(owner, card):
    stale = opened(owner, card)
    opened(owner, card).send(title="Same", column="Done")
    again = stale.refused(title="Same ", assignee="nobody")
    assert (again.theirs, "no member" in again.page.text) == ([], True)
    opened(owner, card).send(description="Theirs")
    again.send(assignee="owner")
    assert Card.objects.values_list("description", "column__name", "assignee").get() == (
        "Theirs",
        "Done",
        owner.user.pk,
    )


def test_a_stale_form_gives_no_role_back_and_no_secret_its_old_value(owner, acme):
    member = Membership.objects.get(user=acme.teammate)
    untouched, edited = opened(owner, member), opened(owner, member)
    opened(owner, member).send(roles=[])
    untouched.send()
    assert edited.refused(roles=["viewer", "builder"]).theirs == ["(empty)"]
    assert not member.roles.exists()

    stale = opened(owner, secrets.set_secret(acme.owner, acme.org, "KEY", "the first"))
    secrets.set_secret(acme.owner, acme.org, "KEY", "the second", roles=["admin", "a, b"])
    asked = stale.refused(value="the first", hosts="example.com")
    assert "never shown" in asked.theirs[0]
    assert not re.search("the (first|second)", asked.page.text)
    asked.send(value="the second")
    saved = secrets.summary(Secret.objects.get())
    assert (saved["hosts"], saved["roles"]) == (["example.com"], ["admin", "a, b"])


def test_fields_that_came_or_went_meanwhile(owner, record):
    untouched, edited, gone = opened(owner, record), opened(owner, record), Field.objects.get(name="text")
    owner.ok("POST", f"data/models/{record.model_id}/fields/", name="new", type="text")
    owner.ok("PUT", f"data/records/{record.pk}/", values={"new": "Theirs"})
    owner.ok("DELETE", f"data/fields/{gone.pk}/", discard="true")
    assert "A long note" in edited.send(**{gone.key: "A long note"}).text
    assert untouched.send().status_code == 302
    assert Record.objects.get().whole()["new"] == "Theirs"


def test_what_was_typed_for_a_deleted_row_is_given_back(owner, acme, card):
    secret = secrets.set_secret(acme.owner, acme.org, "KEY", "the first")
    forms = opened(owner, card), opened(owner, secret)
    card.delete()
    secret.delete()
    gone = forms[0].send(description="<A long text>")
    assert (gone.status_code, gone.context["typed"][-1]) == (404, "<A long text>")
    assert "&lt;A long text&gt;" in gone.text
    assert forms[1].send(value="the second", hosts="example.com").context["typed"] == ["example.com"]


def test_limits_on_data_follow_a_renamed_role(owner, acme, record):
    role = Role.objects.create(organization=acme.org, name="sales")
    Model.objects.update(access={"sales": "read", "other": "write"})
    Record.objects.update(access={"sales": "write"})
    far = Model.objects.create(organization=acme.other, name="far", access={"sales": "read"})
    assert "a quote or a comma" in opened(owner, role).send(name="sales, north").text
    opened(owner, role).send(name="selling")
    assert [each.access for each in (Model.objects.get(name="lead"), Record.objects.get())] == [
        {"selling": "read", "other": "write"},
        {"selling": "write"},
    ]
    assert Model.objects.get(name="far").access == far.access


def test_a_page_without_a_queryset_stays_within_the_users_organizations(owner, outsider, rf):
    class Plain(screens.FormAdmin):
        view_permissions = ("flags.view_flag",)

    def shown(model, person):
        (request := rf.get("/")).user = person.user
        return Plain(model, admin.site).get_queryset(request).exists()

    owner.make("flags/", name="a")
    assert (shown(Flag, owner), shown(Flag, outsider)) == (True, False)
    assert (shown(Permission, owner), shown(Permission, outsider)) == (False, True)  # who has it in the default one


def test_a_page_that_the_browser_kept_can_undo_its_own_change(owner):
    form = opened(owner, Flag.objects.get(pk=owner.make("flags/", name="a")["id"]))
    for enabled in (["on"], [], ["on"]):
        assert form.send(enabled=enabled).status_code == 302
        assert Flag.objects.get().enabled == bool(enabled)
    Flag.objects.update(enabled=False)
    form.send(enabled="on")  # a repeat
    form.send(enabled="on", description="More")
    assert Flag.objects.values_list("enabled", "description").get() == (False, "More")


def test_a_form_sent_twice_acts_once_and_leads_to_the_same_place(owner, card, record):
    for path, model, typed in (
        ("wiki/page/add/", Page, {"title": "One"}),
        ("kanban/board/add/", Board, {"name": "One"}),
        (f"data/record/add/?model={record.model_id}", Record, {}),
    ):
        before, form = model.objects.count(), Form(owner.client, f"/admin/{path}")
        assert form.send(**typed).url == form.send(**typed).url
        assert model.objects.count() == before + 1
    Form(owner.client, form.url).send()
    form.send(read="sales")
    assert Record.objects.count() == 4
    form = opened(owner, card)
    assert form.send(remove="Delete").url == form.send(remove="Delete").url


def test_a_credential_is_repeated_briefly_and_never_made_again(owner, teammate):
    Token.objects.all().delete()
    form = Form(owner.client, "/admin/automations/token/add/")
    token = credential(form.send(name="a"))
    assert credential(form.send(name="a")) == token
    assert not [each for each in (token, *form.values["_submission"]) if each in str(Submission.objects.values().get())]
    clock.skip(29 * DAY)
    pruner.prune_the_rest()
    assert "done already" in owner.client.get(form.send(name="a").url).text
    clock.skip(2 * DAY)
    pruner.prune_the_rest()
    assert not Submission.objects.exists()
    again = form.refused(name="a")
    assert ("too long ago" in again.page.text, Token.objects.count()) == (True, 1)
    own = credential(again.send())
    assert credential(teammate.client.post(form.url, again.values)) != own


@pytest.mark.parametrize("damage", [{"_seen": "["}, {"_seen": "[1]"}, {"_submission": "\0"}])
def test_a_damaged_form_is_refused_and_keeps_what_was_typed(owner, card, damage):
    assert opened(owner, card).refused(title="Mine", **damage).values["title"] == ["Mine"]
    assert Card.objects.get().title == ODD


def together(person, sendings):
    start = Barrier(len(sendings))

    def send(form, typed):
        (client := Client()).cookies.update(person.client.cookies)
        start.wait(30)
        return client.post(form.url, form.values | typed)

    with ThreadPoolExecutor(len(sendings)) as pool:
        sent = [pool.submit(elsewhere(lambda each=each: send(*each))) for each in sendings]
    return [each.result() for each in sent]


def test_requests_that_are_under_way_together(transactional_db, owner):
    form = Form(owner.client, "/admin/wiki/page/add/")
    assert len({each.url for each in together(owner, [(form, {"title": "One"})] * 3)}) == 1
    form = Form(owner.client, "/admin/automations/token/add/")
    assert len(set(map(credential, together(owner, [(form, {"name": "One"})] * 3)))) == 1
    owner.make("flags/", name="a")
    for row, name in ((Page.objects.get(), "body"), (Flag.objects.get(), "description")):
        answers = together(owner, [(opened(owner, row), {name: text}) for text in "abc"])
        statuses = [each.status_code for each in answers]
        assert sorted(statuses) == [200, 200, 302]
        row.refresh_from_db()
        assert getattr(row, name) == "abc"[statuses.index(302)]


@pytest.mark.two_writers
def test_a_form_waits_for_a_write_that_is_not_committed_yet(transactional_db, owner, card):
    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    form = opened(owner, card)
    with (
        ThreadPoolExecutor(1) as pool,
        open_transaction(lambda: cards.change(owner.user, card, "Done", title="Theirs")),
    ):
        sent = pool.submit(elsewhere(lambda: form.refused(title="Mine")))
        wait_for(is_waiting, "the form to wait")
    assert (sent.result().theirs, sent.result().values["column"]) == (["Theirs"], ["Done"])
