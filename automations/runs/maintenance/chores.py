"""Doing the chores that `apps.py` lists."""

import logging

from django.db import connection

from automations.events.cause import Cause, caused_by
from automations.hooks import hooks
from automations.runs.process import process

logger = logging.getLogger(__name__)


def do_chores(*, unless_done_within: float) -> int | None:
    """How many runs they moved, or None if it was too soon to look. One that raises stops no other."""
    if not process.is_time_for("chores", unless_done_within):
        return None
    count = 0
    with caused_by(Cause()):  # we may be between two nodes of a run, which is not what causes a schedule to fire
        for chore in hooks.chores:
            try:
                count += chore()
            except Exception:
                logger.exception("The chore %s failed. It is tried again at the next tick.", chore.__name__)
                if not connection.in_atomic_block:
                    connection.close_if_unusable_or_obsolete()
    return count
