"""Whose runs reach a paired browser, and what its token can do."""

from uuid import uuid4

import pytest

from automations import start
from automations.browser import bridge, pairing
from automations.errors import Denied, NotFound
from automations.flows import editing, publishing, running
from automations.flows.finding import find_flow
from automations.models import BrowserCommand, Pairing
from automations.runs import clock, control
from automations.runs.polling import waiters
from automations.testing import Engine
from tests import building
from tests.browser.shop import flow_of, go

FLOW = flow_of({"definition": {"steps": [go("https://example.com")]}, "bridge": True})
THEIRS = flow_of({"definition": {"steps": [go("https://example.org")]}, "bridge": True})


@pytest.fixture
def engine(owner):
    with Engine(owner) as made:
        yield made


@pytest.fixture
def editor(django_user_model):
    return django_user_model.objects.create_superuser("editor")


@pytest.fixture
def post(client):
    def send(path, credential, body=None):
        headers = {"Authorization": f"Bearer {credential}"}
        return client.post(f"/browser/{path}", body or {}, content_type="application/json", headers=headers)

    return send


def paired(engine, user):
    return pairing.accept(pairing.offer(user, engine.organization, f"Laptop of {user}"))


def test_a_code_works_once_and_not_for_long(engine, owner, post):
    code, late = (pairing.offer(owner, engine.organization, "Laptop") for _ in range(2))
    assert post("poll", code).status_code == 401
    token = post("pair", code).json()["token"]
    assert post("poll", token).json() == {"command": None}
    assert post("poll", token, {"answer": 1}).status_code == 400
    clock.skip(pairing.CODE_MINUTES * 60 + 1)
    assert [post("pair", each).status_code for each in (code, late, token)] == [401] * 3
    owner.is_active = False
    owner.save()
    assert post("poll", token).status_code == 401


def test_nobody_sees_revokes_or_answers_for_the_browser_of_another(engine, owner, editor, post, client):
    (mine, my_token), (_, their_token) = paired(engine, owner), paired(engine, editor)
    command = mine.commands.create(request='{"verb":"enter"}', expires_at=clock.after(60))
    assert post("poll", their_token).json() == {"command": None}
    assert post("poll", my_token).json() == {"command": {"id": str(command.pk), "verb": "enter"}}
    assert post("poll", my_token).json() == {"command": None}
    post("poll", their_token, {"answer": {"id": str(command.pk), "value": "forged"}})
    assert BrowserCommand.objects.get().answer == ""
    client.force_login(editor)
    assert client.get(f"/admin/automations/pairing/{mine.pk}/change/").status_code == 404
    with pytest.raises(NotFound):
        pairing.revoke(editor, mine.pk)


def test_polling_holds_no_thread(engine, owner, post, monkeypatch, settings):
    settings.AUTOMATIONS_MAX_WAITING_REQUESTS = 1
    waits = []
    monkeypatch.setattr(bridge, "_polling", lambda seconds: waits.append(seconds) or ())
    mine, token = paired(engine, owner)
    first, second = (mine.commands.create(request="{}", taken=True, expires_at=clock.after(60)).pk for _ in range(2))
    post("poll", token)
    post("poll", token, {"answer": {"id": str(uuid4())}})
    with waiters():
        post("poll", token, {"answer": {"id": str(first)}})
    assert not waits
    for _ in range(2):
        post("poll", token, {"answer": {"id": str(second)}})
    assert len(waits) == 1


@pytest.fixture
def outcome(engine, owner, editor):
    """A run's error. Both users' browsers are offline, so that it says whose would have served."""
    for user in (owner, editor):
        paired(engine, user)
    Pairing.objects.update(seen_at=clock.after(-3600))

    def error_of(run_id):
        engine.drain()
        return engine.record(run_id)["error"]

    return error_of


def test_a_browser_serves_only_what_its_user_owns_and_has_published(engine, editor, outcome):
    flow = engine.publish(FLOW)
    assert "The browser of owner is not online" in outcome(start(flow, user=editor))
    publishing.take_over(editor, flow)
    assert "Another user published this version" in outcome(start(flow.pk, user=editor))
    editing.import_flow(editor, FLOW, engine.organization, publish=True)
    assert "The browser of editor is not online" in outcome(start(flow.pk, user=editor))


def test_a_test_uses_the_browser_of_whoever_started_it(engine, owner, editor, outcome):
    flow = engine.publish(FLOW)
    for user in (editor, owner):
        assert f"The browser of {user} is" in outcome(running.start_draft(flow, {}, user=user, document=FLOW))
    assert "Another user saved this draft" in outcome(running.start_draft(flow, {}, user=editor))
    own = running.start_draft(flow, {}, user=owner)
    editing.import_flow(editor, THEIRS, engine.organization)
    assert "The browser of owner is" in outcome(own)
    assert "The browser of editor is" in outcome(running.start_draft(flow, {}, user=editor))
    for mode in ("continue", "restart"):
        with pytest.raises(Denied):
            control.retry(editor, own, control.Retry(mode=mode))


def test_a_save_that_races_with_a_test_does_not_reach_the_testers_browser(engine, owner, editor, outcome):
    flow = find_flow(owner, engine.publish(FLOW))
    editing.import_flow(editor, THEIRS, engine.organization)
    tricked = running.start_draft(flow, {}, user=owner)
    editing.import_flow(owner, FLOW, engine.organization)
    assert "Another user saved this draft" in outcome(tricked)
    for mode in ("continue", "restart"):
        assert "Another user saved this draft" in outcome(control.retry(owner, tricked, control.Retry(mode=mode)))


def test_a_call_is_no_way_into_anothers_browser(engine, owner, editor, outcome):
    engine.publish(FLOW)
    engine.publish(building.flow(building.node("call", "core.call_flow", flow=FLOW["name"]), name="Between"))
    caller = building.flow(building.node("call", "core.call_flow", flow="Between"), name="Caller")
    flow = engine.publish(caller)
    assert "The browser of owner is" in outcome(running.start_draft(flow, {}, user=owner))
    assert "a test cannot reach the browser of owner" in outcome(running.start_draft(flow, {}, user=editor))
    editing.import_flow(editor, caller | {"settings": {"timeout_seconds": 10**6}}, engine.organization)
    assert "Another user saved the calling draft" in outcome(running.start_draft(flow, {}, user=owner))
