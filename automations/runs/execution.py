"""From claimed runs to their saved changes: check the owner, enter the lane, walk the plan."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

from django.db import IntegrityError, transaction
from pydantic import TypeAdapter

from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.engine.host import Interrupted
from automations.engine.journal import UNSAVED_BYTES, Journal
from automations.engine.records import Position, Step
from automations.engine.walk import Walk
from automations.errors import Error
from automations.models import Run
from automations.runs import changes, heartbeat, history, lanes
from automations.runs.changes import Change
from automations.runs.claims import Claim
from automations.runs.database import bounded_transaction
from automations.runs.plans import Compiled, compiled
from automations.runs.saving import save

logger = logging.getLogger(__name__)

MAX_LOSSES = 5

_read_position = TypeAdapter(Position).validate_json


def execute(claims: list[Claim], wants_pause: Callable[[], bool]) -> list[Change]:
    """Take runs of one version and lease as far as they go. Returns how each was left."""
    owners: dict[object, User] = {}
    done: list[Change] = []
    saved = size = 0
    with heartbeat.holding(claims[0].lease):
        for index, claim in enumerate(claims):
            try:
                change = changes.handed_back(claim) if index and wants_pause() else _advance(claim, owners, wants_pause)
            except Interrupted as error:
                logger.warning("Run %s is left to another worker: %s", claim.id, error)
                continue
            if change:
                done.append(change)
                size += sum(step.size for step in change.steps)
            if size > UNSAVED_BYTES:
                _save(done[saved:])
                saved, size = len(done), 0
        _save(done[saved:])
    return done


def _advance(claim: Claim, owners: dict[object, User], wants_pause: Callable[[], bool]) -> Change | None:
    position = _read_position(claim.position) if claim.position else Position()
    if claim.losses >= MAX_LOSSES:
        where = f' at "{position.node}"' if position.node else ""
        why = "The node may crash the worker, use up its memory, or run past AUTOMATIONS_NODE_SECONDS."
        return changes.refused(claim, f"The run lost its worker {claim.losses} times in a row{where}. {why}")
    try:
        version = compiled(claim.version_id)
        if claim.owner_id not in owners:
            owners[claim.owner_id] = rules.run_owner(claim.owner_id, version.organization_id)
    except Error as error:
        return changes.refused(claim, str(error))
    if claim.lane and not claim.admitted and not lanes.enter(claim, _lane_limit(claim)):
        return None

    host = _Host(claim, version, owners[claim.owner_id], wants_pause)
    # After a lost worker every step is committed, so that a second loss shows which node is at fault.
    journal = Journal(host, position, every_step=claim.losses > 0)
    walk = Walk(version.plan, version.scope(claim.id, claim.actor_id), host, journal)
    if claim.position:
        outcome = walk.resume(history.live_steps(claim.id, position))
    else:
        outcome = walk.start(claim.payload or Run.objects.values_list("payload", flat=True).get(pk=claim.id))
    return changes.stopped(claim, journal.unsaved.values(), journal.position, outcome)


def _save(done: list[Change]) -> None:
    if not done:
        return
    # Runs in a lane are claimed one at a time.
    claim = done[0].claim
    with lanes.leaving(claim, _lane_limit(claim)) if claim.lane and done[0].finished_at else nullcontext():
        refused = save(done)
    for change in refused:
        logger.warning("Run %s is left to another worker: its lease ran out.", change.claim.id)
    for change in done:
        change.steps = ()  # a batch's steps must not all stay in memory


def _lane_limit(claim: Claim) -> int:
    try:
        concurrency = compiled(claim.version_id).plan.file.settings.concurrency
    except Error:
        concurrency = None
    return concurrency.limit if concurrency else 1


class _Host:
    def __init__(self, claim: Claim, version: Compiled, owner: User, wants_pause: Callable[[], bool]) -> None:
        self.owner = owner
        self._claim = claim
        self._version = version
        self._wants_pause = wants_pause
        self._has_begun = False

    @cached_property
    def organization(self) -> AnyOrganization:
        return rules.organization_by_id(self._version.organization_id)

    def wants_pause(self) -> bool:
        heartbeat.note_progress(self._claim.lease)
        # Every claim makes a step, or a run that takes a whole slice to load would never move.
        has_begun, self._has_begun = self._has_begun, True
        return has_begun and self._wants_pause()

    def authorize(self, permission: str) -> None:
        self.owner = rules.run_owner(self._claim.owner_id, self._version.organization_id)
        rules.require(self.owner, permission, self.organization)

    def commit(self, steps: Collection[Step], position: Position) -> None:
        try:
            refused = save([changes.progressed(self._claim, steps, position)])
        except Exception as error:
            raise Interrupted(str(error)) from error
        if refused:
            raise Interrupted("its lease ran out.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        stage = ["node"]
        try:
            with bounded_transaction():
                transaction.on_commit(lambda: stage.append("committed"))
                yield
                stage.append("committing")
        except Exception as error:
            if stage[-1] == "committed":
                logger.exception("An on_commit callback of run %s failed.", self._claim.id)
            elif stage[-1] == "node" or isinstance(error, IntegrityError):
                raise
            else:
                # The commit may have gone through. The next worker reads which, and we must not guess.
                raise Interrupted(str(error)) from error

    def finished_outputs(self, after: int, nodes: Collection[str]) -> Iterable[tuple[int, str]]:
        return history.finished_outputs(self._claim.id, after, nodes)
