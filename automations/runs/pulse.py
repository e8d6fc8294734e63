"""Signs of life that workers leave in the database, where any other process can look for them."""

import math
from time import monotonic

from automations.models import Mark
from automations.runs import clock
from automations.runs.database import write_turn

TICK, WORKER = "tick", "worker"
EVERY_SECONDS = 5

_last = -math.inf


def note_tick() -> None:
    global _last
    if monotonic() > _last + EVERY_SECONDS:
        _last = monotonic()
        note(TICK)


def note(name: str) -> None:
    with write_turn():
        Mark.objects.bulk_create(
            [Mark(name=name, at=clock.now())], update_conflicts=True, unique_fields=["name"], update_fields=["at"]
        )


def seconds_since(name: str) -> float:
    at = Mark.objects.filter(name=name).values_list("at", flat=True).first()
    return (clock.now() - at).total_seconds() if at else math.inf
