"""Holds the ledger against the guarantees. Each check yields its breaches, as sentences."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from uuid import UUID

from chaos import flows
from chaos.faults import Fault
from chaos.ledger import ONCE, Visit
from chaos.rig import Rig

# A step is in flight for longer than the ledger sees: before its request arrives, and until its answer is committed.
UNSEEN_SECONDS = 2
SHOWN = 20


def runs(rig: Rig, seed: int) -> Iterator[str]:
    rows = rig.query("SELECT id, origin, status, output, error FROM automations_run")
    stored = {str(UUID(str(run_id))): rest for run_id, *rest in rows}
    for n, run_id in sorted(rig.ledger.acknowledged.items()):
        expected = {"value": flows.kind_of(seed, n).output(n)}
        _, status, output, error = stored.pop(run_id, (None, "lost", "null", "null"))
        if (status, json.loads(output)) != ("succeeded", expected):
            yield f"Run {n} ({run_id}) should give {expected}, but is {status} with {output} and the error {error}."
    for run_id, (origin, status, _, error) in stored.items():
        if origin == "webhook":
            yield f"Run {run_id} was never acknowledged, so a repeated request has started a second run."
        elif status != "succeeded":
            yield f"Run {run_id}, started by a {origin}, is {status} with the error {error}."


def database_steps(rig: Rig, seed: int) -> Iterator[str]:
    written = Counter(rig.query("SELECT n, step FROM chaos_entry WHERE n > 0"))
    due = Counter((n, step) for n in rig.ledger.acknowledged for step in flows.kind_of(seed, n).writes)
    for n, step in sorted(written | due):
        if written[n, step] != due[n, step]:
            yield f'The database step "{step}" of run {n} happened {written[n, step]} times.'


def external_steps(rig: Rig, seed: int, faults: Sequence[Fault]) -> Iterator[str]:
    calls = by_step(rig.ledger.visits, "external")
    due = {(n, step) for n in rig.ledger.acknowledged for step in flows.kind_of(seed, n).calls}
    steps_with_key = Counter(key for visits in calls.values() for key in {visit.key for visit in visits})
    for n, step in sorted(due | calls.keys()):
        name, visits = f'The external step "{step}" of run {n}', calls.get((n, step), [])
        taken, keys = [visit for visit in visits if not visit.refused], {visit.key for visit in visits}
        if not taken or (n, step) not in due or (step == ONCE and len(taken) > 1):
            yield f"{name} happened {len(taken)} times."
        elif sum(not cause_of_repeat(visit, faults) for visit in taken) > 1:
            yield f"{name} was repeated though no fault hit it, by {', '.join(visit.worker for visit in taken)}."
        if len(keys) > 1 or any(key is None or steps_with_key[key] > 1 for key in keys):
            yield f"{name} does not have one key of its own: {keys}."


def schedule(rig: Rig) -> Iterator[str]:
    fired = Counter(step for (step,) in rig.query(f"SELECT step FROM chaos_entry WHERE n = {flows.SCHEDULED}"))
    yield from (f"The schedule fired {times} times for {instant}." for instant, times in fired.items() if times > 1)
    [(started,)] = rig.query("SELECT count(*) FROM automations_run WHERE origin = 'schedule'")
    if not started or started != len(fired):
        yield f"The schedule started {started} runs, for {len(fired)} instants."


def heard_writes(rig: Rig) -> Iterator[str]:
    heard = Counter(step for (step,) in rig.query(f"SELECT step FROM chaos_entry WHERE n = {flows.HEARD}"))
    counters = rig.query("SELECT id, count FROM chaos_counter")
    due = Counter(f"{id}: {before} to {before + 1}" for id, count in counters for before in range(count))
    for write in sorted(heard | due):
        if heard[write] != due[write]:
            yield f"The write to counter {write} started {heard[write]} runs."
    if not due:
        yield "No counter was written to."


def concurrency(rig: Rig) -> Iterator[str]:
    inside = defaultdict[int, set[int]](set)
    for n, step in rig.query("SELECT n, step FROM chaos_entry WHERE step IN ('enter', 'leave') ORDER BY id"):
        lane = inside[n % flows.LANES]
        (lane.add if step == "enter" else lane.discard)(n)
        if len(lane) > flows.LANE_LIMIT:
            yield f"The runs {sorted(lane)} were under way together, past their concurrency limit."


def processes(rig: Rig) -> Iterator[str]:
    for process in rig.processes:
        if (code := process.popen.poll()) is not None:
            yield f"A process ended by itself, with the code {code}. See {process.log}."


def coverage(kinds: Sequence[str], faults: Sequence[Fault]) -> Iterator[str]:
    hit = {fault.kind for fault in faults if fault.hits}
    return (f'The fault "{kind}" never hit anything in flight.' for kind in kinds if kind not in hit)


def by_step(visits: Sequence[Visit], effect: str) -> dict[tuple[int, str], list[Visit]]:
    steps = defaultdict(list)
    for visit in visits:
        if visit.effect == effect:
            steps[visit.n, visit.step].append(visit)
    return steps


def cause_of_repeat(visit: Visit, faults: Sequence[Fault]) -> Fault | None:
    """The fault that struck the step's worker while the step was in flight, if one did."""
    start, end = visit.arrived - UNSEEN_SECONDS, visit.answered + UNSEEN_SECONDS
    hit = (each for each in faults if visit.worker in each.excuses and each.began <= end and start <= each.ended)
    return min(hit, key=lambda fault: abs(fault.began - visit.arrived), default=None)


def conclude(breaches: Sequence[str]) -> int:
    """Prints the verdict, and returns the exit code."""
    for breach in breaches[:SHOWN]:
        print(f"BREACH: {breach}")
    print(f"Breaches: {len(breaches):,}", flush=True)
    return 1 if breaches else 0
