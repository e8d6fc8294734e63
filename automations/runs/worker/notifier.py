"""Telling Celery that there is work. A message that is lost costs a second: every tick sends another."""

import logging
import math
import threading
import time
from collections import Counter
from typing import Any

from celery import current_app
from kombu import Connection

from automations.conf import config
from automations.runs.process import process

logger = logging.getLogger(__name__)

WORK_TASK, PING_TASK = "automations.work", "automations.ping"
# The pause between two messages. It grows with the number of callers, so that a flood of runs is claimed in batches.
PAUSE_SECONDS, PAUSE_FOR_EACH, LONGEST_PAUSE = 0.01, 0.001, 0.04
BROKER_TIMEOUT_SECONDS = 2
BROKER_REST_SECONDS = 3
# With this many messages unread the workers are down or full, and more would only fill the broker.
MAX_UNREAD = 100
LONGEST_TASK_SECONDS = 60


def wake(after: float = 0, *, regardless: bool = False) -> None:
    """Have a worker look at the queue. Returns at once, whatever state the broker is in."""
    process.service(_Sender).ask(time.monotonic() + after, regardless)


def time_limits() -> dict[str, Any]:
    """For each of our messages, where they beat a project's own limits, which would interrupt a call in mid-flight.

    A task hands over after a minute, so only a node that hangs reaches these. The soft one is never reached.
    """
    hard = config().node_seconds + 2 * LONGEST_TASK_SECONDS
    return {"time_limit": hard, "soft_time_limit": 2 * hard}


def connect(app: Any) -> Connection:
    # Not the app's pool: by default, its connections wait for a dead broker without end.
    timeouts = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], BROKER_TIMEOUT_SECONDS)
    connection: Connection = app.connection_for_write(transport_options={**timeouts, "max_retries": 0})
    return connection


def queue(app: Any, name: str = "") -> Any:
    """Without a name, the one to which the project's routes send our work."""
    return app.amqp.queues[name] if name else app.amqp.router.route({}, WORK_TASK)["queue"]


class _Sender:
    """Publishes from a thread of its own, one message for all who have asked since the last."""

    def __init__(self) -> None:
        self._app = current_app._get_current_object()  # type: ignore[attr-defined]
        self._changed = threading.Condition()
        self._due = math.inf
        self._regardless = False
        self._callers = 0
        self._room = Counter[str]()
        self._connection: Connection | None = None
        threading.Thread(target=self._serve, name="automations-wakeups", daemon=True).start()

    def ask(self, due: float, regardless: bool) -> None:
        with self._changed:
            self._regardless |= regardless
            self._callers += 1
            if due < self._due:
                self._due = due
                self._changed.notify()

    def _serve(self) -> None:
        while True:
            with self._changed:
                while (wait := self._due - time.monotonic()) > 0:
                    self._changed.wait(min(wait, 3600))
                regardless, callers = self._regardless, self._callers
                self._regardless, self._callers, self._due = False, 0, math.inf
            try:
                self._publish(regardless)
                time.sleep(min(PAUSE_SECONDS + callers * PAUSE_FOR_EACH, LONGEST_PAUSE))
            except Exception as error:
                logger.warning("Cannot reach the broker (%s). Runs are stored, and start when it is back.", error)
                self._disconnect()
                time.sleep(BROKER_REST_SECONDS)

    def _publish(self, regardless: bool) -> None:
        connection = self._connection = self._connection or connect(self._app)
        # Whoever wakes does not know whose turn it is, so each queue gets a message.
        for name in ("", *config().queues):
            target, arguments = queue(self._app, name), [name] if name else []
            is_read = regardless and not name  # a tick has just come through it
            if is_read or self._has_room(name, target(connection.default_channel)):
                options = {"retry": False, "ignore_result": True, **time_limits()}
                self._app.send_task(WORK_TASK, arguments, queue=target, connection=connection, **options)

    def _has_room(self, name: str, bound: Any) -> bool:
        """Counted again only once the room that was last seen is used up, as counting takes as long as sending."""
        if self._room[name] <= 0:
            self._room[name] = MAX_UNREAD - bound.queue_declare().message_count
        self._room[name] -= 1
        return self._room[name] >= 0

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.collect()
