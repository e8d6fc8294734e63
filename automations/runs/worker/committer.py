"""Commits a worker's changes with what belongs to a run's beginning or end: its lane, its memory and its events."""

from collections.abc import Sequence
from contextlib import nullcontext

from automations.events.types import RUN_FAILED, RUN_STARTED, RUN_SUCCEEDED
from automations.runs import limits, memory
from automations.runs.claims import Change
from automations.runs.events import announce
from automations.runs.plans import compiled_if_valid
from automations.runs.sql.database import bounded_transaction
from automations.runs.transitions import save


def commit(changes: Sequence[Change]) -> list[Change]:
    """Save changes to runs of one version. Returns those that were refused, as their lease is gone."""
    claim, version = changes[0].claim, compiled_if_valid(changes[0].claim.version_id)
    ends = any(change.finished_at for change in changes)
    leaves_lane = ends and claim.lane  # such runs come one at a time
    remembers = ends and version and version.plan.remembers and not version.is_test
    announces = claim.watched and not (version and version.is_delivery) and (ends or any(map(_begins, changes)))
    if not (leaves_lane or remembers or announces):
        return save(changes)

    with (
        bounded_transaction(),
        limits.leaving_lane(claim) if leaves_lane else nullcontext(),
    ):
        refused = save(changes)
        for change in (each for each in changes if each not in refused):
            if remembers and change.succeeded:
                memory.keep(claim.flow_id, change.claim.id)
            if announces and _begins(change):
                announce(RUN_STARTED, change.claim.id, claim.flow_id, "running")
            if announces and (change.succeeded or change.status == "failed"):
                name = RUN_SUCCEEDED if change.succeeded else RUN_FAILED
                announce(name, change.claim.id, claim.flow_id, change.status)
    return refused


def _begins(change: Change) -> bool:
    return any(step.number == 0 for step in change.steps)
