"""Signs of life that workers leave in the database, where any other process can look for them."""

import math

from automations.models import Mark
from automations.runs import clock
from automations.runs.process import process
from automations.runs.sql.database import write_turn

TICK, WORKER = "tick", "worker"
EVERY_SECONDS = 5


def note_tick() -> None:
    if process.is_time_for("pulse", EVERY_SECONDS):
        note(TICK)


def note(name: str) -> None:
    with write_turn():
        Mark.objects.bulk_create(
            [Mark(name=name, at=clock.now())], update_conflicts=True, unique_fields=["name"], update_fields=["at"]
        )


def seconds_since(name: str) -> float:
    at = Mark.objects.filter(name=name).values_list("at", flat=True).first()
    return (clock.now() - at).total_seconds() if at else math.inf
