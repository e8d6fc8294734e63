"""The figures as a table, and whether they meet their targets."""

from statistics import median

from benchmarks.ours import Ours
from benchmarks.workloads import WORKLOADS, Figure, Found, Workload

BySide = dict[str, list[Figure | None]]


def show(found: Found, sides: list[str]) -> bool:
    """Whether every "must" holds."""
    print(f"| Workload | {' | '.join(sides)} | Ratio | Must | Aim | Met |\n|{'---|' * (len(sides) + 5)}")
    holds = True
    for name, figures in found.items():
        workload = WORKLOADS[name]
        ratios = _ratios(workload, medians_of(figures))
        cells = [
            _cell(figures.get(side, [])) + (f" **{_times(ratios[side])}**" if side in ratios else "") for side in sides
        ]
        counting = [(ratio, side) for side, ratio in ratios.items() if workload.peer in (None, side)]
        ratio, peer = min(counting, default=(None, ""))
        misses = _has_gaps(figures) or (ratio is not None and ratio < workload.must)
        holds &= not misses
        cells += [
            "" if ratio is None else f"{_times(ratio)} {peer}",
            f"{workload.must:g}x",
            workload.aim if isinstance(workload.aim, str) else f"{workload.aim:g}x",
            "no" if misses else "" if ratio is None else "yes",
        ]
        print(f"| {name}. {workload.title}, {workload.unit} | {' | '.join(cells)} |")
    return holds


def medians_of(figures: BySide) -> dict[str, float]:
    values = {side: [each.value for each in rounds if each] for side, rounds in figures.items()}
    return {side: median(each) for side, each in values.items() if each}


def number(figure: float) -> str:
    return f"{figure:,.{int(figure < 100)}f}"


def _times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 10 else 2}f}x"


def _ratios(workload: Workload, medians: dict[str, float]) -> dict[str, float]:
    if (ours := medians.get(Ours.name)) is None:
        return {}
    return {side: workload.ratio(ours, theirs) for side, theirs in medians.items() if side != Ours.name}


def _has_gaps(figures: BySide) -> bool:
    """Whether a side ran out of time, which leaves the ratio unproven, or we left a caller without an answer."""
    out_of_time = any(None in rounds for rounds in figures.values())
    return out_of_time or any(each.answered not in (None, 1) for each in figures.get(Ours.name, []) if each)


def _cell(rounds: list[Figure | None]) -> str:
    """The median and the spread. The calls in flight and the share answered are those of the worst round."""
    done, parts = [each for each in rounds if each], []
    if values := [each.value for each in done]:
        parts.append(f"{number(median(values))} ({number(min(values))} to {number(max(values))})")
    if in_flight := [each.in_flight for each in done if each.in_flight is not None]:
        parts.append(f"{min(in_flight):,} in flight")
    if answered := [each.answered for each in done if each.answered is not None]:
        parts.append(f"{100 * min(answered):.4g}% answered")
    if None in rounds:
        parts.append(f"out of time in {rounds.count(None)} of {len(rounds)}")
    return ", ".join(parts)
