"""From claimed runs to their saved changes: check the owner, enter the lane, walk the plan."""

import logging
from collections.abc import Callable

from django.db.models import Q

from automations.engine.host import Interrupted
from automations.engine.journal import UNSAVED_BYTES, Journal
from automations.engine.walk import Walk
from automations.errors import Error
from automations.events.cause import Cause, caused_by
from automations.models import Run
from automations.runs import history, limits, transitions
from automations.runs.claims import Change, Claim
from automations.runs.maintenance import settler
from automations.runs.monitoring import tracing
from automations.runs.plans import compiled
from automations.runs.sql.owners import require_owner
from automations.runs.worker import leases
from automations.runs.worker.committer import commit
from automations.runs.worker.host import Refused, RunHost

logger = logging.getLogger(__name__)

MAX_LOSSES = 5


def execute(claims: list[Claim], wants_pause: Callable[[], bool]) -> list[Change]:
    """Take runs of one version and lease as far as they go. Returns how each was left."""
    owners: set[object] = set()  # those that have been checked
    done: list[Change] = []
    saved = size = 0
    with leases.holding(claims):
        for index, claim in enumerate(claims):
            try:
                change = (
                    transitions.hand_back(claim) if index and wants_pause() else _advance(claim, owners, wants_pause)
                )
            except Interrupted as error:
                _note_lost(claim, str(error))
                # After any other interruption a call may be unrecorded, which only a lease that runs out tells.
                if isinstance(error, Refused):
                    transitions.release(claim)
                continue
            except Exception:
                if Run.objects.filter(pk=claim.id).exists():
                    raise
                _note_lost(claim, "it has been erased.")  # which must not hold up the rest of the batch
                continue
            done.append(change)
            size += sum(step.size for step in change.steps)
            if size > UNSAVED_BYTES:
                _save(done[saved:])
                saved, size = len(done), 0
        _save(done[saved:])
    if logger.isEnabledFor(logging.INFO):
        for change in done:
            _log(change)
    if ended := [change.claim.id for change in done if change.unsettled]:
        settler.settle(Q(pk__in=ended))
    return done


def _advance(claim: Claim, owners: set[object], wants_pause: Callable[[], bool]) -> Change:
    position = history.read_position(claim.position)
    if claim.losses >= MAX_LOSSES:
        where = f' at "{position.node}"' if position.node else ""
        why = "The node may crash the worker, use up its memory, or run past AUTOMATIONS_NODE_SECONDS."
        reason = f"The run lost its worker {claim.losses} times in a row{where}. {why}"
        return transitions.refuse(claim, Run.Code.WORKER_LOST, reason)
    if claim.overdue:  # after an outage, the tick wakes runs faster than it ends them
        return transitions.refuse(claim, Run.Code.TIMED_OUT, transitions.TIMED_OUT)
    try:
        version = compiled(claim.version_id)
        if claim.owner_id not in owners:
            require_owner(claim.owner_id, version.organization_id)
            owners.add(claim.owner_id)
    except Error as error:
        return transitions.refuse(claim, error.code, str(error))
    if version.settings.has_gates and not claim.cleared and (held_back := limits.admit(claim, version)):
        return held_back

    host = RunHost(claim, version, wants_pause)
    journal = Journal(host, position, run_attempt=claim.attempt, after_loss=claim.losses > 0)
    walk = Walk(version.plan, version.scope(claim.id, claim.actor_id), host, journal)
    cause = Cause(
        lambda: host.owner, claim.id, claim.root_id, claim.depth, version.organization_id, lambda: journal.position.node
    )
    with caused_by(cause), tracing.span(version.plan.file.name, claim.trace, run=claim.id, flow=claim.flow_id):
        if claim.position:
            outcome = walk.resume(history.live_steps(claim.id, position))
        else:
            outcome = walk.start(claim.payload or Run.objects.values_list("payload", flat=True).get(pk=claim.id))
    host.save_links()
    change = transitions.stop(claim, journal.unsaved.values(), journal.position, outcome)
    change.saved = host.wait_is_saved
    return change


def _log(change: Change) -> None:
    """Without the error, which may quote data that the log's readers should not see."""
    claim, node = change.claim, None if change.succeeded or not change.reached else change.reached.node
    facts = {"run": str(claim.id), "node": node, "flow": str(claim.flow_id), "status": change.status}
    logger.info("Run %s is now %s.", claim.id, change.status, extra=facts)


def _note_lost(claim: Claim, why: str) -> None:
    logger.warning("Run %s is left to another worker: %s", claim.id, why, extra={"run": str(claim.id)})


def _save(done: list[Change]) -> None:
    unsaved = [change for change in done if not change.saved]
    for change in commit(unsaved) if unsaved else ():
        _note_lost(change.claim, "its lease ran out, or it was cancelled.")
    for change in done:
        change.steps = ()  # a batch's steps must not all stay in memory
