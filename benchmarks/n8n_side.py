"""n8n's side: one process, with the settings that are fastest and keep it from calling home."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import urllib3

from benchmarks.side import Figures, Side
from benchmarks.traffic import Hook
from benchmarks.workloads import (
    ANSWER_NODES,
    CALLS,
    CHAIN_NODES,
    FIRST_WORKLOADS,
    LOOP_ITEMS,
    LOOP_NODES,
    after_sets,
    expect,
)
from devtools.processes import Process, free_port, wait_for

_OFF = [
    "EXECUTIONS_DATA_PRUNE",
    "N8N_COMMUNITY_PACKAGES_ENABLED",
    "N8N_DIAGNOSTICS_ENABLED",
    "N8N_DYNAMIC_BANNERS_ENABLED",
    "N8N_LICENSE_AUTO_RENEW_ENABLED",
    "N8N_TEMPLATES_ENABLED",
    "N8N_VERSION_NOTIFICATIONS_ENABLED",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED",
]
# A webhook answers at once, or when the run has ended. The second keeps runs from piling up.
_AT_ONCE, _AT_THE_END = "onReceived", "lastNode"
_RESULTS = (
    """SELECT data FROM execution_data JOIN execution_entity run ON run.id = "executionId" AND status = 'success'"""
)

Node = tuple[str, float, dict[str, Any]]

_SPLIT: Node = ("splitOut", 1, {"fieldToSplitOut": "body"})


def _sets(count: int, first: str) -> Iterator[Node]:
    for n in [first, *["$json.n"] * (count - 1)]:
        fields = [("n", f"={{{{ {n} + 1 }}}}", "number"), ("text", f"=order {{{{ {n} }}}}", "string")]
        assigned = [{"id": name, "name": name, "value": value, "type": kind} for name, value, kind in fields]
        yield "set", 3.4, {"assignments": {"assignments": assigned}}


def _call(url: str, n: str) -> Node:
    body = {"sendBody": True, "specifyBody": "json", "jsonBody": f'={{"n": {{{{ {n} }}}} }}'}
    return "httpRequest", 4.2, {"method": "POST", "url": url, **body}


def _sum_of_paid() -> Iterator[Node]:
    equals = {"type": "string", "operation": "equals"}
    paid = {"id": "paid", "leftValue": "={{ $json.status }}", "rightValue": "paid", "operator": equals}
    options = {"caseSensitive": True, "typeValidation": "strict", "version": 2}
    yield "filter", 2.2, {"conditions": {"options": options, "combinator": "and", "conditions": [paid]}}
    total = {"id": "total", "name": "total", "value": "={{ $json.price * $json.quantity }}", "type": "number"}
    yield "set", 3.4, {"assignments": {"assignments": [total]}}
    yield "summarize", 1.1, {"fieldsToSummarize": {"values": [{"aggregation": "sum", "field": "total"}]}}


def _slow_work(url: str) -> dict[str, tuple[str, list[Node]]]:
    """When each webhook answers, and its nodes. To answer with the last node's output saves a Respond node."""
    return {
        "H": (_AT_ONCE, [_call(url, "$json.body.n")]),
        "I": (_AT_THE_END, list(_sets(ANSWER_NODES, "$json.body.n"))),
        "J": (_AT_THE_END, [_call(url, "$json.body.n")]),
        "K": (_AT_ONCE, [_SPLIT, _call(url, "$json.n")]),  # the node sends all its items' requests at once
        "L": (_AT_ONCE, [("httpRequest", 4.2, {"url": url}), *_sum_of_paid()]),
    }


def _workflow(path: str, answers: str, actions: list[Node]) -> dict[str, Any]:
    trigger = ("webhook", 2, {"httpMethod": "POST", "path": path, "responseMode": answers})
    nodes = [
        {"id": str(uuid4()), "name": f"node {index}", "type": f"n8n-nodes-base.{kind}", "typeVersion": version}
        | {"position": [200 * index, 0], "parameters": parameters, "webhookId": str(uuid4())}
        for index, (kind, version, parameters) in enumerate([trigger, *actions])
    ]
    wires = {a["name"]: {"main": [[{"node": b["name"], "type": "main", "index": 0}]]} for a, b in pairwise(nodes)}
    return {"id": path, "name": path, "nodes": nodes, "connections": wires, "settings": {"executionOrder": "v1"}}


