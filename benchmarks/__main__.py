"""Runs each workload on every side in turn, and prints medians, spreads and ratios."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from benchmarks import chart
from benchmarks.dbos_side import Dbos
from benchmarks.n8n_side import N8n
from benchmarks.ours import Ours
from benchmarks.side import Side
from benchmarks.traffic import start_slow_api
from benchmarks.workloads import WORKLOADS
from devtools.servers import Postgres, Redis

TUNING_RUNS = 600

Found = dict[str, dict[str, list[float]]]  # by workload and side


def main(
    runs: Annotated[int, typer.Option(help="How many runs make a load. D has half as many.")] = 1_500,
    rounds: Annotated[int, typer.Option(help="How often each side runs each workload.")] = 3,
    only: Annotated[str, typer.Option(help="The workloads' letters.")] = "".join(WORKLOADS),
    peers: Annotated[bool, typer.Option(help="Whether DBOS and, if it is on the PATH, n8n take part.")] = True,
    picture: Annotated[Path | None, typer.Option(help="Where to save a chart, as SVG.")] = None,
) -> None:
    found: Found = {name: defaultdict(list) for name in WORKLOADS}
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as name:
        folder, slow_api = Path(name), start_slow_api()
        sides: list[Side] = [Ours(postgres.create("ours"), redis, folder, slow_api)]
        if peers:
            sides.append(Dbos(postgres.create("dbos"), folder, slow_api))
        if peers and shutil.which("n8n"):
            sides.append(N8n(postgres.create("n8n"), folder, slow_api))
        fastest = {side: _fastest_setting(side) for side in sides}
        for _ in range(rounds):
            for side, setting in fastest.items():
                with side.serving(setting):
                    for workload, figure in side.figures(runs, only):
                        found[workload][side.name].append(figure)
    if picture:
        picture.write_text(chart.draw(found))
    raise typer.Exit(not _report({name: found[name] for name in only}, [side.name for side in sides]))


def _fastest_setting(side: Side) -> Any:
    def rate(setting: Any) -> float:
        with side.serving(setting):
            return side.trial(TUNING_RUNS)

    if not side.settings:
        return None
    rates = {setting: round(rate(setting)) for setting in side.settings}
    print(f"{side.name}, in runs/s by setting: {rates}\n", flush=True)
    return max(rates, key=rates.__getitem__)


def _report(found: Found, sides: list[str]) -> bool:
    """Whether every "must" holds."""
    print(f"| Workload | {' | '.join(sides)} | Must | Aim |\n|{'---|' * (len(sides) + 3)}")
    holds = True
    for name, figures in found.items():
        workload, cells = WORKLOADS[name], dict.fromkeys(sides, "")
        for side, each in figures.items():
            cells[side] = f"{_number(median(each))} ({_number(min(each))} to {_number(max(each))})"
            if side != Ours.name:
                ratio = workload.ratio(median(figures[Ours.name]), median(each))
                cells[side] += f" **{ratio:.1f}x**"
                holds &= side != workload.peer or ratio >= workload.must
        targets = f"{workload.must:g}x {workload.peer} | {workload.aim:g}x"
        print(f"| {name}. {workload.title}, {workload.unit} | {' | '.join(cells.values())} | {targets} |")
    return holds


def _number(figure: float) -> str:
    return f"{figure:,.{int(figure < 100)}f}"


typer.run(main)
