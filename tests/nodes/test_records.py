from decimal import Decimal

import pytest

import automations
from automations.graph.issues import InvalidFlow
from automations.records import sources
from tests.building import flow, node, statuses
from tests.harness import drain, payloads, work
from tests.organizations import BASICS, grant
from tests.shop.models import Note, Order, Shop


@pytest.fixture
def act(acme):
    """Runs one record node, and gives its output or its error."""

    def run(action, model="shop.order", **settings):
        record = acme.flows.run(flow(node("a", f"record.{action}", model=model, **settings)))
        assert len(statuses(record, "a")) == 1  # no error here is worth a retry
        return record["error"] or record["output"]

    return run


def test_create_get_update_upsert_and_delete(acme, act):
    made = act("create", values={"shop": acme.shop.pk, "code": 7, "total": 19.9})
    assert (made["record"]["total"], made["record"]["code"], "card" in made["record"]) == ("19.90", "7", False)
    assert act("get", id=str(made["id"])) == made
    assert act("update", id=made["id"], values={"status": "paid"})["record"]["status"] == "paid"
    upserts = [act("upsert", match={"code": code}, values={"shop": acme.shop.pk, "total": "1"}) for code in "78"]
    assert [(each["created"], each["record"]["code"]) for each in upserts] == [(False, "7"), (True, "8")]
    assert act("delete", id=made["id"])["record"]["code"] == "7"
    assert list(Order.objects.values_list("code", "total")) == [("8", Decimal(1))]


def test_find_filters_orders_and_pages(acme, act):
    for number in range(5):
        Order.objects.create(shop=acme.shop, code=f"A{number}", total=number)
    where = {"total": {"gte": "1", "neq": 3}, "code": {"starts_with": "a"}, "ends_at": {"is_null": True}}
    pages = [act("find", where=where, order=["-total"], limit=2, offset=offset) for offset in (0, 2)]
    assert [([row["code"] for row in page["records"]], page["next_offset"]) for page in pages] == [
        (["A4", "A2"], 2),
        (["A1"], None),
    ]


@pytest.mark.parametrize(
    ("action", "settings", "message"),
    [
        ("update", {"values": {"status": "nonsense"}}, "not a valid choice"),
        ("update", {"values": {"total": "1.234"}}, "decimal places"),
        ("update", {"values": {"code": ["a"]}}, "cannot hold a list"),
        ("update", {"values": {"code": "a\0"}}, "NUL"),
        ("update", {"values": {"shop": "x"}}, "expected a number"),
        ("update", {"values": '{{ jsonParse "{\\"card\\": 1}" }}'}, 'no writable field "card"'),
        ("find", {"where": '{{ jsonParse "{\\"card\\": 1}" }}'}, 'no exposed field "card"'),
        ("find", {"order": ["shop__org"]}, "no exposed field"),
        ("find", {"where": {"code": "{{ trigger.misspelt }}"}}, "cannot take null"),
        ("find", {"where": {"code": {"regex": "."}}}, "no operator"),
        ("find", {"where": {"total": "many"}}, "decimal number"),
        ("find", {"where": {"shop": {"contains": "1"}}}, "Unsupported lookup"),
        ("find", {"where": {"id": 1.5}}, "cannot hold 1.5"),
        ("get", {"id": "x"}, "expected a number"),
    ],
)
@pytest.mark.usefixtures("unchecked")
def test_bad_values_fail_clearly_and_change_nothing(acme, act, action, settings, message):
    order = Order.objects.create(shop=acme.shop)
    before = Order.objects.values().get()
    assert message in act(action, **({"id": order.pk} if action == "update" else {}), **settings)
    assert Order.objects.values().get() == before


def test_a_field_that_is_not_writable_does_not_validate(act):
    with pytest.raises(InvalidFlow, match='no writable field "ends_at"'):
        act("create", values={"ends_at": None})


def test_rows_that_the_owner_may_not_see_or_change(acme, act):
    grant(acme.owner, acme.other, *BASICS)  # a member of both carries nothing across
    mine, hidden, far = (Order.objects.create(shop=shop) for shop in (acme.shop, acme.hidden_shop, acme.far_shop))
    locked = Order.objects.create(shop=acme.shop, status="locked")
    before = list(Order.objects.order_by("pk").values())
    assert [row["id"] for row in act("find")["records"]] == [mine.pk, locked.pk]
    for order in (hidden, far):
        assert "There is no shop.order" in act("get", id=order.pk)
        assert "reach" in act("create", values={"shop": order.shop_id})
        assert "reach" in act("update", id=mine.pk, values={"shop": order.shop_id})
    for order in (hidden, far, locked):
        assert "There is no shop.order" in act("update", id=order.pk, values={"total": 1})
        assert "There is no shop.order" in act("delete", id=order.pk)
    assert list(Order.objects.order_by("pk").values()) == before


def test_a_row_may_be_locked_but_no_cascade_reaches_it_then(acme, act):
    grant(acme.owner, acme.org, *BASICS, "add_shop", "delete_shop", "delete_parcel")
    assert (
        act("update", id=Order.objects.create(shop=acme.shop).pk, values={"status": "locked"})["record"]["status"]
        == "locked"
    )
    assert "would go with it" in act("delete", model="shop.shop", id=acme.shop.pk)
    assert Shop.objects.get(pk=act("create", model="shop.shop", values={"name": "New"})["id"]).org == acme.org


@pytest.mark.usefixtures("unchecked")
def test_a_model_without_an_organization_is_only_the_default_ones(acme, act):
    grant(acme.owner, acme.org, "add_flow", "view_note")
    assert "only the default one" in act("find", model="shop.note")


@pytest.mark.usefixtures("unchecked")
def test_each_action_takes_its_permission_and_so_does_a_cascade(acme, act):
    order = Note.objects.create(order=Order.objects.create(shop=acme.shop)).order
    assert "shop.delete_note" in act("delete", id=order.pk)
    grant(acme.owner, acme.org, "add_flow")
    assert "shop.view_order" in act("find")
    assert "shop.add_order" in act("create", values={})
    assert "shop.change_order" in act("update", id=order.pk, values={})
    assert "shop.delete_order" in act("delete", id=order.pk)


def test_a_right_revoked_during_a_delay_stops_the_next_step(acme):
    create = node("a", "record.create", model="shop.order", values={"shop": acme.shop.pk})
    run_id = acme.flows.start(flow(node("nap", "core.delay", seconds=60), create))
    work()
    grant(acme.owner, acme.org, "add_flow")
    drain()
    assert ("shop.add_order" in acme.flows.record(run_id)["error"], Order.objects.count()) == (True, 0)


def test_a_source_need_not_be_a_model(acme, act, monkeypatch):
    class Planets:
        name = "sky.planet"

        def check_fields(self, names, use="read"):
            pass

        def visible_ids(self, reach, ids):
            return [each for each in ids if each != "pluto"]

        def get(self, reach, id):
            return id, {"seen_by": reach.user.username}

    monkeypatch.setattr(sources, "_finders", list(sources._finders))
    automations.add_record_sources({"sky.planet": Planets()}.get)
    assert act("get", model="sky.planet", id="mars")["record"] == {"seen_by": "owner"}
    acme.flows.publish(flow(node("in", "trigger.record", model="sky.planet"), name="Sky"))
    changes = [automations.RecordChange("created", name, {}, None, acme.org.pk) for name in ("mars", "pluto")]
    automations.report_changes(Planets(), changes)
    assert [each["id"] for each in payloads("Sky")] == ["mars"]
