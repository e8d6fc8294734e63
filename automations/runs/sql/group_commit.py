"""Group commit: what a process's threads write at the same time goes to the database together.

A statement costs far more than a row. Nobody waits for company: a group is whatever arrived while the
last one was being written.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from django.db import connection

logger = logging.getLogger(__name__)

Row = TypeVar("Row")
Result = TypeVar("Result")


class Together(Generic[Row, Result]):
    """Around a function that writes all of its rows or none. A caller may get the result of a larger group."""

    def __init__(self, write: Callable[[Sequence[Row]], Result]) -> None:
        self._write = write
        self._joining, self._writing = threading.Lock(), threading.Lock()
        self._open: tuple[list[Row], Future[Result]] = [], Future()

    def __call__(self, rows: Sequence[Row]) -> Result:
        if not connection.in_atomic_block:
            with self._joining:
                group, written = self._open
                leads = not group
                group += rows
            if leads:
                self._lead(group, written)
            if not written.exception():
                return written.result()
        return self._write(rows)  # alone, so that one row's fault stays its own

    def _lead(self, group: list[Row], written: Future[Result]) -> None:
        with self._writing:
            with self._joining:
                self._open = [], Future()
            try:
                written.set_result(self._write(group))
            except BaseException as error:
                written.set_exception(error)
                if not isinstance(error, Exception):
                    raise
                logger.warning("Cannot write runs: %s", error)
                connection.close_if_unusable_or_obsolete()
