"""Whose runs reach a paired browser, and what its token can do."""

from uuid import uuid4

import pytest

from automations import start
from automations.browser import bridge, pairing
from automations.errors import NotFound
from automations.flows import editing, publishing, running
from automations.models import BrowserCommand, Pairing
from automations.runs import clock
from automations.runs.polling import waiters
from automations.testing import Engine
from tests.browser.shop import flow_of, go

FLOW = flow_of({"definition": {"steps": [go("https://example.com")]}, "bridge": True})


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


def test_a_browser_serves_only_what_its_user_owns_and_has_vouched_for(engine, owner, editor):
    def outcome(run_id):
        engine.drain()
        return engine.record(run_id)["error"]

    for user in (owner, editor):
        paired(engine, user)
    Pairing.objects.update(seen_at=clock.after(-3600))  # so that the error says whose browser would have served
    flow = engine.publish(FLOW)
    assert "The browser of owner is not online" in outcome(start(flow, user=editor))
    assert "The browser of owner is not online" in outcome(running.start_draft(flow, {}, user=owner))
    assert "editor does not own this one" in outcome(running.start_draft(flow, {}, user=editor))

    publishing.take_over(editor, flow)
    assert "Another user published this version" in outcome(start(flow.pk, user=editor))
    assert "owner saved this draft" in outcome(running.start_draft(flow, {}, user=editor))
    editing.import_flow(editor, FLOW, engine.organization, publish=True)
    assert "The browser of editor is not online" in outcome(start(flow.pk, user=editor))
