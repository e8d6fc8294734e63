"""Whatever people, clocks and crashes do to parents and children, no step is done twice and no run is stuck."""

import os
from contextlib import suppress
from random import Random

import pytest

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

LIMITS = [
    {"timeout_seconds": 25},
    {"concurrency": {"limit": 1}},
    {"rate_limit": {"runs": 1, "per_seconds": 15}},
]
# How often each is chosen.
DEEDS = {"work": 6, "pass_time": 5, "retry": 5, "retry_all": 2, "cancel": 1, "publish": 1, "start": 1}
FATES = {"succeeds": 6, "refused": 3, "unavailable": 1, "dies before": 1, "dies after": 1}
MODES = {"continue": 2, "newest": 1, "restart": 2}
DEEDS_IN_A_STORY = 30


def job_of(run):
    return values.decode(run.payload or Step.objects.get(run=run, number=0).output)


class Story:
    """Random deeds, also in the middle of calls. Not with Hypothesis, whose simple examples rarely got this deep."""

    def __init__(self, flows, seed):
        self.flows, self.user, self.random, self.jobs = flows, flows.user, Random(seed), 0
        self.done, self.unrecorded, self.in_flight, self.breaches = set(), {}, set(), []
        self.deeds_left = DEEDS_IN_A_STORY
        for name in NODES:
            self.publish(name)
        self.start()

    def choose(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def call(self, ctx, job):
        effect, fate = (job, ctx.node_name), self.choose(FATES) if self.deeds_left else "succeeds"
        print("call", effect, fate)
        if effect in self.in_flight or effect in self.done:
            self.breaches.append(f"{effect} is done twice.")
        if self.unrecorded.pop(effect, ctx.idempotency_key) != ctx.idempotency_key:
            self.breaches.append(f"{effect} is repeated after a crash with another key.")
        self.in_flight.add(effect)
        if self.deeds_left and self.random.random() < 0.3:
            with caused_by(Cause()):
                for deed in (
                    self.choose({"pass_time": 3, "cancel": 1}),
                    self.choose({"retry": 1, "retry_all": 1}),
                    "work",
                ):
                    self.do(deed)
        self.in_flight.discard(effect)
        if fate == "dies after":
            self.unrecorded[effect] = ctx.idempotency_key
        if fate != "succeeds":
            raise {"refused": PermanentError("No"), "unavailable": TemporaryError("Later")}.get(fate, Killed)
        self.done.add(effect)

    def do(self, deed):
        print(deed)
        self.deeds_left = max(self.deeds_left - 1, 0)
        try:
            getattr(self, deed)()
        except Conflict:
            pass
        except Exception as error:  # inside a node, it would pass for the node's own failure
            self.breaches.append(repr(error))

    def start(self):
        if self.jobs < 2:
            running.start("Parent", str(self.jobs), user=self.user)
            self.jobs += 1

    def work(self):
        while run := Run.objects.ready().order_by("id").first():
            with suppress(Killed):
                execute(transitions.claim_one(run.id), lambda: False)

    def publish(self, name=None, limits=LIMITS):
        name = name or self.random.choice(list(NODES))
        chosen = {key: value for each in limits if self.random.random() < 0.35 for key, value in each.items()}
        self.flows.publish(flow(*NODES[name], name=name, **chosen))

    def pass_time(self, seconds=None):
        clock.skip(seconds or self.random.choice([11, 40]))
        leases.renew()
        process.done_at.pop("unblocking", None)
        do_chores(unless_done_within=0)

    def cancel(self):
        if runs := list(Run.objects.unfinished().order_by("id")):
            control.cancel(self.user, self.random.choice(runs).id)

    def retry(self):
        if runs := list(Run.objects.filter(status__in=["failed", "cancelled"]).order_by("id")):
            run, how = self.random.choice(runs), Retry(mode=self.choose(MODES))
            self.retrying(lambda: control.retry(self.user, run.id, how))

    def retry_all(self):
        self.retrying(lambda: bulk.retry(self.user, Selection(status="failed"), Retry(mode=self.choose(MODES))))

    def retrying(self, act):
        """Starting a run over is the one way to have its steps, and its children's, done again."""
        before = set(Run.objects.exclude(successor=None))
        act()
        for job in map(job_of, set(Run.objects.exclude(successor=None)) - before):
            self.done = {effect for effect in self.done if not effect[0].startswith(job)}
            self.unrecorded = {effect: key for effect, key in self.unrecorded.items() if not effect[0].startswith(job)}

    def see_everything_through(self):
        self.come_to_rest()
        for name in NODES:
            self.publish(name, limits=[])
        parents = Run.objects.filter(flow__name="Parent", successor=None)
        for run in parents.exclude(status="succeeded"):
            how = Retry(mode="newest" if run.status == "failed" else "restart")
            self.retrying(lambda run=run, how=how: control.retry(self.user, run.id, how))
        self.come_to_rest()
        assert [run.error for run in parents if run.status != "succeeded"] == []
        assert self.done == {(f"{job}{part}", name) for job in range(self.jobs) for part, name in EFFECTS}
        assert not self.breaches

    def come_to_rest(self):
        self.pass_time(40)
        drain()
        assert not Run.objects.unfinished()
        assert not Run.objects.unsettled()


@pytest.mark.parametrize("seed", range(25 * int(os.environ.get("FUZZ", 1))))
def test_no_step_is_done_twice_and_no_run_is_stuck(flows, on_call, seed):
    story = Story(flows, seed)
    on_call(story.call)
    while story.deeds_left:
        story.do(story.choose(DEEDS))
        assert not story.breaches
    story.see_everything_through()
