"""Where a lower layer calls a higher one, which it may not import. `apps.py` fills all of these in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from automations.events.bus import Event
    from automations.models import Run
    from automations.records.sources import RecordChange, RecordSource


class Hooks:
    event_emitted: Callable[[Event], None]
    records_changed: Callable[[RecordSource, Sequence[RecordChange]], None]
    write_heard: Callable[[], None]  # after its commit
    relay_writes: Callable[[], int]  # turns some of them into runs, and returns how many it handled
    traceparent: Callable[[], str | None]
    run_failed: Callable[[Run], None]  # once, when it has failed for good
    chores: Sequence[Callable[[], int]]  # done at each tick, in order. Each returns how many runs it moved


hooks = Hooks()
