"""Admin's lists and overview with a million runs stored. Usage: python -m benchmarks.history [--sqlite]"""

import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from benchmarks.ours import set_up_site
from benchmarks.workloads import expect
from devtools.servers import Postgres

RUNS, FLOWS, DAYS, REPEATS = 1_000_000, 200, 30, 5
MOST_MILLISECONDS = 300
SHARES = {"succeeded": 9_500, "failed": 300, "cancelled": 50, "waiting": 100, "pending": 50}


def _runs(flows: list[Any], small: Any) -> Iterator[dict[str, Any]]:
    """A few flows have most of the runs, and `small` only the oldest twenty."""
    chance, now = random.Random(1), timezone.now()
    picked = chance.choices(flows, [1 / rank for rank in range(1, len(flows) + 1)], k=RUNS)
    statuses = chance.choices(list(SHARES), list(SHARES.values()), k=RUNS)
    for index, (flow, status) in enumerate(zip([small] * 20 + picked[20:], statuses, strict=True)):
        at = now - timedelta(days=DAYS * (1 - index / RUNS), minutes=1)
        yield {
            "id": UUID(int=int(at.timestamp() * 1000) << 80 | index),
            "flow_id": flow.id,
            "version_id": flow.published_id,
            "owner_id": flow.owner_id,
            "status": status,
            **dict.fromkeys(["created_at", "queued_at", "started_at"], at),
            "finished_at": None if status in ("waiting", "pending") else at + timedelta(milliseconds=index % 900),
        }


def _store(runs: Iterator[dict[str, Any]]) -> None:
    from automations.chunks import chunks
    from automations.models import Run
    from automations.runs.sql.database import execute_many

    defaults = {field.column: field.get_default() for field in Run._meta.fields}
    columns, rows = ", ".join(f'"{name}"' for name in defaults), (list((defaults | run).values()) for run in runs)
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for some in chunks(rows, 10_000):
                execute_many(
                    f"INSERT INTO automations_run ({columns}) VALUES ({', '.join(['%s'] * len(defaults))})", some
                )
            return
        with cursor.copy(f"COPY automations_run ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _milliseconds(client: Client, path: str) -> float:
    seconds = []
    for _ in range(REPEATS):
        started = perf_counter()
        expect(client.get(f"/admin/automations/{path}").status_code, 200, f"status of {path}")
        seconds.append(perf_counter() - started)
    return median(seconds) * 1000


def main() -> bool:
    from django.contrib.auth.models import Permission, User

    from automations.access.rules import choose_organization
    from automations.flows.editing import import_flow
    from automations.runs.maintenance import counter

    admin, member = User.objects.get(), User.objects.create_user("member", is_staff=True)
    member.user_permissions.add(Permission.objects.get(codename="add_flow"))

    def publish(user: User, name: str) -> Any:
        document = {"name": name, "nodes": [{"name": "start", "type": "trigger.manual"}]}
        return import_flow(user, document, choose_organization(user), publish=True).flow

    flows, small = [publish(admin, str(number)) for number in range(FLOWS)], publish(member, "Small")
    _store(_runs(flows, small))
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would
    while counter.tally():
        pass
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE automations_tally")

    pages = {
        "Runs": "run/",
        "Runs, the last page": "run/?p=200",
        "Failed runs": "run/?status=failed",
        "Running runs, of which there are none": "run/?status=running",
        "Succeeded runs": "run/?status=succeeded",
        "Runs of the past hour": "run/?since=1",
        "The busiest flow's failed runs": f"run/?flow={flows[0].id}&status=failed",
        "A small flow's runs": f"run/?flow={small.id}",
        "Flows": "flow/",
        "Overview, 24 hours": "overview/",
        "Overview, 30 days": "overview/?span=30+days",
    }
    clients = [Client(HTTP_HOST="127.0.0.1") for _ in range(2)]
    for client, user in zip(clients, (admin, member), strict=True):
        client.force_login(user)
    print(f"| Milliseconds on {connection.display_name} | Sees all runs | Sees twenty |\n|---|---|---|")
    slowest = 0.0
    for name, path in pages.items():
        times = [_milliseconds(client, path) for client in clients]
        slowest = max(slowest, *times)
        print(f"| {name} | {times[0]:.0f} | {times[1]:.0f} |")
    return slowest <= MOST_MILLISECONDS


if __name__ == "__main__":
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        urls = ("", "") if "--sqlite" in sys.argv else (postgres.create("history"), "redis://127.0.0.1:0")
        set_up_site(*urls, Path(folder))
        raise SystemExit(not main())
