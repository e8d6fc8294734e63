"""The faults. Each waits until a step is in flight, strikes, and returns when what it broke is back."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from redis import Redis

from chaos.flows import SCHEDULED
from chaos.ledger import ASK, ONCE, PATIENCE_SECONDS, RELAY, Visit
from chaos.load import Load
from chaos.rig import Setup
from devtools.processes import wait_for

SKEW_SECONDS = 7 * 60


@dataclass
class Fault:
    kind: str
    hits: int = 0
    # The workers whose steps in flight may be repeated because of it.
    excuses: list[str] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    ended: float = 0


class Strike:
    """One fault, at a worker and a kind of step that the seed picks."""

    def __init__(self, kind: str, load: Load, random: Random) -> None:
        self.fault, self.load, self.rig, self.ledger = Fault(kind), load, load.rig, load.rig.ledger
        self.victim = random.choice(list(self.rig.workers))
        self.effect = random.choice(["database", "external"])
        self.skew_seconds = random.choice([-SKEW_SECONDS, SKEW_SECONDS])
        self.outage_seconds = random.uniform(0, 2)

    def kill(self) -> None:
        self._kill()

    def kill_in_once(self) -> None:
        self._kill(ONCE)

    def kill_in_relay(self) -> None:
        self._kill(RELAY)

    def sigterm(self) -> None:
        with self._in_flight():
            leaving = self.rig.workers.pop(self.victim).popen
            leaving.terminate()
            time.sleep(0.2)  # so that the step is still in flight when the signal is handled
        code = leaving.wait(PATIENCE_SECONDS)
        assert code == 0, f"After SIGTERM, {self.victim} ended with the code {code}."
        self._add_worker()

    def freeze(self) -> None:
        self._freeze(ASK)

    def freeze_in_transaction(self) -> None:
        self._freeze("asked")

    def freeze_in_relay(self) -> None:
        """Until another worker has taken the same writes."""
        self._freeze_until(RELAY, lambda held, visit: visit.step == RELAY)

    def restart_postgres(self) -> None:
        self._outage(self.rig.postgres.stop, self.rig.postgres.start, excuses=list(self.rig.workers))

    def crash_postgres(self) -> None:
        self._outage(self.rig.postgres.crash, self.rig.postgres.start, excuses=list(self.rig.workers))

    def stop_redis(self) -> None:
        self._outage(self.rig.redis.process.kill, self.rig.redis.start, excuses=[])

    def flush_redis(self) -> None:
        with self._in_flight(), Redis(host="127.0.0.1", port=self.rig.redis.port) as redis:
            redis.flushall()

    def kill_web(self) -> None:
        self.fault.hits = wait_for(lambda: len(self.load.posting), "a webhook request", PATIENCE_SECONDS, every=0.001)
        self.rig.webs.pop().kill()
        self.rig.add_web()

    def second_beat(self) -> None:
        """The two go on side by side. The next time, the older is killed."""
        if len(self.rig.beats) > 1:
            self.rig.beats.pop(0).kill()
        self.rig.add_beat()
        wait_for(lambda: "Sent a tick." in self.rig.beats[-1].log.read_text(), "a tick", PATIENCE_SECONDS)
        self._count(lambda visit: visit.n == SCHEDULED, "the schedule to fire")

    def skew(self) -> None:
        """The worker's successor has a wrong clock, until a fault replaces it in turn."""
        self.rig.workers.pop(self.victim).stop(seconds=PATIENCE_SECONDS)
        name = self.rig.add_worker(self.skew_seconds)

        def is_skewed(visit: Visit) -> bool:
            return visit.worker == name and bool(visit.clock and abs(visit.clock - time.time()) > SKEW_SECONDS / 2)

        self._count(is_skewed, "a step under the wrong clock")

    def _kill(self, step: str = "") -> None:
        with self._in_flight(step, excuses=[self.victim]):
            self.rig.workers.pop(self.victim).kill()
        self._add_worker()

    def _freeze(self, step: str) -> None:
        """Until another worker has taken the run further. It gets no signal, so the thaw finds it unfinished."""
        with self.load.answering:
            self._freeze_until(step, lambda held, visit: (visit.n, visit.step) == (held.n, "asked"))

    def _freeze_until(self, step: str, takes_over: Callable[[Visit, Visit], bool]) -> None:
        worker = self.rig.workers[self.victim]
        with self._in_flight(step, excuses=[self.victim]) as held:
            worker.signal(signal.SIGSTOP)
        self.ledger.wait(
            lambda visit: takes_over(held, visit) and visit.worker != self.victim,
            "another worker to take over",
            since=self.fault.began,
        )
        self.fault.ended = time.monotonic()
        worker.signal(signal.SIGCONT)
        self._wait_for_work(self.victim)

    def _outage(self, stop: Callable[[], None], start: Callable[[], None], excuses: list[str]) -> None:
        with self._in_flight(excuses=excuses):
            stop()
        time.sleep(self.outage_seconds)
        start()
        self.fault.ended = time.monotonic()
        for name in self.rig.workers:
            self._wait_for_work(name)

    @contextmanager
    def _in_flight(self, step: str = "", excuses: list[str] | None = None) -> Iterator[Visit]:
        def wanted(visit: Visit) -> bool:
            return visit.worker == self.victim and (visit.step == step if step else visit.effect == self.effect)

        with self.ledger.holding(wanted, f"a step of {self.victim}") as held:
            now = time.monotonic()
            among = excuses or self.rig.workers
            self.fault.began, self.fault.excuses = now, excuses or []
            self.fault.hits = sum(visit.answered > now and visit.worker in among for visit in self.ledger.visits)
            yield held
            self.fault.ended = time.monotonic()

    def _add_worker(self) -> None:
        self._wait_for_work(self.rig.add_worker())

    def _wait_for_work(self, name: str) -> None:
        self.ledger.wait(lambda visit: visit.worker == name, f"{name} to work", since=time.monotonic())

    def _count(self, wanted: Callable[[Visit], bool], what: str) -> None:
        self.ledger.wait(wanted, what, since := time.monotonic())
        self.fault.hits = sum(map(wanted, self.ledger.since(since)))


KINDS: dict[str, Callable[[Strike], None]] = {
    name.replace("_", "-"): method for name, method in vars(Strike).items() if not name.startswith("_")
}


def kinds_for(setup: Setup) -> list[str]:
    return ["kill", "kill-in-once", "kill-in-relay", "sigterm"] if setup == "embedded" else list(KINDS)
