"""All that one process keeps in memory about the queue."""

from __future__ import annotations

import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from ctypes import c_bool
from dataclasses import dataclass, field
from datetime import datetime
from multiprocessing.sharedctypes import RawValue
from time import monotonic
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from automations.runs.worker.slots import Slots

Service = TypeVar("Service")


class Room(NamedTuple):
    """What was last seen of a flow's backlog."""

    until: float
    share: int
    full: bool


@dataclass
class Held:
    """The runs under one lease."""

    run_ids: list[UUID]
    progressed_at: float


@dataclass
class Process:
    slots: Slots = field(default_factory=lambda: Slots(concurrency=64, capacity=64))  # until a worker says how many
    # In shared memory, so that a prefork pool's processes see it.
    stopping: c_bool = field(default_factory=lambda: RawValue(c_bool))
    last_served: UUID = field(default_factory=lambda: UUID(int=0))  # a flow
    leases: dict[UUID, Held] = field(default_factory=dict)
    unable_since: dict[UUID, datetime] = field(default_factory=dict)  # by version that this process cannot run
    rooms: dict[UUID, Room] = field(default_factory=dict)  # by flow
    clock_offset: float = -math.inf  # the database's time, less the monotonic clock's
    clock_good_until: float = -math.inf
    skipped_seconds: float = 0  # by a test
    sqlite_turn: threading.RLock = field(default_factory=threading.RLock)
    mailing: threading.Lock = field(default_factory=threading.Lock)
    relaying: defaultdict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))  # by topic
    this_thread: threading.local = field(default_factory=threading.local)
    done_at: dict[str, float] = field(default_factory=dict)
    _services: dict[tuple[object, ...], Any] = field(default_factory=dict)

    def is_time_for(self, job: str, every_seconds: float) -> bool:
        """True at most once in that time, and the job then counts as done."""
        if monotonic() - self.done_at.get(job, -math.inf) < every_seconds:
            return False
        self.done_at[job] = monotonic()
        return True

    def service(self, make: Callable[..., Service], *arguments: object) -> Service:
        """Made on first use, and again after a fork, which no thread survives."""
        key = os.getpid(), make, *arguments
        service: Service = self._services.get(key) or self._services.setdefault(key, make(*arguments))
        return service


process = Process()
