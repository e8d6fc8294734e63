import json

import pytest
from django.apps import apps
from django.core.management import call_command

from automations import values
from automations.access import secrets
from automations.errors import Conflict, Denied
from automations.flows import editing, publishing, running, secret_names
from automations.graph import catalog
from automations.graph.issues import InvalidFlow
from automations.mcp import changing
from automations.models import Flow
from tests.building import flow, node
from tests.organizations import BASICS, grant

TOKEN = "ghp_a1B2c3D4e5F6g7H8"
PASTED = [
    *(TOKEN, "AKIAIOSFODNN7EXAMPLE", "JBSWY3DPEHPK3PXP", "sk_live_abcdefgh", "xoxb-test-token", "hunter2"),
    *("deadbeefcafebabe", "AB12-CD34-EF56", "123456:ABC", "postgresql://a:b@db/c", "pass{{word", "KEY\n", "A" * 32),
    *(123456, {"cookies": [TOKEN]}, [TOKEN]),
]


def call(secret, **options):
    return node("call", "http.request", url="https://example.com", auth={"type": "bearer", "secret": secret}, **options)


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_app_config("automations").get_models()])


def test_a_name_is_one_that_is_stored_or_made_of_words(acme):
    def refused(*nodes):
        return bool(secret_names.issues_of(flow(*nodes), acme.org.pk))

    assert [each for each in PASTED if not refused(call(each))] == []
    names = ["KEY", "STRIPE_KEY", "S3_KEY_2024", "OAUTH2_SECRET", "stripe_key", ""]
    assert [each for each in names if refused(call(each))] == []
    secrets.set_secret(acme.outsider, acme.other, "odd-Name7", "value")
    assert refused(call("odd-Name7"))
    grant(acme.owner, acme.org, "change_secret")
    secrets.set_secret(acme.owner, acme.org, "odd-Name7", "value")
    assert not refused(call("odd-Name7"), node("data", secret=TOKEN))
    places = [
        call(TOKEN, disabled=True),
        node("in", "trigger.http", path="a", secret=TOKEN),
        node("misspelt", "slack.sned", secret=TOKEN),
        node("act", "browser.action", definition={"steps": [{"do": "type", "secret": TOKEN}]}),
        node("call", "http.request", auth={"type": "oauth2", "secret": "KEY", "refresh_token": TOKEN}),
        node("call", "http.request", auth=TOKEN),
        node("call", "http.paginate", auth={"type": "bearer", "token": TOKEN}),
    ]
    assert [each for each in places if not refused(each)] == []


def test_no_way_in_stores_or_repeats_a_pasted_token(acme, api, tmp_path, caplog, capsys):
    made, pasted, here = editing.create_flow(acme.owner, flow(), acme.org), flow(call(TOKEN)), str(acme.org.pk)
    answers = [
        api(acme.owner, "flows/", {"file": pasted | {"name": "New"}, "organization": here}),
        api(acme.owner, "files/import/", {"file": pasted, "organization": here, "publish": True}),
        api(acme.owner, f"files/read/?flow={made.id}", pasted),
        *(api(acme.owner, f"flows/{made.id}/{path}/", {"file": pasted}) for path in ("test", "drafts", "outline")),
    ]
    assert {answer.json()["issues"][0]["code"] for answer in answers} == {"pasted-secret"}
    check = f"flows/{made.id}/secrets/check-name/"
    answers += [api(user, check, {"name": TOKEN}) for user in (acme.owner, acme.outsider)]
    assert [answer.status_code for answer in answers[-2:]] == [400, 404]
    said = [answer.text for answer in answers]
    for attempt in (
        lambda: changing.save_flow(acme.owner, pasted, 1, flow=str(made.id)),
        lambda: editing.save_changes(acme.owner, made, pasted, 0, flow()),
        lambda: running.start_file(pasted, None, user=acme.owner, organization=acme.org),
    ):
        with pytest.raises(InvalidFlow, match="perhaps the token itself") as caught:
            attempt()
        said.append(values.encode(caught.value.report()))
    (tmp_path / "flow.json").write_text(json.dumps(pasted))
    for path in (tmp_path / "flow.json", tmp_path):
        with pytest.raises(SystemExit):
            call_command("automations", "import", str(path), "--as", "owner", "--org", here)
        said.append("".join(capsys.readouterr()))
        assert "perhaps the token itself" in said[-1]
    assert TOKEN not in f"{said} {caplog.text} {everything_stored()}"


def test_a_token_in_an_old_draft_opens_but_goes_no_further(acme):
    made, old = editing.create_flow(acme.owner, flow(), acme.org), flow(call(TOKEN, disabled=True))
    made.drafts.all().delete()
    Flow.objects.update(draft=values.encode(old))
    assert editing.export_flow(Flow.objects.get()) == old
    with pytest.raises(InvalidFlow):
        publishing.publish(acme.owner, made, 1)
    with pytest.raises(InvalidFlow):
        running.start_draft(made, None, user=acme.owner)
    editing.save_draft(acme.owner, made, flow(call("LATER")), 1)
    assert (made.drafts.count(), TOKEN in everything_stored()) == (2, False)


def test_storing_from_the_editor_takes_the_permission_and_replaces_nothing(acme):
    made = editing.create_flow(acme.owner, flow(), acme.org)
    with pytest.raises(Denied):
        secret_names.store_new(acme.owner, made, "KEY", "first", [], signing=False)
    grant(acme.owner, acme.org, *BASICS, "change_secret")
    secret_names.store_new(acme.owner, made, "KEY", "first", [], signing=False)
    with pytest.raises(Conflict):
        secret_names.store_new(acme.owner, made, "KEY", "second", [], signing=False)
    assert secrets.reveal(acme.owner, acme.org, "KEY").value == "first"


def test_every_secret_settings_help_asks_for_a_name():
    schemas = [each["settings"] for each in catalog.node_types()]
    parts = [part for schema in schemas for part in (schema, *schema.get("$defs", {}).values())]
    fields = [field for part in parts for field in part.get("properties", {}).values()]
    helps = [field["description"] for field in fields if field.get("x-picker") == "secret"]
    assert all(each.startswith("The name of a stored secret, never its value.") for each in helps)
    assert any(each.endswith("About the secret: An access token.") for each in helps)
    assert catalog.describe("crypto.hmac")["settings"]["properties"]["secret"]["x-signing"]
