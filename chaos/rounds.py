"""One round: the load, faults in the seed's order, the audit and the figures."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random

from chaos import audit, flows
from chaos.faults import KINDS, Fault, Strike
from chaos.load import Load
from chaos.rig import Rig

# Faults are spaced by runs and not by seconds, so that a slow machine gets on between them too.
GAPS = 50


def play(rig: Rig, seed: int, runs: int, rate: float, kinds: Sequence[str]) -> list[str]:
    """Prints the figures, and returns the breaches."""
    faults, began = list[Fault](), time.monotonic()
    with Load(rig, seed, rate) as load:
        try:
            for strike in _strikes(load, kinds, runs):
                faults.append(strike.fault)
                KINDS[strike.fault.kind](strike)
            load.finish()
        except (TimeoutError, subprocess.TimeoutExpired, AssertionError) as error:
            return [
                f"The round broke off after {[fault.kind for fault in faults[-3:]]}: {error}",
                *audit.processes(rig),
            ]
    print(*_figures(rig, faults, time.monotonic() - began), sep="\n")
    return [
        *audit.processes(rig),
        *audit.coverage(kinds, faults),
        *audit.database_steps(rig, seed),
        *audit.external_steps(rig, seed, faults),
        *audit.runs(rig, seed),
        *audit.schedule(rig),
        *audit.heard_writes(rig),
        *audit.concurrency(rig),
    ]


def _strikes(load: Load, kinds: Sequence[str], runs: int) -> Iterator[Strike]:
    """Each kind once, and then in ever new orders until enough runs are acknowledged."""
    random, is_first = Random(load.seed), True
    while True:
        for kind in random.sample(kinds, len(kinds)):
            load.send(runs // GAPS)
            if not is_first and len(load.rig.ledger.acknowledged) >= runs:
                return
            yield Strike(kind, load, random)
        is_first = False


def _figures(rig: Rig, faults: Sequence[Fault], seconds: float) -> Iterator[str]:
    [(stored,)] = rig.query("SELECT count(*) FROM automations_run")
    [(instants,)] = rig.query(f"SELECT count(*) FROM chaos_entry WHERE n = {flows.SCHEDULED}")
    [(writes,)] = rig.query("SELECT sum(count) FROM chaos_counter")
    yield (
        f"{len(rig.ledger.acknowledged):,} runs acknowledged ({stored:,} in all), {writes:,} writes heard, "
        f"{instants:,} schedule instants, {len(faults)} faults, {seconds:.0f} s"
    )
    recoveries = list[tuple[Fault, float]]()
    for effect, again in [("database", "rolled back and done again"), ("external", "repeated")]:
        steps = audit.by_step(rig.ledger.visits, effect)
        repeats = [pair for visits in steps.values() for pair in pairwise(visits) if not pair[0].refused]
        yield f"{len(steps):,} {effect} steps, {len(repeats):,} {again}"
        for first, second in repeats:
            if fault := audit.cause_of_repeat(first, faults):
                recoveries.append((fault, second.arrived - fault.began))
    yield f"{'Fault':24}{'times':>6}{'in flight':>11}{'longest recovery':>18}"
    for kind in sorted({fault.kind for fault in faults}):
        hits = [fault.hits for fault in faults if fault.kind == kind]
        took = [seconds for fault, seconds in recoveries if fault.kind == kind]
        yield f"{kind:24}{len(hits):6}{sum(hits):11}{f'{max(took):.1f} s' if took else '-':>18}"
