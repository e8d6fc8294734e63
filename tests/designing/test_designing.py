"""What the editor asks of the server."""

import pytest

from automations.designing.choices import choices
from automations.designing.outline import outline
from automations.designing.variables import variables
from automations.errors import Conflict, Invalid
from automations.flows import editing
from automations.graph import catalog, renaming
from automations.graph.compiler import validate
from automations.limits import Limits
from tests.building import flow, node


def renamed(kind, setting, text, new="total"):
    document = flow(node("set", n=1), node("set1", n=2), node("reader", kind, **{setting: text}))
    result = renaming.rename(document, "set", new, Limits())
    assert not validate(result, Limits()).errors
    return result["nodes"][-1]["settings"][setting]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{{ steps.set.n }} {{steps.set1.n}} steps.set", "{{ steps.total.n }} {{steps.set1.n}} steps.set"),
        ('{{ add steps["set"].n $node["set"].json.n }}', '{{ add steps.total.n $node["total"].json.n }}'),
        ('{{ default "steps.set }}" steps.set1.set }}', '{{ default "steps.set }}" steps.set1.set }}'),
        ({"{{ steps.set }}": ["{{ steps.set | json }}"]}, {"{{ steps.set }}": ["{{ steps.total | json }}"]}),
    ],
)
def test_a_rename_changes_only_real_references(before, after):
    assert renamed("core.constant", "value", before) == after


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("steps.set.n + steps.set1.n  # steps.set", "total", "steps.total.n + steps.set1.n  # steps.set"),
        ("'é' + steps['set'].n + steps.get('set').n", "a b", '\'é\' + steps["a b"].n + steps.get("a b").n'),
        ('  x = steps.set\r\n  f"{steps.set.n}"', "class", '  x = steps["class"]\r\n  f"{steps[\'class\'].n}"'),
        ("steps = {'set': 1}\nsteps.set", "total", "steps = {'set': 1}\nsteps.set"),
    ],
)
def test_a_rename_reaches_into_code(before, new, after):
    assert renamed("core.code", "code", before, new) == after


def test_a_rename_keeps_what_only_new_has_seen_and_refuses_a_bad_name():
    document = flow(node("new", "list.only_new"))
    assert renaming.rename(document, "new", "fresh", Limits())["nodes"][1]["settings"] == {"name": "new"}
    for name, error in [("start", Conflict), (" ", Invalid)]:
        with pytest.raises(error):
            renaming.rename(document, "new", name, Limits())


def test_copies_refer_to_each_other():
    part = {
        "name": "x",
        "nodes": [node("a"), node("b", n="{{ steps.a.n }}{{ steps.c }}")],
        "edges": [{"from": "a", "to": "b"}],
    }
    copies = renaming.copies(part, ["a", "a_2", "c"], Limits())
    assert (copies["edges"], copies["nodes"][1]["settings"]["values"]) == (
        [{"from": "a_3", "to": "b"}],
        {"n": "{{ steps.a_3.n }}{{ steps.c }}"},
    )


def test_every_node_type_describes_itself():
    described = {each["name"]: each for each in catalog.node_types()}
    assert described["record.get"]["settings"]["properties"]["model"]["x-picker"] == "model"
    assert (described["http.request"]["title"], "webhook.deliver" in described) == ("HTTP request", False)


def test_the_outline_says_what_a_trigger_will_do_even_if_the_rest_is_wrong(flows):
    found = flows.publish(flow()).flow
    wrong = node("which", "core.switch", value="{{ nope }}", cases=["a"])
    daily = outline(found, flow(node("in", "trigger.schedule", daily={"at": "9:30"}, timezone="Asia/Tokyo"), wrong))
    assert (daily["valid"], daily["outputs"]["which"], daily["next_times"][0][10:]) == (
        False,
        ("a", "default"),
        "T09:30:00+09:00",
    )
    curl = outline(found, flow(node("in", "trigger.http", path="a", methods=["PUT"])))["webhook"]["curl"]
    assert curl.endswith("/webhook/a -H \"Authorization: Bearer $SECRET\" --json '{}'")
    assert outline(found, [])["issues"][0].code == "invalid-file"
    assert "total" in choices(flows.user, found)["fields"]["shop.order"]


def test_variables_are_those_that_a_node_may_read_with_the_last_values(flows, django_user_model):
    document = flow(
        node("keep", "core.set_variable", name="rate", value=2),
        node("each", "core.for_each", items="{{ trigger.lines }}"),
        node("my gate", "core.condition", left=1, operator="truthy"),
        node("inner"),
        node("after"),
        edges="start>keep>each each:done>after",
    )
    document["edges"] += [{"from": "each", "to": "my gate"}, {"from": "my gate", "to": "inner"}]
    found = editing.import_flow(flows.user, document, flows.organization).flow

    def offered(name, user=flows.user):
        return {
            field["reference"]: field["preview"]
            for group in variables(user, found, document, name)
            for field in group["fields"]
        }

    assert offered("inner")['steps["my gate"].result'] == ""
    flows.run(document, {"lines": [{"sku": 8202522731445525542}]})
    inner = offered("inner")
    assert (inner["$json.sku"], inner["trigger.lines[0].sku"], inner["vars.rate"]) == ("8202522731445525542",) * 2 + (
        "2",
    )
    assert ("steps.each.item" in inner, "steps.each.results" in inner, "steps.after" in inner) == (True, False, False)
    assert ("steps.each.results" in offered("after"), "steps.inner" in offered("after")) == (True, False)
    assert not any(offered("inner", django_user_model.objects.create_user("stranger")).values())
