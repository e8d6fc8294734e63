"""Our side: `automations up`, with its default settings."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import django

from benchmarks.side import Figures, Side
from benchmarks.traffic import Hook
from benchmarks.workloads import (
    ANSWER_NODES,
    CALLS,
    CHAIN_NODES,
    LOOP_ITEMS,
    LOOP_NODES,
    after_sets,
    expect,
    time_until_done,
)
from devtools.processes import Process, free_port, is_listening, wait_for
from devtools.servers import Redis

# As two indexes have it, so that runs that wait cost the watching nothing.
_UNFINISHED = """
    SELECT 1 FROM automations_run
    WHERE (status = 'running' OR status = 'pending' AND due_at IS NULL AND queued_at IS NOT NULL)
"""
_RESULTS = """
    SELECT output::json, (SELECT count(*) - 1 FROM automations_step WHERE run_id = run.id AND status = 'succeeded')
    FROM automations_run run WHERE status = 'succeeded'
"""
_BY_WEBHOOK = ("chain", "calls", *"HIJKL")
_SET = {"values": {"n": "{{ add $json.n 1 }}", "text": "order {{ $json.n }}"}}
_EACH_CALL: dict[str, Any] = {}  # the settings of K's loop
_SUM_OF_PAID: list[tuple[str, dict[str, Any]]] = [
    ("list.filter", {"items": "{{ $json.body }}", "left": "{{ $json.status }}", "operator": "eq", "right": "paid"}),
    ("list.map", {"value": {"total": "{{ mul $json.price $json.quantity }}"}}),
    ("list.aggregate", {"totals": {"sum_total": {"operation": "sum", "of": "{{ $json.total }}"}}}),
]


def _flow(name: str, *actions: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    trigger = ("trigger.http", {"path": name}) if name in _BY_WEBHOOK else ("trigger.manual", {})
    nodes = [
        {"name": f"node {index}", "type": kind, "settings": settings}
        for index, (kind, settings) in enumerate([trigger, *actions])
    ]
    return {"name": name, "nodes": nodes, "edges": [{"from": a["name"], "to": b["name"]} for a, b in pairwise(nodes)]}


def _without_envelopes(output: dict[str, Any]) -> Any:
    """A loop's results, or the body of a call or an answer, as the peers give them."""
    if "results" in output:
        return [_without_envelopes(each) for each in output["results"]]
    body = output.get("body", output)
    return json.loads(body) if isinstance(body, str) else body


def set_up_site(database_url: str, redis_url: str, folder: Path) -> None:
    """Start Django in this process. Nothing that uses a model can be imported before."""
    os.environ.update(
        DATABASE_URL=database_url,
        REDIS_URL=redis_url,
        AUTOMATIONS_ALLOW_HOSTS="127.0.0.1",
        AUTOMATIONS_DATA=str(folder),
        DJANGO_SETTINGS_MODULE="automations_site.settings",
        EXTRA_APPS="benchmarks.bench_nodes",
    )
    django.setup()
    from automations_site.prepare import prepare

    prepare(upgrade=True)


