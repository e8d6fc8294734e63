"""Whatever people, clocks and crashes do to parents and children, no step is done twice and no run is stuck."""

import os
from contextlib import ExitStack, suppress

from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from automations import Conflict, PermanentError, TemporaryError, values
from automations.events.cause import Cause, caused_by
from automations.flows import bulk, running
from automations.flows.selection import Selection
from automations.models import Run, Step
from automations.runs import clock, control, transitions
from automations.runs.control import Retry
from automations.runs.maintenance.chores import do_chores
from automations.runs.process import process
from automations.runs.worker import leases
from automations.runs.worker.executor import execute
from tests.building import flow, node
from tests.harness import Killed, drain

# A run's payload is its job: "0" for a parent, "0a" for that one's first child, and "0ax" for a grandchild.
JOB = "{{ trigger }}"
NODES = {
    "Leaf": [node("work", "probe.external", value=JOB)],
    "Child": [
        node("before", "probe.external", value=JOB),
        node("nap", "core.delay", seconds=10),
        node("call", "core.call_flow", flow="Leaf", input=f"{JOB}x"),
    ],
    "Parent": [
        node("before", "probe.external", value=JOB),
        node("call", "core.call_flow", flow="Child", items=[f"{JOB}a", f"{JOB}b"]),
        node("after", "probe.external", value=JOB),
    ],
}
EFFECTS = [("", "before"), ("a", "before"), ("b", "before"), ("ax", "work"), ("bx", "work"), ("", "after")]

names = st.sampled_from(list(NODES))
limits = st.fixed_dictionaries(
    {},
    optional={
        "timeout_seconds": st.just(25),
        "concurrency": st.fixed_dictionaries({"limit": st.integers(1, 2)}),
        "rate_limit": st.just({"runs": 1, "per_seconds": 15}),
    },
)
picks = st.integers(0, 7)
deeds = st.one_of(
    st.tuples(st.just("retry"), picks, st.sampled_from(["continue", "newest", "restart"])),
    st.tuples(st.just("retry_all"), st.sampled_from(["continue", "newest", "restart"])),
    st.tuples(st.just("cancel"), picks),
    st.tuples(st.just("pass_time"), st.sampled_from([11, 40])),
    st.tuples(st.just("publish"), names, limits),
    st.tuples(st.just("work")),
)
fates = st.sampled_from(["succeeds", "succeeds", "refused", "unavailable", "dies before", "dies after"])


def job_of(run):
    return values.decode(run.payload or Step.objects.get(run=run, number=0).output)


class Queue(RuleBasedStateMachine):
    def __init__(self, flows, on_call):
        super().__init__()
        self.flows, self.user, self.jobs = flows, flows.user, 0
        self.done, self.unrecorded, self.in_flight, self.breaches = set(), {}, set(), []
        self.script = []  # for the next calls: what people do meanwhile, and how each ends
        on_call(self.call)
        self.undo = ExitStack()
        self.undo.enter_context(transaction.atomic())
        self.undo.callback(transaction.set_rollback, True)
        self.undo.callback(clock.return_to_present)

    def call(self, ctx, job):
        effect, (meanwhile, fate) = (job, ctx.node_name), self.script.pop(0) if self.script else ([], "succeeds")
        if effect in self.in_flight or effect in self.done:
            self.breaches.append(f"{effect} is done twice.")
        if self.unrecorded.pop(effect, ctx.idempotency_key) != ctx.idempotency_key:
            self.breaches.append(f"{effect} is repeated after a crash with another key.")
        self.in_flight.add(effect)
        with caused_by(Cause()):
            for deed in meanwhile:
                self.do(deed)
        self.in_flight.discard(effect)
        if fate == "dies after":
            self.unrecorded[effect] = ctx.idempotency_key
        if fate != "succeeds":
            raise {"refused": PermanentError("No"), "unavailable": TemporaryError("Later")}.get(fate, Killed)
        self.done.add(effect)

    @initialize(chosen=st.tuples(limits, limits, limits))
    def begin(self, chosen):
        for name, each in zip(NODES, chosen, strict=True):
            self.publish(name, each)
        self.start()

    @rule()
    def start(self):
        if self.jobs < 3:
            running.start("Parent", str(self.jobs), user=self.user)
            self.jobs += 1

    @rule(script=st.lists(st.tuples(st.lists(deeds, max_size=3), fates), min_size=1, max_size=3), seconds=picks)
    def work_eventfully(self, script, seconds):
        self.script = list(script)
        self.work()
        self.pass_time(11 * (seconds % 2))
        self.work()
        self.script = []

    @rule(deed=deeds)
    def do(self, deed):
        try:
            getattr(self, deed[0])(*deed[1:])
        except Conflict:
            pass
        except Exception as error:  # inside a node, it would pass for the node's own failure
            self.breaches.append(repr(error))

    def work(self):
        while run := Run.objects.ready().order_by("id").first():
            with suppress(Killed):
                execute(transitions.claim_one(run.id), lambda: False)

    def publish(self, name, chosen):
        self.flows.publish(flow(*NODES[name], name=name, **chosen))

    def pass_time(self, seconds):
        clock.skip(seconds)
        leases.renew()
        process.done_at.pop("unblocking", None)
        do_chores(unless_done_within=0)

    def cancel(self, pick):
        if runs := list(Run.objects.unfinished().order_by("id")):
            control.cancel(self.user, runs[pick % len(runs)].id)

    def retry(self, pick, mode):
        if runs := list(Run.objects.filter(status__in=["failed", "cancelled"]).order_by("id")):
            self.retrying(lambda: control.retry(self.user, runs[pick % len(runs)].id, Retry(mode=mode)))

    def retry_all(self, mode):
        self.retrying(lambda: bulk.retry(self.user, Selection(status="failed"), Retry(mode=mode)))

    def retrying(self, act):
        """Starting a run over is the one way to have its steps, and its children's, done again."""
        before = set(Run.objects.exclude(successor=None))
        act()
        for job in map(job_of, set(Run.objects.exclude(successor=None)) - before):
            self.done = {effect for effect in self.done if not effect[0].startswith(job)}
            self.unrecorded = {effect: key for effect, key in self.unrecorded.items() if not effect[0].startswith(job)}

    @invariant()
    def nothing_is_done_twice(self):
        assert not self.breaches

    def teardown(self):
        with self.undo:
            if self.jobs and not self.breaches:
                self.see_everything_through()

    def see_everything_through(self):
        self.come_to_rest()
        for name in NODES:
            self.publish(name, {})
        parents = Run.objects.filter(flow__name="Parent", successor=None)
        for run in parents.exclude(status="succeeded"):
            how = Retry(mode="newest" if run.status == "failed" else "restart")
            self.retrying(lambda run=run, how=how: control.retry(self.user, run.id, how))
        self.come_to_rest()
        assert [run.error for run in parents if run.status != "succeeded"] == []
        assert self.done == {(f"{job}{part}", name) for job in range(self.jobs) for part, name in EFFECTS}
        self.nothing_is_done_twice()

    def come_to_rest(self):
        self.pass_time(40)
        drain()
        assert not Run.objects.unfinished()
        assert not Run.objects.unsettled()


def test_no_step_is_done_twice_and_no_run_is_stuck(flows, on_call):
    effort = settings(max_examples=30 * int(os.environ.get("FUZZ", 1)), stateful_step_count=14, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Queue(flows, on_call), settings=effort)
