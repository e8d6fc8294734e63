"""Drives the real queue and engine in the test's own thread, skipping time instead of waiting."""

import json

from django.db.models import Min

from automations.access.rules import choose_organization
from automations.flows import editing, running
from automations.models import Run
from automations.runs import clock, reading
from automations.runs.maintenance import matcher, rescuer, settler, timeouts, waker
from automations.runs.sql import claims
from automations.runs.worker.loop import Slice
from automations.runs.worker.slots import Slots
from automations.triggers.relay import relay


def work():
    """Until no run is ready."""
    while relay() or matcher.match() or settler.settle() or claims.peek(claims.NO_FLOW):
        Slice(Slots(4, 4)).work()


def hear():
    """Turn the writes so far into runs."""
    while relay():
        pass


def skip_to_next_due():
    due = Run.objects.aggregate(first=Min("due_at"))["first"]
    if due:
        clock.skip(max((due - clock.now()).total_seconds(), 0) + 0.001)
        timeouts.time_out()
        waker.wake_due()
    return due


def drain():
    work()
    while skip_to_next_due():
        work()


def let_leases_run_out():
    clock.skip(31)
    return rescuer.rescue()


class Killed(BaseException):
    """Stands for the death of a worker: nothing in the product catches it."""


def die(ctx, value):
    raise Killed


class Flows:
    def __init__(self, user, organization=None):
        self.user = user
        self.organization = organization or choose_organization(user)

    def publish(self, document):
        return editing.import_flow(self.user, document, self.organization, publish=True)

    def start(self, document, payload=None):
        return running.start(self.publish(document).flow, payload, user=self.user)

    def record(self, run_id):
        return reading.record(self.user, run_id)

    def run(self, document, payload=None):
        run_id = self.start(document, payload)
        drain()
        return self.record(run_id)

    def output(self, document, payload=None):
        run = self.run(document, payload)
        assert run["error"] is None
        return run["output"]


def payloads(flow_name="Test"):
    """Of the flow's runs that have not begun."""
    hear()
    return [json.loads(run.payload) for run in Run.objects.filter(flow__name=flow_name).order_by("id")]