class Ours(Side):
    name = "Ours"
    settings = []
    keeps_runs = False
    succeeded = "SELECT count(*) FROM automations_run WHERE status = 'succeeded'"

    def __init__(self, database_url: str, redis: Redis, folder: Path, slow_api: str = "http://127.0.0.1/") -> None:
        super().__init__(database_url, folder)
        set_up_site(database_url, redis.url(), folder)
        from automations.access.rules import choose_organization
        from automations.cli.options import acting_user
        from automations.flows.editing import import_flow

        self.user, self.flows, self._redis, self._port = acting_user(), {}, redis, free_port()
        bodies = ["{{ $json }}", *["{{ $json.body }}"] * (CALLS - 1)]
        call = ("http.request", {"url": slow_api, "method": "POST", "json": "{{ $json }}"})
        for flow in [
            _flow("chain", *[("core.set", _SET)] * CHAIN_NODES),
            _flow("calls", *(("http.request", {"url": slow_api, "method": "POST", "json": each}) for each in bodies)),
            _flow("B", *[("core.set", _SET)] * CHAIN_NODES),
            _flow("C", *[("bench.committed_set", _SET)] * CHAIN_NODES),
            _flow("F", ("core.for_each", {}), *[("core.set", _SET)] * LOOP_NODES),
            _flow("H", call),
            _flow("I", *[("core.set", _SET)] * ANSWER_NODES, ("http.respond", {"json": "{{ $json }}"})),
            _flow("J", call, ("http.respond", {"json": "{{ $json.body }}"})),
            _flow("K", ("core.for_each", _EACH_CALL), call),
            _flow("L", ("http.request", {"url": slow_api}), *_SUM_OF_PAID),
        ]:
            name, made = flow["name"], import_flow(self.user, flow, choose_organization(self.user), publish=True)
            self.flows[name] = made.flow
            self.hooks[name] = Hook(f"http://127.0.0.1:{self._port}/webhook/{name}", made.new_secret or "")

    @contextmanager
    def serving(self, setting: Any = None) -> Iterator[None]:
        log = self.folder / "ours.log"
        with Process([sys.executable, "-m", "automations_site", "up", "--port", str(self._port)], log) as process:
            self.processes = [self._redis.process, process]
            wait_for(lambda: is_listening(self._port), "the web server")
            yield
        # Its children outlive it by a moment, and the next round would take their port for its own server.
        wait_for(lambda: not is_listening(self._port), "the web server to end")

    def steps(self, workload: str, items: int) -> int:
        return {"H": 1, "I": ANSWER_NODES + 1, "J": 2, "K": 1 + items, "L": 4}[workload]

    def clear(self) -> None:
        self.database.execute("TRUNCATE automations_run, automations_step, automations_review CASCADE")

    def multiply(self, total: int) -> None:
        """Copies the stored runs and their steps until there are that many, as starting each would take minutes."""
        from django.db import connection

        from automations.models import Run, Step

        copies = total // Run.objects.count() - 1
        # Ids keep their time and differ in their tail, as those of runs that came together do.
        new_id = "(left({0}::text, 28) || lpad(to_hex(copy), 8, '0'))::uuid"
        for model, id_column in [(Step, "run_id"), (Run, "id")]:
            columns = [f'"{each.column}"' for each in model._meta.fields if each.column not in ("id", id_column)]
            connection.cursor().execute(
                f"INSERT INTO {model._meta.db_table} ({id_column}, {', '.join(columns)})"
                f" SELECT {new_id.format(id_column)}, {', '.join(columns)}"
                f" FROM {model._meta.db_table}, generate_series(1, {copies}) copy ORDER BY 1"
            )
        expect(Run.objects.count(), total, "number of runs")

    def results(self) -> list[tuple[Any, int]]:
        runs = self.database.execute(_RESULTS)
        return [(_without_envelopes(output), steps) for output, steps in runs]

    def own_figures(self, runs: int) -> Figures:
        for name in "BC":
            self.backlog(name, runs // 8)
            yield name, runs / self.backlog(name, runs)
        yield "F", 1000 * self.loop()

    def backlog(self, name: str, runs: int) -> float:
        outputs = [after_sets(n, CHAIN_NODES) for n in range(runs)]
        return self._time(name, [{"n": n} for n in range(runs)], outputs, steps=1 + CHAIN_NODES)

    def loop(self) -> float:
        output = {"results": [after_sets(n, LOOP_NODES) for n in range(LOOP_ITEMS)], "count": LOOP_ITEMS}
        return self._time("F", [[{"n": n} for n in range(LOOP_ITEMS)]], [output], steps=2 + LOOP_ITEMS * LOOP_NODES)

    def _time(self, name: str, payloads: list[Any], outputs: list[Any], steps: int) -> float:
        from django.db import transaction

        from automations.models import Run, Step
        from automations.runs.enqueue import enqueue
        from automations.runs.plans import Target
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
