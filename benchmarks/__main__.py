"""Runs each workload on every side in turn, and prints medians, spreads and ratios."""

import resource
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import chart, report, slow_work
from benchmarks.dbos_side import Dbos
from benchmarks.n8n_side import N8n
from benchmarks.ours import Ours
from benchmarks.side import Side
from benchmarks.traffic import SlowApi
from benchmarks.workloads import FIRST_WORKLOADS, WORKLOADS, Figure, Found
from devtools.servers import Postgres, Redis

TUNING_RUNS = 600
OPEN_FILES = 8_192  # the usual 1,024 are too few for 1,000 connections


def main(
    runs: Annotated[int, typer.Option(help="How many runs make a load in A to C. D has half as many.")] = 1_500,
    size: Annotated[float, typer.Option(min=0, help="Multiplies the requests, callers, items and rows of H to L.")] = 1,
    limit: Annotated[float | None, typer.Option(min=1, help="Seconds for each of H to L, in place of its own.")] = None,
    rounds: Annotated[int, typer.Option(help="How often each side runs each workload.")] = 3,
    only: Annotated[str, typer.Option(help="The workloads' letters.")] = "".join(WORKLOADS),
    sides: Annotated[str, typer.Option(help="Some of ours,dbos,n8n. By default, all that are installed.")] = "",
    peers: Annotated[bool, typer.Option(help="--no-peers is short for --sides ours.")] = True,
    picture: Annotated[Path | None, typer.Option(help="Where to save a chart, as SVG.")] = None,
) -> None:
    if not only or set(only) - set(WORKLOADS):
        raise typer.BadParameter(f"Choose among {''.join(WORKLOADS)}.", param_hint="--only")
    names = _chosen_sides(sides if peers else "ours")
    _allow_open_files()
    found: Found = {name: defaultdict(list) for name in only}
    with Postgres() as postgres, Redis() as redis, tempfile.TemporaryDirectory() as name:
        folder, api = Path(name), SlowApi()
        makers: dict[str, Callable[[], Side]] = {
            "ours": lambda: Ours(postgres.create("ours"), redis, folder, api.url),
            "dbos": lambda: Dbos(postgres.create("dbos"), folder, api.url),
            "n8n": lambda: N8n(postgres.create("n8n"), folder, api.url, only),
        }
        chosen = [make() for name, make in makers.items() if name in names]
        later = [workload for workload in found if workload not in FIRST_WORKLOADS]
        fastest = {
            side: _fastest_setting(side, side.settings, partial(_rate_with, side))
            for side in chosen
            if FIRST_WORKLOADS & set(only)
        }
        fastest_later = {
            side: _fastest_setting(side, side.slow_work_settings, partial(slow_work.rate_with, side, api, size))
            for side in chosen
            if set(later) - set(side.lacks)
        }
        for _ in range(rounds):
            for side, setting in fastest.items():
                api.reset()
                with side.serving(setting):
                    for workload, figure in side.figures(runs, only):
                        if workload in found:
                            found[workload][side.name].append(Figure(figure))
            for workload, (side, setting) in product(later, fastest_later.items()):
                if workload not in side.lacks:
                    found[workload][side.name].append(slow_work.measure(workload, side, setting, api, size, limit))
    if picture:
        picture.write_text(chart.draw(found))
    if size != 1:
        print(f"H to L ran at {size:g} times the size in their titles.\n")
    raise typer.Exit(not report.show(found, [side.name for side in chosen]))


def _chosen_sides(text: str) -> set[str]:
    installed = ["ours", "dbos", *(["n8n"] if shutil.which("n8n") else [])]
    names = set(text.lower().split(",") if text else installed)
    if names - set(installed):
        raise typer.BadParameter(f"Choose among {','.join(installed)}. n8n must be on the PATH.", param_hint="--sides")
    return names


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))


def _rate_with(side: Side, setting: Any) -> float:
    with side.serving(setting):
        return side.trial(TUNING_RUNS)


def _fastest_setting(side: Side, settings: list[Any], rate: Callable[[Any], float]) -> Any:
    if not settings:
        return None
    rates = {setting: round(rate(setting)) for setting in settings}
    print(f"{side.name}, in runs/s by setting: {rates}\n", flush=True)
    return max(rates, key=rates.__getitem__)


typer.run(main)
