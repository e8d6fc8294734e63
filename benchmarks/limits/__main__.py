"""The table of limits. Exits 1 if an answer is wrong, or a trial takes more time or memory than its row allows."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from automations.limits import MB
from benchmarks.limits import trials as t
from benchmarks.limits.program import Program
from benchmarks.limits.trials import SET, node


class Case(NamedTuple):
    name: str
    trial: Callable[[Program, int], str]
    under: int
    over: int
    refusal: str  # part of the answer to `over`
    seconds: int = 10  # of processor time, which a busy machine changes little
    megabytes: int = 300
    success: str = "succeeded"


BODY, RUN = 5 * MB - 1_000, 99 * MB
SPIN = "import time\nend = time.time() + {}\nwhile time.time() < end: pass"
DOUBLING = "{{% set s = namespace(t='x' * {}) %}}{{% for _ in range(20) %}}{{% set s.t = s.t ~ s.t %}}{{% endfor %}}"
SHOUTING = "{{% set s = 'é' * 500000 %}}{{% for _ in range({}) %}}{{{{ s | upper | length }}}}{{% endfor %}}"
SPLITTING = '| split "" | toString '

# fmt: off
CASES = [
    Case("nodes", lambda p, n: t.run(p, *[SET] * (n - 1)), 1_000, 40_000, "MAX_NODES"),
    Case("edges", t.edges, 5_000, 100_000, "MAX_EDGES"),
    Case("nested loops", lambda p, n: t.run(p, *[node("core.for_each", items=[0])] * n), 16, 999, "MAX_LOOP_DEPTH"),
    Case("flow file", lambda p, n: t.validate(p, node("core.constant", value=[0] * (n // 2))),
         BODY, 100 * MB, "MAX_BODY_BYTES", 20, 600),
    Case("flow file of references", lambda p, n: t.validate(p, node("core.constant", value=[
         f"{{{{vars.v{index:07}}}}}" for index in range(n // 20)])), BODY, 50 * MB, "MAX_BODY_BYTES", 30, 800),
    Case("flow file of mistakes", lambda p, n: t.validate(p, node("core.set", **{
         f"value{index:07}": 0 for index in range(n // 17)})), BODY, 50 * MB, "MAX_BODY_BYTES", 20, 600, "not known"),
    Case("input", lambda p, n: t.run(p, payload=[0] * (n // 2)), BODY, 100 * MB, "MAX_BODY_BYTES", 10, 400),
    Case("webhook body", lambda p, n: t.post(p, "/webhook/in", t.zeros(n)), BODY, 20 * MB, "MAX_BODY_BYTES", 10, 500),
    Case("webhook body, gzip", t.packed, BODY, 500 * MB, "MAX_BODY_BYTES", 10, 500),
    Case("webhook body, form", t.form, BODY, 20 * MB, "MAX_BODY_BYTES", 10, 700),
    Case("REST body", lambda p, n: t.post(p, "/api/v1/flows/Trial/run/", b'{"input":%s}' % t.zeros(n)),
         BODY, 20 * MB, "MAX_BODY_BYTES", 10, 500),
    Case("JSON nesting", lambda p, n: t.post(p, "/webhook/in", t.nested(n)), 64, 1_000_000, "MAX_DEPTH", 10, 400),
    Case("output", lambda p, n: t.run(p, node("core.constant", value=t.text(n))), BODY, 500 * MB, "MAX_OUTPUT_BYTES"),
    Case("output, by doubling", lambda p, n: t.run(p, node("core.constant", value=f'{{{{ "x" {SPLITTING * n}}}}}')),
         9, 30, "MAX_OUTPUT_BYTES"),
    Case("HTTP response", lambda p, n: t.fetch(p, size=n), BODY, 5_000 * MB, "MAX_OUTPUT_BYTES"),
    Case("run data, 20 items", lambda p, n: t.said(t.record(p, *t.large_run(n, 20 * n // RUN))),
         RUN, 10 * RUN, "MAX_RUN_BYTES", 30, 500),
    Case("run data, 1,000 items", lambda p, n: t.said(t.record(p, *t.large_run(n, 1_000))),
         RUN, 10 * RUN, "MAX_RUN_BYTES", 30, 400),
    Case("run record by REST", t.record_by_rest, RUN, 10 * RUN, "MAX_RUN_BYTES", 10, 500),
    Case("variables", lambda p, n: t.loop(p, n, node("core.set_variable", name="v{{ steps.n1.index }}", value=0),
         max_items=n), 1_000, 100_000, "MAX_VARIABLES"),
    Case("log", t.log, 199, 10_000, "200 lines of 2000", success="199 lines of 1990"),
    Case("loop", lambda p, n: t.loop(p, n, SET), 1_000, 1_000_000, "max_items"),
    Case("loop, raised", lambda p, n: t.loop(p, n, SET, max_items=100_000), 100_000, 2_000_000, "max_items", 30),
    Case("approval items", lambda p, n: t.run(p, node("core.human_in_loop"), payload=[0] * n),
         100_000, 2_000_000, "MAX_ITEMS", 60, 400, "waiting"),
    Case("chain depth", t.call_deep, 10, 1_000, "MAX_CHAIN_DEPTH"),
    Case("chain runs", lambda p, n: t.call_wide(p, n * int(p.env["AUTOMATIONS_MAX_CHAIN_RUNS"]) // 100),
         100, 500, "MAX_CHAIN_RUNS", 900),
    Case("HTTP time", lambda p, n: t.fetch(p, seconds=n), 28, 600, "30 s", 35),
    Case("code time", lambda p, n: t.code(p, SPIN.format(n)), 4, 600, "CODE_SECONDS"),
    Case("code memory", lambda p, n: t.code(p, f"len(['x' * 2**20 + str(n) for n in range({n})])"),
         110, 10_000, "CODE_BYTES", 10, 350),
    Case("file", lambda p, n: t.fetch(p, size=n, save_as="a"), 25 * MB, 5_000 * MB, "MAX_FILE_BYTES"),
    Case("a run's files", lambda p, n: t.fetch(p, size=25 * MB, times=n, save_as="a"), 10, 200, "MAX_RUN_FILE_BYTES"),
    Case("template, doubling", lambda p, n: t.template(p, DOUBLING.format(n)), 256, 9_999, "instructions", 10, 1_200),
    Case("template, looping", lambda p, n: t.template(p, SHOUTING.format(n)), 100, 99_999, "instructions", 70),
    Case("recipients", lambda p, n: t.run(p, node("email.send", to="{{ $json }}", subject="", text="x"),
         payload=["a@example.com"] * n), 50, 300_000, "MAX_RECIPIENTS"),
    Case("decision", t.decide, 99_900, 5_000_000, "MAX_DECISION_BYTES", 10, 400, "approved"),
    Case("backlog", lambda p, n: t.repeat(p, n, "/webhook/in", b"{}"), 1_000, 10_000, "MAX_BACKLOG", 60, 400),
    Case("REST rate", lambda p, n: t.repeat(p, n, "/api/v1/node-types/core.fail/"),
         2_990, 30_000, "API_REQUESTS_PER_MINUTE", 90, 400),
    Case("wait for an answer", t.respond, 8, 600, "1 told 202", 15, 400, "1 answered"),
    Case("waiting requests", lambda p, n: t.respond(p, 4, n), 12, 48, "12 answered", 15, 400, "12 answered"),
]
# fmt: on


def main(
    only: Annotated[list[str] | None, typer.Argument(help="Parts of the names of the rows to try.")] = None,
    full: Annotated[bool, typer.Option(help="Also keep the limit on a chain's runs at its default.")] = False,
) -> None:
    settings = {"MAX_CHAIN_RUNS": 100_000 if full else 1_000}
    if not full:
        print(f"Lowered, unless you pass --full: {settings}\n")
    print("| Limit | Size | Seconds | Processor seconds | Peak MB | Answer | |\n|---|---|---|---|---|---|---|")
    held = True
    with tempfile.TemporaryDirectory() as empty:
        Program(Path(empty), {}).ask("migrate")
        for case in CASES:
            if not only or any(part in case.name for part in only):
                held &= _holds(case, case.under, case.success, empty, settings)
                held &= _holds(case, case.over, case.refusal, empty, settings)
    raise typer.Exit(not held)


def _holds(case: Case, size: int, expected: str, empty: str, settings: dict[str, int]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(empty, folder, dirs_exist_ok=True)
        answer = case.trial(program := Program(Path(folder), settings), size)
    faults = {
        "WRONG ANSWER": expected not in answer,
        f"OVER {case.seconds} s": program.busy > case.seconds,
        f"OVER {case.megabytes} MB": program.megabytes > case.megabytes,
    }
    verdict = ", ".join(fault for fault, found in faults.items() if found)
    figures = f"{size:,} | {program.seconds:.1f} | {program.busy:.1f} | {program.megabytes:.0f}"
    print(f"| {case.name} | {figures} | {answer[:130]} | {verdict} |", flush=True)
    return not verdict


typer.run(main)
