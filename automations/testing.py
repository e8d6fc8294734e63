"""For your tests: the real queue and engine, driven in the test's own thread, with time skipped."""

from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from django.db.models import Min, Q

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.approvals import deciding
from automations.approvals.reading import list_approvals
from automations.conf import config
from automations.flows import editing, running
from automations.graph.file import read_document
from automations.models import Flow, Run
from automations.runs import clock, reading, transitions
from automations.runs.maintenance import chores, matcher, settler, timeouts, waker
from automations.runs.sql import claims
from automations.runs.worker.executor import execute
from automations.triggers.relay import relay
from automations.values import Json

Record = dict[str, Json]
FileOrPath = Mapping[str, Json] | str | PathLike[str]


class Engine:
    """Use it in a `with` block, at whose end time is the present again. Flows are `user`'s, with their rights."""

    def __init__(self, user: User, organization: AnyOrganization | None = None) -> None:
        self.user = user
        self.organization = rules.choose_organization(user) if organization is None else organization

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        clock.return_to_present()

    def publish(self, file: FileOrPath) -> Flow:
        """Its trigger listens from now on."""
        document = dict(file) if isinstance(file, Mapping) else read_document(Path(file).read_bytes(), config())
        return editing.import_flow(self.user, document, self.organization, publish=True).flow

    def run_flow(self, file: FileOrPath, payload: object = None) -> Record:
        """Publish it, start it with this payload, drain, and return the run's record."""
        run_id = running.start(self.publish(file), payload, user=self.user)
        self.drain()
        return self.record(run_id)

    def run_node(self, node_type: str, settings: Mapping[str, object] | None = None, *, item: object = None) -> Record:
        """Run one node, with one attempt, and return its step, with the outputs that `fired`."""
        node = {"name": "node", "type": node_type, "settings": values.copy(settings or {}), "retry": {"attempts": 1}}
        nodes, edges = [{"name": "start", "type": "trigger.manual"}, node], [{"from": "start", "to": "node"}]
        document = {"name": node_type, "nodes": nodes, "edges": edges}
        run_id = running.start_file(document, item, user=self.user, organization=self.organization)
        self.drain()
        steps = reading.step_page(self.user, run_id, node="node", status=None, offset=0, limit=1, data=True)["results"]
        assert steps, self.record(run_id)["error"]
        step: Record = steps[0]
        return step

    def work(self) -> None:
        """Execute all that is ready now."""
        flow_id = claims.NO_FLOW
        while relay() or matcher.match() or settler.settle() or claims.peek(flow_id):
            if head := claims.peek(flow_id):
                flow_id = head.flow_id
                execute(transitions.claim(head, 1), lambda: False)

    def drain(self) -> None:
        """Execute all that needs nothing but time: through retries, delays, debouncing and rate limits.

        It fires no schedule, as one whose runs have a delay would keep it going for ever.
        """
        self.work()
        by_itself = Run.objects.filter(Q(status="pending") | Q(waits_for__in=[Run.Wait.TIME, Run.Wait.FLOW]))
        while due := by_itself.aggregate(first=Min("due_at"))["first"]:
            clock.skip(max((due - clock.now()).total_seconds(), 0) + 0.001)
            timeouts.time_out()
            waker.wake_due()
            self.work()

    def skip(self, **duration: float) -> None:
        """Move time on, as in `skip(days=7)`, and execute what has come due: schedules and timeouts too."""
        clock.skip(timedelta(**duration).total_seconds())
        while chores.do_chores(unless_done_within=0):
            pass
        self.work()

    def approve(self, edits: Mapping[str, object] | None = None, *, user: User | None = None) -> None:
        """Approve all that waits for the user's decision, and drain."""
        self._decide(user or self.user, "approved", deciding.Decision(edits=values.copy(edits or {})))

    def reject(self, *, user: User | None = None) -> None:
        self._decide(user or self.user, "rejected", deciding.Decision())

    def _decide(self, user: User, verdict: deciding.Verdict, decision: deciding.Decision) -> None:
        waiting = list(list_approvals(user, mine=True))
        assert waiting, f"Nothing waits for a decision by {user}."
        for approval in waiting:
            deciding.decide(user, approval.id, verdict, decision)
        self.drain()

    def record(self, run_id: UUID | str) -> Record:
        return reading.record(self.user, run_id)

    def runs(self, flow: str) -> list[Record]:
        """The records of the runs of the flow with this name, oldest first."""
        while relay():
            pass
        rows = Run.objects.filter(flow__name=flow, flow__organization=self.organization).order_by("id")
        return [self.record(run_id) for run_id in rows.values_list("id", flat=True)]

    def assert_started(self, flow: str, *, times: int = 1) -> Any:
        """That the flow has just so many runs. Returns the newest one's record, if any."""
        found = self.runs(flow)
        assert len(found) == times, f'"{flow}" has {len(found)} runs, and not {times}.'
        return found[-1] if found else None
