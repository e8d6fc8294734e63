import json
from datetime import timedelta

import pytest

import automations
from automations.designing.choices import choices
from automations.runs import clock
from automations_site.modules.data import defining
from automations_site.modules.data.models import Record
from tests.building import flow, node
from tests.modules.conftest import hold

FIELDS = [
    {"name": "name", "type": "text", "required": True},
    {"name": "worth", "type": "number"},
    {"name": "warm", "type": "boolean"},
    {"name": "due", "type": "date"},
    {"name": "met", "type": "time"},
    {"name": "stage", "type": "choice", "choices": ["new", "won"]},
]


@pytest.fixture
def leads(owner):
    made = owner.make("data/models/", name="lead", fields=FIELDS)
    path = f"data/models/{made['id']}/"
    return {"model": path, "records": f"{path}records/"} | {
        f["name"]: f"data/fields/{f['id']}/" for f in made["fields"]
    }


@pytest.fixture
def add(owner, leads):
    def post(name, access=None, **values):
        made = owner.ok("POST", leads["records"], values={"name": name, **values}, access=access)
        return f"data/records/{made['id']}/"

    return post


def found(person, **settings):
    answer = person.node("record.find", model="data.lead", **settings)
    return answer if isinstance(answer, str) else "".join(each["name"] for each in answer["records"])


def test_values_are_kept_exactly(owner, add):
    path = add("é", worth="8202522731445525542.10", warm=False, due="2030-01-31", met="2030-01-31T10:30+01:00")
    assert list(owner.ok("GET", path)["record"].values())[1:] == [
        *("é", "8202522731445525542.10", False, "2030-01-31", "2030-01-31T09:30:00Z", None)
    ]


def test_a_bad_value_is_refused_by_its_fields_name(owner, leads):
    bad = {
        "name": [None, "a\0", "x" * 20_001, {"a": 1}],
        "worth": ["NaN", "1e999999999", "1e-999999999", True, "many"],
        "warm": [1],
        "due": ["2030-02-30"],
        "met": ["0001-01-01T00:00+01:00"],
        "stage": ["lost"],
    }
    for name, values in bad.items():
        for value in values:
            assert owner.refusal("POST", leads["records"], values={"name": "a", name: value}).startswith(f"400 {name}:")
    assert 'no field "nme"' in owner.refusal("POST", leads["records"], values={"name": "a", "nme": 1})
    assert owner.rows(leads["records"]) == []


def test_filters_and_order_go_by_the_fields_type(owner, leads, add):
    add("a", worth=10, warm=True, met="2030-01-01T12:00+05:00", stage="won")
    add("b", worth=9.5, warm=False, met="2030-01-01T08:00:00.5Z")
    add("c", worth=-20, met="2030-01-01T08:00Z")
    add("7")
    assert [found(owner, order=[by]) for by in ("worth", "-worth", "met", "-id")] == ["cba7", "abc7", "acb7", "7cba"]
    for where, names in [
        ({"worth": {"gt": -20, "lt": "10.0"}}, "b"),
        ({"worth": {"in": ["10.00", -20]}}, "ac"),
        ({"warm": False}, "b"),
        ({"stage": {"neq": "won"}}, "bc7"),
        ({"worth": {"is_null": True}}, "7"),
        ({"name": 7}, "7"),
        ({"name": {"contains": "A"}}, "a"),
        ({"name": {"contains": "%"}}, ""),
    ]:
        listed = owner.rows(leads["records"], where=json.dumps(where))
        assert found(owner, where=where) == names == "".join(row["record"]["name"] for row in listed[::-1])
    assert "cannot take null" in found(owner, where={"worth": None})
    assert "only for text" in found(owner, where={"worth": {"contains": 1}})
    assert owner.refusal("GET", leads["records"], where="{").startswith("400")


def test_nodes_write_and_the_trigger_hears_only_real_changes(owner, outsider, leads):
    outsider.make("data/models/", name="lead", fields=FIELDS)
    for person in (owner, outsider):
        person.engine.publish(flow(node("in", "trigger.record", model="data.lead")))
    lead = {"model": "data.lead"}
    id = owner.node("record.create", **lead, values={"name": "a"})["id"]
    assert "There is no record" in outsider.node("record.update", **lead, id=id, values={"worth": 1})
    for _ in range(2):
        assert owner.node("record.upsert", **lead, match={"name": "a"}, values={"worth": 5})["id"] == id
    assert owner.node("record.get", **lead, id=str(id)) == owner.node("record.delete", **lead, id=id)
    heard = [(each["operation"], each["changed"], each["record"]["worth"]) for _, each in owner.heard()]
    assert heard == [("created", [], None), ("updated", ["worth"], "5"), ("deleted", [], "5")]
    assert outsider.heard() == []


@pytest.mark.parametrize("field", ["due", "met"])
def test_the_date_trigger(owner, add, field):
    for name, days in (("soon", 3), ("later", 30)):
        time = clock.now() + timedelta(days=days)
        add(name, due=time.date().isoformat(), met=time.isoformat())
    owner.engine.publish(flow(node("in", "trigger.record_date", model="data.lead", field=field)))
    owner.engine.skip(days=4)
    assert [each["record"]["name"] for _, each in owner.heard()] == ["soon"]


