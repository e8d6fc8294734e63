"""The servers and processes under test, all on loopback and all thrown away afterwards."""

import signal
import sqlite3
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any, Literal

import psycopg

from chaos import flows
from chaos.ledger import Ledger
from devtools.processes import Process
from devtools.servers import Postgres, Redis
from devtools.site import Site

Setup = Literal["threads", "prefork", "embedded"]

# Not the default 30 s, so that a round holds many faults.
LEASE_SECONDS = 5
WORKERS, THREADS, CHILDREN = 2, 8, 4
DATABASE_ERRORS = (psycopg.OperationalError, sqlite3.OperationalError)


class Rig(ExitStack):
    postgres: Postgres
    redis: Redis
    site: Site

    def __init__(self, setup: Setup, folder: Path) -> None:
        super().__init__()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the servers would stay behind
        self.setup, self.folder = setup, folder
        self.ledger = self.enter_context(Ledger())
        self.webs: list[Process] = []
        self.beats: list[Process] = []
        self.workers: dict[str, Process] = {}
        self._numbers = count(1)

    def start(self, **env: str) -> None:
        env |= {
            "EXTRA_APPS": "chaos.witness",
            "CHAOS_LEDGER": self.ledger.url,
            "AUTOMATIONS_ALLOW_ENV": "CHAOS_LEDGER,CHAOS_WORKER",
            "AUTOMATIONS_LEASE_SECONDS": str(LEASE_SECONDS),
            "AUTOMATIONS_API_REQUESTS_PER_MINUTE": "1000000",
        }
        if self.setup != "embedded":
            self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
            env |= {"DATABASE_URL": self.postgres.url(), "REDIS_URL": self.redis.url()}
        self.site = self.enter_context(Site(self.folder, env))
        assert self.site.token  # the first command also makes the tables
        # Nothing here is unique but the id, so a step that happens twice leaves two rows.
        serial = "integer PRIMARY KEY" if self.setup == "embedded" else "bigserial"
        self.query(f"CREATE TABLE chaos_entry (id {serial}, n integer, step text)")
        self.query("CREATE TABLE chaos_counter (id integer PRIMARY KEY, count integer)")
        self.query("INSERT INTO chaos_counter VALUES " + ", ".join(f"({id + 1}, 0)" for id in range(flows.COUNTERS)))
        for _ in range(1 if self.setup == "embedded" else WORKERS):
            self.add_worker()
        if self.setup != "embedded":
            self.add_beat()
            self.add_web()
        for file in flows.FILES:
            answer = self.site.api("files/import/", {"file": file, "publish": True})
            assert answer.status < 300, answer.data

    def add_worker(self, skew: float = 0) -> str:
        """Returns the name with which it signs its steps. On the embedded profile, it is all of `up`."""
        name = f"worker {next(self._numbers)}"
        if self.setup == "embedded":
            self.workers[name] = self.site.serve("up", CHAOS_WORKER=name, AUTOMATIONS_SLOTS=str(THREADS))
        elif self.setup == "prefork":
            self.workers[name] = self.site.celery_worker("prefork", CHILDREN, skew, CHAOS_WORKER=name)
        else:
            self.workers[name] = self.site.worker(THREADS, skew, CHAOS_WORKER=name)
        return name

    def add_beat(self) -> None:
        self.beats.append(self.site.beat())

    def add_web(self) -> None:
        self.webs.append(self.site.serve("web", "--processes", "1"))

    @property
    def processes(self) -> list[Process]:
        return [*self.webs, *self.beats, *self.workers.values()]

    def query(self, sql: str) -> list[Any]:
        """On a connection of its own, which no fault has broken."""
        connection: Any
        if self.setup == "embedded":
            connection = sqlite3.connect(self.folder / "data/automations.sqlite3", timeout=60, isolation_level=None)
        else:
            connection = psycopg.connect(self.postgres.url(), autocommit=True, application_name="chaos")
        with closing(connection):
            cursor = connection.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []
