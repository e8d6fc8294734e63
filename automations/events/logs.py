"""Tells each log record which run and node it comes from."""

import logging

from automations.events import cause


class RunFilter(logging.Filter):
    """For a handler. It adds `run` and `node`, which are None outside a run, and drops nothing."""

    def filter(self, record: logging.LogRecord) -> bool:
        behind = cause.current.get()
        vars(record).setdefault("run", behind.run_id and str(behind.run_id))
        vars(record).setdefault("node", behind.node() or None)
        return True