def test_permissions_decide_where_no_role_is_named(acme, teammate, outsider, leads, add):
    record = add("a")
    body = {"values": {"name": "b"}}
    calls = [
        ("GET", record, {}),
        ("PUT", record, body),
        ("POST", leads["records"], body),
        ("PUT", leads["name"], {}),
        ("DELETE", record, {}),
    ]

    def answers(person):
        return [person.call(verb, path, **given).status_code for verb, path, given in calls]

    assert (answers(teammate), answers(outsider)) == ([200, 403, 403, 403, 403], [404] * 5)
    hold(acme.teammate, acme.org, "builder")
    assert answers(teammate) == [200, 200, 201, 403, 200]
    with pytest.raises(automations.NotFound):
        outsider.engine.publish(flow(node("in", "trigger.record", model="data.lead")))


@pytest.mark.parametrize("role", ["sales", "7", "é. [x]\\"])
def test_roles_narrow_a_model(acme, owner, teammate, outsider, leads, add, role):
    record = add("a")
    hold(acme.teammate, acme.org, "builder", role, 'x"')
    hold(acme.outsider, acme.other, "admin", role)
    its_flow = teammate.engine.publish(flow())
    for access, expected in [({"x": "write"}, [404, 404]), ({role: "read"}, [200, 403]), ({role: "write"}, [200, 200])]:
        owner.ok("PUT", leads["model"], access=access)
        assert [teammate.call(method, record).status_code for method in ("GET", "PUT")] == expected
        assert ("data.lead" in choices(acme.teammate, its_flow)["fields"]) == (expected[0] == 200)
        assert [person.call("PUT", record).status_code for person in (owner, outsider)] == [200, 404]
    assert "a quote or a comma" in owner.refusal("PUT", leads["model"], access={'x"': "read"})


def test_roles_narrow_a_record_for_lists_nodes_and_triggers(acme, owner, teammate, outsider, leads, add):
    hold(acme.teammate, acme.org, "builder", "sales")
    teammate.engine.publish(flow(node("in", "trigger.record", model="data.lead")))
    paths = [add("o"), add("r", {"sales": "read"}), add("w", {"sales": "write"}), add("h", {"boss": "write"})]
    assert [each["record"]["name"] for _, each in teammate.heard()] == ["o", "r", "w"]
    assert [found(person) for person in (owner, teammate, outsider)] == ["orwh", "orw", 'There is no model "lead".']
    assert len(teammate.rows(leads["records"])) == 3
    assert teammate.call("PUT", paths[2], access={}).status_code == 403
    assert teammate.call("POST", leads["records"], values={"name": "x"}, access={"a": "read"}).status_code == 403
    assert [teammate.call("DELETE", path).status_code for path in paths] == [200, 403, 200, 404]


def test_changing_a_model_never_loses_a_value_unasked(owner, leads, add, monkeypatch):
    monkeypatch.setattr(defining, "_BATCH", 2)
    record, _, odd = add("10", stage="won"), add("9"), add("007")
    assert "409 lead" in owner.refusal("PUT", leads["name"], type="number")
    assert 'holds "won"' in owner.refusal("PUT", leads["stage"], choices=["new"])
    assert found(owner, order=["name"]) == "007109"
    owner.ok("DELETE", odd)
    owner.ok("PUT", leads["name"], type="number")
    assert found(owner, order=["name"]) == "910"
    owner.ok("PUT", leads["stage"], name="step")
    assert owner.ok("GET", record)["record"]["step"] == "won"
    owner.ok("PUT", leads["stage"], choices=["won", "lost"])
    for path, held, left in ((leads["stage"], "1 record.", [(1, 1)] * 2), (leads["model"], "2 records.", [])):
        assert f"in use by {held}" in owner.refusal("DELETE", path)
        owner.ok("DELETE", path, discard=True)
        assert [(len(each.stored), len(each.sortable)) for each in Record.objects.all()] == left
    assert owner.call("GET", record).status_code == 404


def test_a_bad_definition_leaves_nothing_behind(acme, owner):
    text = {"name": "a", "type": "text"}
    for name, fields, cause in [
        ("Two words", [], "small letters"),
        ("a", [text, text], "taken"),
        ("a", [text | {"name": "id"}], "has an id"),
        ("a", [text | {"type": "choice"}], "needs choices"),
        ("a", [text | {"name": f"a{number}"} for number in range(101)], "at most 100"),
    ]:
        assert cause in owner.refusal("POST", "data/models/", organization=acme.org.pk, name=name, fields=fields)
    assert owner.rows("data/models/") == []


@pytest.mark.parametrize("watching", [{"fields": ["worth"]}, {"when": "{{ $json.worth }}"}])
def test_a_flow_says_that_its_field_was_renamed_and_drops_no_change(owner, leads, add, watching):
    record = add("a")
    document = flow(node("in", "trigger.record", model="data.lead", **watching))
    owner.engine.publish(document)
    owner.ok("PUT", leads["worth"], name="value")
    assert owner.rows("flows/")[0]["problems"] == ['"in": data.lead has no exposed field "worth".']
    owner.ok("PUT", record, values={"value": 5})
    run = owner.engine.assert_started("Test")
    assert (run["status"], run["trigger"]["record"]["value"]) == ("failed", "5")
    with pytest.raises(automations.Invalid, match="cannot be published"):
        owner.engine.publish(document)
