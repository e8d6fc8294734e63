"""Our side: `automations worker` and `automations beat`, with their default settings."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import django
import psycopg

from benchmarks.workloads import CHAIN_NODES, LOOP_ITEMS, LOOP_NODES, after_sets, expect, time_until_done
from devtools.processes import Process

# As two indexes have it, so that runs that wait cost the watching nothing.
_UNFINISHED = """
    SELECT 1 FROM automations_run
    WHERE (status = 'running' OR status = 'pending' AND due_at IS NULL AND queued_at IS NOT NULL)
"""
_SET = {"values": {"n": "{{ add $json.n 1 }}", "text": "order {{ $json.n }}"}}


def _flow(name: str, *types: str) -> dict[str, Any]:
    nodes: list[dict[str, Any]] = [{"name": "start", "type": "trigger.manual"}]
    for index, node_type in enumerate(types):
        settings = {} if node_type == "core.for_each" else _SET
        nodes.append({"name": f"node {index}", "type": node_type, "settings": settings})
    return {
        "name": name,
        "nodes": nodes,
        "edges": [{"from": a["name"], "to": b["name"]} for a, b in pairwise(nodes)],
    }


def set_up_site(database_url: str, redis_url: str, folder: Path) -> None:
    """Start Django in this process. Nothing that uses a model can be imported before."""
    os.environ.update(
        DATABASE_URL=database_url,
        REDIS_URL=redis_url,
        AUTOMATIONS_DATA=str(folder),
        DJANGO_SETTINGS_MODULE="automations_site.settings",
        EXTRA_APPS="benchmarks.bench_nodes",
    )
    django.setup()
    from automations_site.prepare import prepare

    prepare(upgrade=True)


class Ours:
    keeps_runs = False

    def __init__(self, database_url: str, redis_url: str, folder: Path) -> None:
        set_up_site(database_url, redis_url, folder)
        from automations.access.rules import choose_organization
        from automations.cli.options import acting_user
        from automations.flows.editing import import_flow

        self._folder, self.user = folder, acting_user()
        self.database = psycopg.connect(database_url, autocommit=True)
        flows = [
            _flow("B", *["core.set"] * CHAIN_NODES),
            _flow("C", *["bench.committed_set"] * CHAIN_NODES),
            _flow("F", "core.for_each", *["core.set"] * LOOP_NODES),
        ]
        organization = choose_organization(self.user)
        self.flows = {flow["name"]: import_flow(self.user, flow, organization, publish=True).flow for flow in flows}

    @contextmanager
    def serving(self) -> Iterator[None]:
        program, log = [sys.executable, "-m", "automations_site"], self._folder / "ours.log"
        with Process([*program, "worker"], log), Process([*program, "beat"], log):
            yield

    def clear(self) -> None:
        self.database.execute("TRUNCATE automations_run, automations_step, automations_review CASCADE")

    def backlog(self, name: str, runs: int) -> float:
        outputs = [after_sets(n, CHAIN_NODES) for n in range(runs)]
        return self._time(name, [{"n": n} for n in range(runs)], outputs, steps=1 + CHAIN_NODES)

    def loop(self) -> float:
        output = {"results": [after_sets(n, LOOP_NODES) for n in range(LOOP_ITEMS)], "count": LOOP_ITEMS}
        return self._time("F", [[{"n": n} for n in range(LOOP_ITEMS)]], [output], steps=2 + LOOP_ITEMS * LOOP_NODES)

    def _time(self, name: str, payloads: list[Any], outputs: list[Any], steps: int) -> float:
        from django.db import transaction

        from automations.models import Run, Step
        from automations.runs.starting import Target, enqueue
        from automations.values import decode

        if not self.keeps_runs:
            self.clear()
        flow = self.flows[name]
        assert flow.published_id
        with transaction.atomic():  # the workers see the whole backlog at once
            ids = [enqueue(Target(flow.id, flow.published_id, self.user.pk), payload, "bench") for payload in payloads]
        seconds = time_until_done(self.database, _UNFINISHED, "id", ids[-1])

        found = dict(Run.objects.filter(id__gte=ids[0], flow=flow, status="succeeded").values_list("id", "output"))
        expect([decode(found.get(run_id, "null")) for run_id in ids], outputs, "outputs")
        expect(Step.objects.filter(run__in=ids, status="succeeded").count(), len(ids) * steps, "number of steps")
        return seconds
