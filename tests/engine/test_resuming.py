"""However a run is interrupted, it records the same steps and ends the same way."""

import itertools
from collections import Counter

import pytest
from django.db import connection
from hypothesis import example, given, settings
from hypothesis import strategies as st

from automations import TemporaryError
from automations.engine.calls import REPEATED
from automations.graph.compiler import validate
from automations.limits import Limits
from automations.models import Run, Step
from automations.runs import clock, history, transitions
from automations.runs.worker import committer, executor
from tests.building import flow, node
from tests.harness import Killed, let_leases_run_out, skip_to_next_due

EFFECTS = ["probe.pure", "probe.database", "probe.external"]

# Rare among the generated graphs: a node that is pulled in from inside a loop, and read again after it.
PULLED_IN_TWICE = flow(
    node("rate", "probe.external", value={"fails": 1, "v": 2}),
    node("loop", "core.for_each", items=[1, 2]),
    node("body", v="{{ mul $json steps.rate.v }}"),
    node("after", v="{{ steps.rate.v }}", results="{{ $json }}"),
    edges="start>loop>body loop:done>after",
)


@st.composite
def graphs(draw):
    nodes, edges, names = [], [], (f"n{number}" for number in itertools.count())

    def add(kind, **given):
        policy = draw(st.sampled_from([None, None, "continue", "skip", "branch"]))
        nodes.append(node(next(names), kind, **given, on_error=policy, disabled=draw(st.integers(0, 11)) == 11))
        return nodes[-1]["name"]

    def reading(visible):
        seen = [f"{{{{ steps.{name} }}}}" for name in visible] + [f'{{{{ $node["{visible[-1]}"].json }}}}']
        return draw(st.sampled_from(["{{ $json }}", "{{ vars }}", "{{ len (json steps) }}", *seen]))

    def block(outlets, visible, depth):
        for _ in range(draw(st.integers(1 if depth else 3, 3 if depth else 6))):
            kind = draw(st.sampled_from(["loop", "effect", "delay", "if", "variable", "pull", "merge", "fail", "set"]))
            outputs = ["out"]
            if kind == "pull":
                visible.append(add(draw(st.sampled_from(EFFECTS)), value={"fails": 0, "v": reading(visible)}))
            if kind == "loop" and depth < 2:
                name, outputs = add("core.for_each", items=draw(st.sampled_from([[1, 2], [[1], 2, 3], []]))), ["done"]
            elif kind == "effect":
                value = {"fails": draw(st.sampled_from([0, 1, 2, 0, 3])), "v": reading(visible)}
                name = add(draw(st.sampled_from(EFFECTS)), value=value, retry={})
            elif kind == "delay":
                name = add("core.delay", until=f"{2100 + len(nodes)}-01-01")
            elif kind == "if":
                name, outputs = add("core.condition", left=reading(visible), operator="neq", right=2), ["true", "false"]
            elif kind == "variable":
                name = add("core.set_variable", name=draw(st.sampled_from("ab")), value=reading(visible))
            elif kind in ("merge", "fail"):
                name = add(f"core.{kind}")
            else:
                name = add("core.set", v=reading(visible), vars="{{ vars }}", latest=f"{{{{ steps.{visible[-1]} }}}}")
            parents = draw(st.lists(st.sampled_from(outlets[::-1]), min_size=1, max_size=2, unique=True))
            edges.extend(f"{parent}>{name}" for parent in parents)
            if outputs == ["done"]:
                block([f"{name}:each"], [*visible, name], depth + 1)
            errors = ["error"] * (kind in ("fail", "effect") and draw(st.booleans()))
            outlets += [f"{name}:{output}" for output in [*errors, *outputs[::-1]]]
            visible.append(name)

    # At both ends, so that every graph carries a variable across all of its interruptions.
    nodes.extend([node("first", "core.set_variable", name="c", value=1), node("last", vars="{{ vars }}")])
    block(outlets := ["first:out"], ["start"], 0)
    edges.extend(["start>first", *(f"{outlet}>last" for outlet in outlets)])
    return flow(*draw(st.permutations(nodes)), edges=" ".join(edges))


class Probe:
    """Fails as often as its settings say, judged by the record, so that an interruption changes nothing."""

    def __init__(self):
        self.calls = Counter()

    def __call__(self, ctx, value):
        name, iteration = ctx.node_name, str(list(ctx._iteration)).replace(" ", "")
        failures = Step.objects.filter(run=ctx.run_id, node=name, iteration=iteration, status="failed").count()
        if ctx._node.type.effect != "pure":
            self.calls[name, iteration, failures] += 1
        if failures < value["fails"]:
            raise TemporaryError("not yet")
        return {"v": value["v"]}


def finish(flows, document, on_call, wants_pause=lambda: False):
    clock.return_to_present()
    on_call(probe := Probe())
    run_id = flows.start(document, {"n": 1})
    turns = itertools.count()
    while not Run.objects.get(pk=run_id).finished_at:
        assert next(turns) < 1_000, "the run makes no progress"
        try:
            executor.execute(transitions.claim_one(run_id), wants_pause)
        except Killed:
            let_leases_run_out()
        skip_to_next_due()
    run = flows.record(run_id)
    steps = [{key: value for key, value in step.items() if not key.endswith("_at")} for step in run["steps"]]
    return {"steps": steps, **{key: run[key] for key in ("status", "attempt", "output", "error")}}, probe.calls


@settings(max_examples=60)
@given(graphs())
@example(PULLED_IN_TWICE)
def test_pausing_or_dying_at_every_step_changes_nothing(flows, on_call, document):
    assert not validate(document, Limits()).errors
    expected, calls = finish(flows, document, on_call)

    assert finish(flows, document, on_call, wants_pause=lambda: True) == (expected, calls)

    real_save = committer.save
    for commits_first in (True, False):
        deaths = itertools.cycle([True] if commits_first else [True, False])

        def save_and_die(changes, commits_first=commits_first, deaths=deaths):
            # Inside a database node's transaction, dying undoes the write, so it must get through in the end.
            undone = commits_first and changes[0].steps and changes[0].lease and in_node_transaction()
            if not next(deaths) or undone:
                return real_save(changes)
            if commits_first:
                real_save(changes)
            raise Killed

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(committer, "save", save_and_die)
            found, repeated = finish(flows, document, on_call)
        for step in found["steps"]:
            step["logs"] = [line for line in step["logs"] if line != REPEATED]
        assert found == expected
        assert repeated == calls if commits_first else repeated.keys() == calls.keys()


def in_node_transaction():
    return len(connection.atomic_blocks) > 1  # the test's own is the first


def test_resuming_reads_no_finished_item_and_parses_a_long_list_once(flows, monkeypatch):
    read, real = Counter(), history._record
    monkeypatch.setattr(history, "_record", lambda row: read.update([row.node]) or real(row))
    document = flow(node("loop", "core.for_each"), node("a"), node("nap", "core.delay", seconds=9))
    assert flows.output(document, ["x" * 500] * 50)["count"] == 50
    assert read == {"start": 1, "loop": 1, "a": 50, "nap": 50}
