"""What a Celery task does with its slice of time: serve the flows in turn."""

from datetime import datetime
from time import monotonic
from uuid import UUID

from automations.hooks import hooks
from automations.runs import clock, transitions
from automations.runs.claims import Change, Head
from automations.runs.maintenance.chores import do_chores
from automations.runs.plans import compiled_if_valid
from automations.runs.process import process
from automations.runs.sql.claims import peek
from automations.runs.worker import routing
from automations.runs.worker.executor import execute
from automations.runs.worker.notifier import LONGEST_TASK_SECONDS, wake
from automations.runs.worker.slots import Slots

SLICE_SECONDS = 1.0
MAX_BATCH = 200
BATCH_SECONDS = 0.1  # what a batch should take; at four times this, the rest of it is handed back
TURNED_AWAY_SECONDS = 0.1
CHORES_OVERDUE_SECONDS = 2.0
# A delay this short would be stretched out of all proportion by waiting for a tick.
SHORT_DELAY_SECONDS = 2.0
# A countdown sits in a worker's memory, so longer backoffs are left to the tick.
MAX_COUNTDOWN_SECONDS = 300.0


class Slice:
    def __init__(self, slots: Slots, queue: str = "") -> None:
        self._slots = slots
        self._queue = queue
        self._ends = monotonic() + SLICE_SECONDS
        self._ends_at_the_latest = self._ends + LONGEST_TASK_SECONDS
        self._called_help = False
        self._come_back_at: datetime | None = None

    def work(self) -> float | None:
        """Returns in how many seconds a run that was put to sleep should be woken, if one should."""
        # Writes come after the runs, so as to delay none. On a busy queue, the chore relays them.
        while not process.stopping.value and (self._serve_next_flow() or hooks.relay_writes()):
            if monotonic() > self._ends:
                wake()
                break
        return max((self._come_back_at - clock.now()).total_seconds(), 0) if self._come_back_at else None

    def _serve_next_flow(self) -> bool:
        _do_overdue_chores()
        after, passed_over, turned_away = process.last_served, set[UUID](), False
        while (head := peek(after)) and head.flow_id not in passed_over:
            if routing.queue_of(head) == self._queue:
                if not self._slots.full and self._serve(head):
                    return True
                turned_away = True
                if self._slots.full:
                    break
            after = head.flow_id
            passed_over.add(after)
        if head and turned_away:  # the next message may reach a worker that can
            wake(TURNED_AWAY_SECONDS)
        return False

    def _serve(self, head: Head) -> bool:
        process.last_served = head.flow_id  # at once, or every free thread would race for this flow's run
        version = compiled_if_valid(head.version_id)
        if not version and routing.is_left_to_others(head):
            return False
        most = version.batch_size if version else 1
        with self._slots.take(head.flow_id, never_waits=most > 1, suspect=head.losses > 1) as granted:
            if not (granted and (claimed := transitions.claim(head, most))):
                return False
            if len(claimed) == most and not self._called_help:
                self._called_help = True
                wake()
            started, began = monotonic(), clock.now()
            if len(claimed) > 1:
                done = execute(claimed, lambda: process.stopping.value or monotonic() > started + 4 * BATCH_SECONDS)
            else:
                done = execute(claimed, lambda: self._should_yield(head.flow_id))
        if version and version.plan.is_pure and not version.settings.has_gates:
            # Without saving and settling. Where those are slow, smaller batches would only make them slower.
            walked = max((change.finished_at or clock.now() for change in done), default=clock.now()) - began
            fitting = int(len(claimed) * BATCH_SECONDS / max(walked.total_seconds(), 1e-6))
            version.batch_size = max(min(fitting, most * 4, MAX_BATCH), 1)
        for change in done:
            self._note_sleep(change)
        return True

    def _should_yield(self, flow_id: UUID) -> bool:
        """Asked between a run's nodes. It does not yield to its own flow's runs, which are behind it in line."""
        if monotonic() > self._ends:
            _do_overdue_chores()
            head = peek(flow_id)
            if (head and head.flow_id != flow_id) or monotonic() > self._ends_at_the_latest:
                return True
            self._ends = monotonic() + SLICE_SECONDS
        return process.stopping.value

    def _note_sleep(self, change: Change) -> None:
        longest = SHORT_DELAY_SECONDS if change.status == "waiting" else MAX_COUNTDOWN_SECONDS
        if change.due_at and change.due_at <= clock.after(longest):
            self._come_back_at = min(change.due_at, self._come_back_at or change.due_at)


def _do_overdue_chores() -> None:
    """In a project's own worker, the tick may be stuck behind this very task."""
    if do_chores(unless_done_within=CHORES_OVERDUE_SECONDS):
        wake()
