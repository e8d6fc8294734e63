"""The flows of the load, each with what a run of it must do and give. A run is known by its number, `n`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from chaos.ledger import ASK, FLAKY, LOST, ONCE
from devtools.building import Document, flow, node

N = "{{ trigger.body.n }}"
LANES, LANE_LIMIT = 3, 2
COUNTERS = LANES
HEARD = -1  # the `n` of the runs that writes to a counter start
SCHEDULED = 0  # the `n` of the schedule's runs, whose step is the instant


@dataclass(frozen=True)
class Kind:
    file: Document
    output: Callable[[int], object]
    writes: Sequence[str] = ()
    calls: Sequence[str] = ()
    weight: int = 1
    doubtful: str = ""  # the call at which a run may fail as outcome-unknown, for a user to look up in the ledger


def _write(name: str, step: str = "") -> Document:
    return node(name, "chaos.write", n=N, step=step or name)


def _call(name: str, step: str = "") -> Document:
    body = {"n": N, "step": step or name, "worker": "{{ $env.CHAOS_WORKER }}"}
    return node(name, "http.request", method="POST", url="{{ $env.CHAOS_LEDGER }}/external", json=body)


def _hook(name: str, *nodes: Document, gives: str, **settings: Any) -> Document:
    trigger, result = node("in", "trigger.http", path=name, auth="none"), node("out", "core.constant", value=gives)
    return flow(trigger, *nodes, result, name=name, retry={"delay_seconds": 0.5}, **settings)


KINDS = [
    Kind(
        _hook("pure", *(node(name, n="{{ add $json.n 1 }}") for name in "abcde"), gives="{{ $json.n }}"),
        output=lambda n: n + 5,
        weight=4,
    ),
    Kind(
        _hook("writes", _write("a"), node("b", n="{{ mul $json.n 2 }}"), _write("c"), gives="{{ steps.b.n }}"),
        output=lambda n: 2 * n,
        writes=["a", "c"],
        weight=2,
    ),
    Kind(
        _hook("calls", _call("a"), _write("b"), _call("c"), gives="{{ steps.a.body.echo }}, {{ $json.body.echo }}"),
        output=lambda n: f"a of {n}, c of {n}",
        writes=["b"],
        calls=["a", "c"],
        weight=2,
    ),
    Kind(
        _hook(
            "loop",
            node("loop", "core.for_each", items=["x", "y", "z"]),
            _write("row", "row {{ steps.loop.item }}"),
            _call("call", "call {{ steps.loop.item }}"),
            node("echo", text="{{ $json.body.echo }}"),
            gives="{{ steps.loop.results }}",
            edges="in>loop:each>row>call>echo loop:done>out",
        ),
        output=lambda n: [{"text": f"call {item} of {n}"} for item in "xyz"],
        writes=["row x", "row y", "row z"],
        calls=["call x", "call y", "call z"],
    ),
    Kind(
        _hook(
            "delays",
            _write("a"),
            node("countdown", "core.delay", seconds=0.5),
            _call("b"),
            node("tick", "core.delay", seconds=2.5),
            gives="{{ $json.body.echo }}",
        ),
        output=lambda n: f"b of {n}",
        writes=["a"],
        calls=["b"],
    ),
    Kind(
        _hook("retry", _write("a"), _call(FLAKY), gives="{{ $json.body.echo }}"),
        output=lambda n: f"{FLAKY} of {n}",
        writes=["a"],
        calls=[FLAKY],
    ),
    Kind(
        _hook("lost", _call(LOST), _write("b"), gives="{{ steps.lost.body.echo }}"),
        output=lambda n: f"{LOST} of {n}",
        writes=["b"],
        calls=[LOST],
        doubtful=LOST,
    ),
    Kind(
        _hook("once", _call(ONCE) | {"once": True}, _write("b"), gives="{{ steps.once.body.echo }}"),
        output=lambda n: f"{ONCE} of {n}",
        writes=["b"],
        calls=[ONCE],
        doubtful=ONCE,
    ),
    Kind(
        _hook(
            "signal",
            _call(ASK),
            _write("asked"),
            node("wait", "core.wait_for_signal", key=N),
            _write("woken"),
            gives="{{ steps.wait.payload }}",
        ),
        output=lambda n: f"signal for {n}",
        writes=["asked", "woken"],
        calls=[ASK],
        weight=2,
    ),
    Kind(
        _hook(
            "approval",
            node("review", "core.human_in_loop", items={"n": N, "note": ""}, editable=["note"]),
            _write("approved"),
            gives="{{ steps.review.approved }}",
        ),
        output=lambda n: [{"n": n, "note": f"approval of {n}"}],
        writes=["approved"],
    ),
    Kind(
        _hook(
            "parent",
            node("children", "core.call_flow", flow="child", items=[{"body": {"n": N}, "name": name} for name in "xy"]),
            _write("gathered"),
            gives="{{ steps.children.value }}",
        ),
        output=lambda n: [{"text": f"call {name} of {n}"} for name in "xy"],
        writes=["row x", "row y", "gathered"],
        calls=["call x", "call y"],
    ),
    Kind(
        _hook(
            "limited",
            _write("enter"),
            _call("inside"),
            _write("leave"),
            gives="{{ steps.inside.body.echo }}",
            concurrency={"limit": LANE_LIMIT, "key": "{{ $json.lane }}"},
        ),
        output=lambda n: f"inside of {n}",
        writes=["enter", "leave"],
        calls=["inside"],
    ),
    Kind(
        _hook(
            "counts",
            node("count", "chaos.count", id="{{ add $json.lane 1 }}"),
            _write("counted"),
            gives=N,
        ),
        output=lambda n: n,
        writes=["counted"],
    ),
]
CHILD = flow(
    _write("row", "row {{ trigger.name }}"),
    _call("call", "call {{ trigger.name }}"),
    node("echo", text="{{ $json.body.echo }}"),
    name="child",
    retry={"delay_seconds": 0.5},
)
SCHEDULE = flow(
    node("in", "trigger.schedule", cron="* * * * * *"),
    node("fired", "chaos.write", n=SCHEDULED, step="{{ trigger.scheduled_for }}"),
    name="schedule",
    retry={"delay_seconds": 0.5},
)
LISTENER = flow(
    node("in", "trigger.record", model="witness.counter"),
    node("heard", "chaos.write", n=HEARD, step="{{ $json.id }}: {{ trigger.previous.count }} to {{ $json.count }}"),
    name="listener",
    retry={"delay_seconds": 0.5},
)
FILES = [CHILD, LISTENER, *(kind.file for kind in KINDS), SCHEDULE]


def kind_of(seed: int, n: int) -> Kind:
    return Random(f"{seed} {n}").choices(KINDS, [kind.weight for kind in KINDS])[0]
