"""Which flow each of a Celery worker's slots is busy with, so that one flow never takes them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.sharedctypes import RawArray
from uuid import UUID

# Python runs one thread at a time, so more than this on a flow that never waits would only slow each other.
BUSY_THREADS = 2
_SUSPECT = -1


class Slots:
    def __init__(self, concurrency: int, capacity: int) -> None:
        # In shared memory and made before any fork, so that a prefork pool's processes see each other.
        self._flows = RawArray("q", concurrency)
        self._capacity = min(capacity, concurrency)
        self._free = list(range(concurrency))
        self._threaded = True

    def become_child(self, index: int) -> None:
        """A prefork process has one slot, and clears what the process before it may have left there."""
        self._free, self._threaded = [index % len(self._flows)], False
        self._flows[self._free[0]] = 0

    @property
    def full(self) -> bool:
        return sum(map(bool, self._flows[:])) >= self._capacity

    @contextmanager
    def take(self, flow_id: UUID, *, never_waits: bool, suspect: bool = False) -> Iterator[bool]:
        """Whether the flow may have a slot. The last free one is for a flow that has none."""
        # Runs that keep losing their worker go one at a time, so that the one at fault fails alone.
        index, mark = self._free.pop(), _SUSPECT if suspect else hash(flow_id) or 1
        # Marking first and counting second needs no lock: of two that race, at least one sees the other.
        self._flows[index] = mark
        try:
            busy = [each for each in self._flows[:] if each]
            own = busy.count(mark)
            crowded = own > 1 if suspect else never_waits and self._threaded and own > BUSY_THREADS
            yield len(busy) <= self._capacity - (own > 1) and not crowded
        finally:
            self._flows[index] = 0
            self._free.append(index)
