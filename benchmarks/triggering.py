"""What listening flows cost the request that emits an event. Usage: python -m benchmarks.triggering"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from django.db import connection
from django.test.utils import CaptureQueriesContext

import automations
from benchmarks.ours import set_up_site
from devtools.servers import Postgres, Redis

REPEATS = 500
OTHER_FLOWS = 10_000
EVENT = "order.paid"


def _flow(name: str, trigger: str, **settings: str) -> dict[str, Any]:
    return {"name": name, "nodes": [{"name": "start", "type": trigger, "settings": settings}]}


def _measure(act: Callable[[], object]) -> str:
    seconds = []
    for _ in range(REPEATS):
        started = perf_counter()
        act()
        seconds.append(perf_counter() - started)
    with CaptureQueriesContext(connection) as queries:
        act()
    return f"{len(queries)}, {median(seconds) * 1000:.2f} ms"


def main() -> None:
    from django.contrib.auth.models import User

    from automations.access.rules import choose_organization
    from automations.flows.editing import import_flow
    from automations.flows.publishing import set_enabled
    from automations.models import Organization

    user = User.objects.get()
    home = choose_organization(user)
    listener = import_flow(user, _flow("Event", "trigger.event", event=EVENT), home, publish=True).flow
    print("| Statements, median time | `emit()` |\n|---|---|")

    def both_ways(others: str) -> None:
        for enabled, label in [(False, "No flow listens"), (True, "One flow listens")]:
            set_enabled(user, listener, enabled)
            print(f"| {label}{others} | {_measure(lambda: automations.emit(EVENT, {'id': 1}))} |")

    both_ways("")
    # Half hear other events here, and half hear the same event in other organizations.
    elsewhere = [Organization.objects.create(name=str(number)) for number in range(50)]
    for number in range(OTHER_FLOWS // 2):
        for organization, event in [(home, f"other.{number}"), (elsewhere[number % 50], EVENT)]:
            import_flow(user, _flow(str(number), "trigger.event", event=event), organization, publish=True)
    connection.cursor().execute("ANALYZE")  # as autovacuum would within a minute
    both_ways(f", among {OTHER_FLOWS:,} others")


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as folder:
        set_up_site(postgres.create("triggering"), redis.url(), Path(folder))
        main()
