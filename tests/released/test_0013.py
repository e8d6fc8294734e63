"""The migration that links earlier runs to their records."""

import pytest
from django.core.management import call_command

import automations
from automations.models import Notification, RecordLink, Run
from tests.building import flow, node
from tests.harness import work
from tests.runs.test_erasing import TEXT, holding
from tests.runs.test_records import runs_of
from tests.shop.models import Note, Parcel, Shop


@pytest.mark.parametrize("has_admin", [True, False])
def test_earlier_runs_and_notifications_are_found_by_record(transactional_db, flows, monkeypatch, has_admin):
    if not has_admin:
        monkeypatch.setattr("automations.flows.failures.admin_link", lambda *_: "")
    on_notes = node("in", "trigger.record", model="shop.note")
    flows.publish(
        flow(on_notes, node("tell", "notification.send", title=TEXT), node("fail", "core.fail", message=TEXT))
    )
    flows.publish(flow(on_notes, node("ask", "core.human_in_loop", title=TEXT), name="Asks"))
    ann, bart = (Note.objects.create(text=text) for text in ("Annabel", "Bartholomew"))
    parcel = Parcel.objects.create(shop=Shop.objects.create(org=flows.organization), weight=1)
    flows.start(flow(node("get", "record.get", model="shop.Note", id=ann.pk), name="Gets"))
    flows.start(flow(node("find", "record.find", model="shop.note"), name="Finds"))
    flows.start(flow(node("find", "record.find", model="shop.parcel"), name="Finds no ids"))
    flows.start(flow(name="Unrelated"), {"model": "shop.note", "id": ann.pk})
    work()
    automations.start("Test", record=ann, user=flows.user)

    call_command("migrate", "automations", "0011", verbosity=0)
    call_command("migrate", verbosity=0)

    assert (len(runs_of(ann)), len(runs_of(bart)), RecordLink.objects.filter(record="").count()) == (4, 2, 2)
    assert (automations.erase(ann), holding("Annabel")) == (5, set())
    assert (automations.erase(parcel), Run.objects.count(), Notification.objects.get().title) == (1, 3, "Bartholomew")
