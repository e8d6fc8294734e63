import pytest
from django.contrib.auth.models import User

from automations.flows import publishing, running
from automations.models import Flow, Run
from automations.runs import clock, reading
from automations.runs.maintenance import pruner
from tests.building import flow, node, step
from tests.harness import Flows, drain, work

GATE = node("gate", "core.transform", expression="1 / trigger.ok")
COUNTER = flow(
    node("get", "state.get", key="n", default=0),
    node("set", "state.set", key="n", value="{{ add $json 1 }}"),
    GATE,
    node("again", "state.get", key="n"),
)
FEED = flow(
    node("new", "list.only_new", items="{{ trigger.entries }}", key="meta.id"),
    node("nap", "core.delay", seconds=60),
    GATE,
    node("out", ids="{{ steps.new.items }}"),
)


def entries(*ids, ok=1):
    return {"entries": [{"meta": {"id": each}} for each in ids], "ok": ok}


def ids(run):
    return run["output"] and [each["meta"]["id"] for each in run["output"]["ids"]]


def test_state_takes_hold_only_if_the_run_succeeds_and_outlives_its_runs(flows):
    assert [flows.run(COUNTER, {"ok": ok})["output"] for ok in (1, 0, 1)] == [{"value": 1}, None, {"value": 2}]
    Run.objects.all().delete()
    assert flows.output(COUNTER, {"ok": 1}) == {"value": 3}
    assert flows.output({**COUNTER, "name": "Another"}, {"ok": 1}) == {"value": 1}


def test_a_test_writes_nothing_and_reads_only_if_it_is_the_owners(flows):
    flows.run(COUNTER, {"ok": 1})
    for user, expected in [(flows.user, 2), (flows.user, 2), (User.objects.create_superuser("editor"), 1)]:
        run_id = running.start_draft(Flow.objects.get(), {"ok": 1}, user=user)
        drain()
        assert reading.record(user, run_id)["output"] == {"value": expected}


def test_only_new(flows):
    runs = [entries(1, 2, 1), entries("2", 3, ok=0), entries(2, 3, 4), entries(4)]
    assert [ids(flows.run(FEED, each)) for each in runs] == [[1, 2], None, [3, 4], []]
    assert 'no "meta.id"' in flows.run(FEED, {"entries": [{}]})["error"]


def test_runs_that_overlap_do_not_both_get_an_element(flows):
    first = flows.start(FEED, entries(1, 2))
    work()
    second = flows.start(FEED, entries(2, 3))
    drain()
    assert [ids(flows.record(each)) for each in (first, second)] == [[1, 2], [3]]


def test_a_key_goes_after_ninety_days_without_being_seen(flows):
    flows.run(FEED, entries(1, 2))
    flows.run({**COUNTER, "name": "Counter"}, {"ok": 1})
    for days, expected in [(89, []), (2, [2])]:
        clock.skip(days * 24 * 3600)
        pruner.prune()
        assert ids(flows.run(FEED, entries(1, *expected))) == expected
    assert flows.output({**COUNTER, "name": "Counter"}, {"ok": 1}) == {"value": 2}


def test_a_new_owner_gets_the_keys(flows):
    flows.run(FEED, entries(1))
    heir = Flows(User.objects.create_superuser("heir"))
    publishing.take_over(heir.user, Flow.objects.get())
    assert ids(heir.run(FEED, entries(1, 2))) == [2]


def feeds(*names, source="all"):
    """Each node reads the payload's list at its own position, and is fed by `source`."""
    each = (node(name, "list.only_new", items=f"{{{{ steps.{source}.lists.{n} }}}}") for n, name in enumerate(names))
    found = [f"{{{{ steps.{name}.items }}}}" for name in names]
    return flow(node(source, lists="{{ trigger }}"), *each, node("out", found=found))


def test_keys_follow_nodes_that_are_renamed_in_a_file(flows):
    def new(document, *lists):
        return flows.output(document, list(lists))["found"]

    assert new(feeds("a", "b"), [1], [2]) == [[1], [2]]
    renamed = feeds("d", "c", source="every")
    test = running.start_draft(Flow.objects.get(), [[1, 2], [1, 2]], user=flows.user, document=renamed)
    drain()
    assert flows.record(test)["output"]["found"] == new(renamed, [1, 2], [1, 2]) == [[2], [1]]
    assert new(feeds("e", "c", "a"), [1, 3], [2], [1]) == [[3], [], [1]]
    publishing.roll_back(flows.user, Flow.objects.get(), 2)
    run_id = running.start("Test", [[3, 4], [2]], user=flows.user)
    drain()
    assert flows.record(run_id)["output"]["found"] == [[4], []]


def test_a_node_that_reads_something_else_inherits_no_keys(flows):
    flows.run(flow(node("orders", "list.only_new", items="{{ trigger.orders }}")), {"orders": [1]})
    tickets = flow(node("tickets", "list.only_new", items="{{ trigger.tickets }}"))
    assert flows.output(tickets, {"tickets": [1]})["items"] == [1]


@pytest.mark.parametrize("items", ["{{{{ steps.{}.items }}}}", "{{{{ $json.items }}}}"])
def test_nodes_are_told_apart_by_the_nodes_that_feed_them(flows, items):
    def new(names, **given):
        sources = [node(source, items=f"{{{{ trigger.{source} }}}}") for source in given]
        nodes = [node(name, "list.only_new", items=items.format(source)) for source, name in names.items()]
        edges = " ".join([*(f"start>{source}" for source in given), *map(">".join, names.items())])
        return step(flows.run(flow(*sources, *nodes, edges=edges), given), nodes[-1]["name"])["output"]["items"]

    assert new({"issues": "a", "orders": "b"}, issues=[1], orders=[7], leads=[]) == [7]
    assert new({"orders": "c"}, issues=[], orders=[1, 7], leads=[]) == [1]
    assert new({"leads": "d"}, issues=[], orders=[], leads=[1, 7]) == [1, 7]


@pytest.mark.parametrize(
    ("key", "written", "at_once", "expected"),
    [
        ("count", "count", 1, [1, 2, 3, 4]),
        ("n:{{ trigger.who }}", "n:{{ trigger.who }}", 2, [1, 2, 1, 3]),
        ("{{ $workflow.id }}", "{{ $workflow.id }}", 1, [1, 2, 3, 4]),
        ("n:{{ $json.who }}", "n:{{ trigger.who }}", 1, [1, 2, 1, 3]),
        ("n:{{ trigger.who }}", "m:{{ trigger.who }}", 4, [1, 1, 1, 1]),
    ],
)
def test_runs_that_read_and_write_one_key_take_turns(flows, key, written, at_once, expected):
    counting = flow(
        node("old", "state.get", key=key, default=0),
        node("pause", "core.delay", seconds=60),
        node("new", "state.set", key=written, value="{{ add $json 1 }}"),
    )
    published = flows.publish(counting).flow
    runs = [running.start(published, {"who": who}, user=flows.user) for who in "aaba"]
    work()
    assert Run.objects.filter(status="waiting").count() == at_once
    drain()
    counts = [step(flows.record(each), "new")["output"]["value"] for each in runs]
    assert counts == expected