def _unflatten(parts: list[Any], value: Any) -> Any:
    """n8n stores a run as a list, in which text stands for an index."""
    if isinstance(value, str) and isinstance(value := parts[int(value)], dict):
        return {key: _unflatten(parts, each) for key, each in value.items()}
    return [_unflatten(parts, each) for each in value] if isinstance(value, list) else value


def _is_active(hook: Hook) -> bool:
    return b"Did you mean to make a POST" in urllib3.request("GET", hook.url).data


class N8n(Side):
    name = "n8n"
    settings = [_AT_ONCE, _AT_THE_END]
    succeeded = "SELECT count(*) FROM execution_entity WHERE status = 'success'"

    def __init__(self, database_url: str, folder: Path, slow_api: str, only: str) -> None:
        super().__init__(database_url, folder)
        database = urlsplit(database_url)
        self._env = dict.fromkeys(_OFF, "false") | {
            "PATH": os.environ["PATH"],
            "DB_TYPE": "postgresdb",
            "DB_POSTGRESDB_HOST": "127.0.0.1",
            "DB_POSTGRESDB_PORT": str(database.port),
            "DB_POSTGRESDB_DATABASE": database.path[1:],
            "DB_POSTGRESDB_POOL_SIZE": "20",
            "N8N_DISABLED_MODULES": "community-packages,insights,instance-ai,mcp-registry",
            "N8N_EXPRESSION_ENGINE": "legacy",
            "N8N_LISTEN_ADDRESS": "127.0.0.1",
            "N8N_PORT": str(free_port()),
            "N8N_RUNNERS_BROKER_PORT": str(free_port()),
            "N8N_USER_FOLDER": str(folder),
        }
        self._flows = {
            "chain": list(_sets(CHAIN_NODES, "$json.body.n")),
            "calls": [_call(slow_api, n) for n in ["$json.body.n", *["$json.n"] * (CALLS - 1)]],
            "loop": [_SPLIT, *_sets(LOOP_NODES, "$json.n")],
        }
        self._slow_work = {name: flow for name, flow in _slow_work(slow_api).items() if name in only}
        # Only those that will run, as each takes seconds to publish.
        workflows = [_workflow(name, *flow) for name, flow in self._slow_work.items()] + [
            _workflow(f"{name}-{answers}", answers, nodes)
            for name, nodes in self._flows.items()
            for answers in self.settings
            if FIRST_WORKLOADS & set(only)
        ]
        (file := folder / "n8n.json").write_text(json.dumps(workflows))
        commands = [
            ["import:workflow", f"--input={file}"],
            *(["publish:workflow", f"--id={w['id']}"] for w in workflows),
        ]
        for command in commands:
            subprocess.run(["n8n", *command], env=self._env, check=True, capture_output=True)

    @contextmanager
    def serving(self, setting: Any = None) -> Iterator[None]:
        (log := self.folder / "n8n.log").unlink(missing_ok=True)
        base = f"http://127.0.0.1:{self._env['N8N_PORT']}/webhook"
        paths = {name: f"{name}-{setting}" for name in self._flows} if setting else {n: n for n in self._slow_work}
        self.hooks = {name: Hook(f"{base}/{path}") for name, path in paths.items()}
        with Process(["n8n", "start"], log, env=self._env) as process:
            self.processes = [process]
            wait_for(lambda: "Editor is now accessible" in log.read_text(), "n8n to start", 180)
            wait_for(lambda: all(map(_is_active, self.hooks.values())), "n8n's workflows", 60, every=0.2)
            yield

    def steps(self, workload: str, items: int) -> int:
        return len(self._slow_work[workload][1])

    def clear(self) -> None:
        self.database.execute("TRUNCATE execution_entity CASCADE")

    def results(self) -> list[tuple[Any, int]]:
        found = []
        for (text,) in self.database.execute(_RESULTS):
            result = _unflatten(json.loads(text), "0")["resultData"]
            items = [each["json"] for each in result["runData"][result["lastNodeExecuted"]][0]["data"]["main"][0]]
            found.append((items if items[1:] else items[0], len(result["runData"]) - 1))
        return found

    def own_figures(self, runs: int) -> Figures:
        """Without a queue, it has no backlog to drain."""
        for _ in range(3):  # the last is warm
            self.clear()
            seconds = self.post("loop", [[{"n": n} for n in range(LOOP_ITEMS)]], 1, every=0.004)
        expect(self.results(), [([after_sets(n, LOOP_NODES) for n in range(LOOP_ITEMS)], 1 + LOOP_NODES)], "results")
        yield "F", 1000 * seconds
