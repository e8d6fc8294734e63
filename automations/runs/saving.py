"""Group commit: changes that a process's threads save at the same time go to the database together.

A statement costs far more than a row. Nobody waits for company: a group is whatever arrived while the
last one was being written.
"""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import connection

from automations.runs.changes import Change
from automations.runs.writing import Written, write, write_last_steps

logger = logging.getLogger(__name__)


@dataclass
class _Group:
    changes: list[Change] = field(default_factory=list)
    written: Written | None = None
    over: threading.Event = field(default_factory=threading.Event)


_joining, _writing = threading.Lock(), threading.Lock()
_open = _Group()


def save(changes: Sequence[Change]) -> list[Change]:
    """Returns once they are committed, with those that were refused because their lease is gone."""
    written = None if connection.in_atomic_block else _together(changes)
    if written is None:
        written = write(changes)
    refused = [change for change in changes if (change.claim.id, change.claim.lease) not in written]
    for change in refused:
        write_last_steps(change)
    return refused


def _together(changes: Sequence[Change]) -> Written | None:
    """None if the group failed. Each then writes alone, so that one run's fault stays its own."""
    global _open
    with _joining:
        group = _open
        leads = not group.changes
        group.changes += changes
    if leads:
        with _writing:
            with _joining:
                _open = _Group()
            try:
                group.written = write(group.changes)
            except Exception as error:
                logger.warning("Cannot save runs: %s", error)
                connection.close_if_unusable_or_obsolete()
            finally:
                group.over.set()
    group.over.wait()
    return group.written
