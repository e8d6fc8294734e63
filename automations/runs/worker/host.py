"""What the engine is given to walk a claimed run with: its owner, and the database."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from itertools import islice
from time import monotonic

from django.db import IntegrityError, connection, transaction

from automations.access import rules, secrets
from automations.access.backends import AnyOrganization, User, organization_by_id
from automations.engine.host import Interrupted, StandIn
from automations.engine.records import Position, Step, Waiting
from automations.errors import Error
from automations.graph.plan import Node
from automations.references.secrets import Revealed
from automations.runs import history, record_links, transitions
from automations.runs.claims import Claim
from automations.runs.monitoring import tracing
from automations.runs.plans import Compiled
from automations.runs.sql.database import bounded_transaction, lock_run, write_turn
from automations.runs.sql.inserts import insert_links
from automations.runs.sql.owners import require_owner
from automations.runs.worker import leases
from automations.runs.worker.committer import commit
from automations.transactions import transaction_seconds

logger = logging.getLogger(__name__)


class Refused(Interrupted):
    """The database has answered, and the run is no longer this worker's."""


class RunHost:
    def __init__(self, claim: Claim, version: Compiled, wants_pause: Callable[[], bool]) -> None:
        self._claim = claim
        self._version = version
        self._wants_pause = wants_pause
        self._has_begun = False
        self._owner_is_there = False  # whether the commit before this step has just found so
        self.wait_is_saved = False
        self._links: dict[record_links.Link, None] = {}  # in order, and each once
        self._links_saved = 0

    @cached_property
    def owner(self) -> User:
        return rules.run_owner(self._claim.owner_id, self._version.organization_id)

    @cached_property
    def organization(self) -> AnyOrganization:
        return organization_by_id(self._version.organization_id)

    def wants_pause(self) -> bool:
        leases.note_progress(self._claim.lease)
        self._owner_is_there = False
        # Every claim makes a step, or a run that takes a whole slice to load would never move.
        has_begun, self._has_begun = self._has_begun, True
        return has_begun and self._wants_pause()

    def authorize(self, permission: str | None) -> None:
        self._forget_owner()
        if permission:
            rules.require(self.owner, permission, self.organization)
        elif not self._owner_is_there:
            require_owner(self._claim.owner_id, self._version.organization_id)

    def _forget_owner(self) -> None:
        """So that it is read afresh, without the rights that Django has cached on it."""
        vars(self).pop("owner", None)

    def reveal(self, name: str) -> Revealed:
        self._forget_owner()
        return secrets.reveal(self.owner, self.organization, name)

    def stand_in(self, node: Node, iteration: tuple[int, ...], resolve: Callable[[], str]) -> StandIn | None:
        if pin := self._version.pins.get(node.name):
            with suppress(Error):  # the input is only for show, and a secret may not be stored yet
                resolve()
        return pin

    def note_records(self, model: str, ids: Collection[object], *, listed: bool) -> None:
        run = self._claim.id, self._claim.root_id
        if listed and ids:
            self._links[record_links.to_list(*run, model, ids)] = None
        elif not listed:
            self._links |= dict.fromkeys(record_links.to_one(*run, model, id) for id in ids if id is not None)

    def save_links(self) -> None:
        """Before the steps that hold the records' data."""
        if unsaved := len(self._links) - self._links_saved:
            with write_turn():
                insert_links(list(islice(reversed(self._links), unsaved)))
            self._links_saved += unsaved

    def commit(self, steps: Collection[Step], position: Position, waiting: Waiting | None) -> None:
        claim = self._claim
        change = (
            transitions.stop(claim, steps, position, waiting)
            if waiting
            else transitions.progress(claim, steps, position)
        )
        change.owner = claim.owner_id, self._version.organization_id
        try:
            self.save_links()
            refused = commit([change])
        except Exception as error:
            raise Interrupted(str(error)) from error
        if refused:
            raise Refused("its lease ran out, or it was cancelled.")
        self.wait_is_saved, self._owner_is_there = bool(waiting), change.owner_is_there

    def watching(self, node: Node) -> AbstractContextManager[object]:
        return tracing.span(node.name, type=node.type.name)

    def hold(self) -> None:
        lock_run(self._claim.id)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        stage, session, in_time_until = ["beginning"], None, monotonic() + transaction_seconds()
        links_saved = self._links_saved
        try:
            with bounded_transaction():
                stage.append("node")
                session = connection.connection
                transaction.on_commit(lambda: stage.append("committed"))
                yield
                stage.append("committing")
        except Exception as error:
            # A database that went away is no fault of the node's, and must not use up what may be its only attempt.
            # Our own time-out closes the connection too, but not this soon.
            cut_off = getattr(session, "closed", False) and monotonic() < in_time_until
            if stage[-1] == "committed":
                logger.exception("An on_commit callback of run %s failed.", self._claim.id)
            elif (stage[-1] == "node" and not cut_off) or isinstance(error, IntegrityError):
                self.wait_is_saved, self._links_saved = False, links_saved
                raise
            else:
                # The commit may have gone through. The next worker reads which, and we must not guess.
                raise Interrupted(str(error)) from error

    def finished_outputs(self, after: int, nodes: Collection[str], depth: int) -> Iterable[tuple[int, str]]:
        return history.finished_outputs(self._claim.id, after, nodes, depth)
