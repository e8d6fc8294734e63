"""Workloads H to L: slow calls, callers who wait, and large data. They are taken the same way for each side."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.side import Side
from benchmarks.traffic import SlowApi, send_all
from benchmarks.workloads import ANSWER_NODES, Figure, after_sets, expect

WARM_UP_CALLERS = 8  # few enough that every side answers them all, and no run is left over
TUNING_SIZE = 0.3


@dataclass(frozen=True)
class Trial:
    workload: str
    side: Side
    api: SlowApi
    size: float
    deadline: float

    def scaled(self, count: float) -> int:
        return max(2, round(count * self.size))

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def time_runs(self, bodies: list[Any], outputs: list[Any], calls: int, every: float) -> float:
        self.side.clear()
        seconds = self.side.post(self.workload, bodies, len(bodies), every, self.seconds_left)
        steps = self.side.steps(self.workload, calls)
        expect(sorted(self.side.results(), key=str), sorted(((each, steps) for each in outputs), key=str), "results")
        expect(self.api.seen.calls, calls, "number of calls")
        return seconds

    def time_answers(self, requests: int, callers: int, answer: Callable[[int], Any], calls_each: int) -> Figure:
        self.side.clear()
        bodies, started = [{"n": n} for n in range(requests)], time.perf_counter()
        replies = send_all(self.side.hooks[self.workload], bodies, callers, self.seconds_left)
        seconds = time.perf_counter() - started

        accepted = {n: json.loads(each.body or "{}") for n, each in enumerate(replies) if each.is_accepted}
        answers = {n: body for n, body in accepted.items() if "n" in body}  # the others only name their run
        expect([(n, body) for n, body in answers.items() if body != answer(n)], [], "answers")
        self._check_runs([answer(n) for n in accepted], [answer(n) for n in range(requests)])
        if len(accepted) == requests:  # a request that got an error may or may not have made its call
            expect(self.api.seen.calls, requests * calls_each, "number of calls")
        return Figure(len(answers) / seconds, answered=len(answers) / requests)

    def _check_runs(self, required: list[Any], allowed: list[Any]) -> None:
        """An accepted request must have its run, and one that got an error may have."""
        steps, by_n = self.side.steps(self.workload, 1), {each["n"]: each for each in allowed}
        missing = len(required)
        runs: list[tuple[Any, int]] = []
        while missing:
            self.side.wait_for_runs(len(runs) + missing, self.seconds_left, every=0.1)
            runs = self.side.results()
            missing = len({each["n"] for each in required} - {output["n"] for output, _ in runs})
        expect([run for run in runs if run != (by_n.pop(run[0]["n"], None), steps)], [], "results")


def _one_call(n: int) -> dict[str, int]:
    return {"n": n + 1}


def _many_slow_calls(trial: Trial) -> Figure:
    for runs, call_seconds in [(trial.scaled(300), 0), (trial.scaled(1_000), 5)]:  # the first warms up
        trial.api.reset(call_seconds)
        seconds = trial.time_runs([{"n": n} for n in range(runs)], [_one_call(n) for n in range(runs)], runs, 0.05)
    return Figure(seconds, in_flight=trial.api.seen.most_in_flight)


def _quick_answers(trial: Trial) -> Figure:
    trial.api.reset()
    for requests, callers in [(trial.scaled(500), WARM_UP_CALLERS), (trial.scaled(2_000), trial.scaled(50))]:
        figure = trial.time_answers(requests, callers, lambda n: after_sets(n, ANSWER_NODES), calls_each=0)
    return figure


def _slow_answers(trial: Trial) -> Figure:
    loads = [(trial.scaled(300), WARM_UP_CALLERS, 0), (trial.scaled(2_000), trial.scaled(200), 1)]
    for requests, callers, call_seconds in loads:
        trial.api.reset(call_seconds)
        figure = trial.time_answers(requests, callers, _one_call, calls_each=1)
    return figure


def _loop_of_calls(trial: Trial) -> Figure:
    items = range(trial.scaled(500))
    for call_seconds in (0, 0, 0.1):  # the last is warm
        trial.api.reset(call_seconds)
        seconds = trial.time_runs([[{"n": n} for n in items]], [[_one_call(n) for n in items]], len(items), 0.004)
    return Figure(1000 * seconds, in_flight=trial.api.seen.most_in_flight)


def _many_rows(trial: Trial) -> Figure:
    for count in (trial.scaled(5_000), trial.scaled(5_000), trial.scaled(50_000)):  # the last is warm
        rows: list[dict[str, Any]] = [
            {"id": n, "status": "open" if n % 2 else "paid", "price": 1 + n % 97, "quantity": 1 + n % 5}
            for n in range(count)
        ]
        total = sum(row["price"] * row["quantity"] for row in rows if row["status"] == "paid")
        trial.api.reset(rows=rows)
        seconds = trial.time_runs([{}], [{"sum_total": total}], 1, 0.004)
    return Figure(1000 * seconds)


# With the seconds that each may take, its warm-up and its checks included.
_TRIALS = {
    "H": (_many_slow_calls, 240),
    "I": (_quick_answers, 120),
    "J": (_slow_answers, 180),
    "K": (_loop_of_calls, 120),
    "L": (_many_rows, 120),
}


def measure(workload: str, side: Side, setting: Any, api: SlowApi, size: float, limit: float | None) -> Figure | None:
    """None if the side runs out of time."""
    take, own_limit = _TRIALS[workload]
    with side.serving_slow_work(setting):
        try:
            figure = take(Trial(workload, side, api, size, time.monotonic() + (limit or own_limit)))
        except TimeoutError:
            figure = None
    side.clear()  # or its next start would resume the unfinished runs
    return figure


def rate_with(side: Side, api: SlowApi, size: float, setting: Any) -> float:
    """A rate by which to choose among the settings. I has no waits, so it shows best what a run costs."""
    figure = measure("I", side, setting, api, size * TUNING_SIZE, None)
    return figure.value if figure else 0
