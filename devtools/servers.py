"""A throwaway PostgreSQL and Redis, on free loopback ports."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from devtools.processes import Process, free_port, is_listening, wait_for


def find_program(name: str) -> str | None:
    """Debian keeps servers off the PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", *map(str, versions)]))


def _program(name: str) -> str:
    if not (path := find_program(name)):
        raise FileNotFoundError(f"{name} is not installed.")
    return path


class _Server:
    process: Process

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="automations-"))
        self._as_user: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self._as_user["user"] = "nobody"
            shutil.chown(self.folder, "nobody")

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        if self.process.popen.poll() is None:
            self.process.stop(signal.SIGINT)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(_Server):
    """With PostgreSQL's own defaults, fsync included."""

    def __init__(self) -> None:
        super().__init__()
        options = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([_program("initdb"), *options], check=True, capture_output=True, **self._as_user)

    def use_tls(self, key_and_certificate: bytes) -> None:
        """From the next start."""
        (pem := self.folder / "data" / "server.pem").write_bytes(key_and_certificate)
        pem.chmod(0o600)
        shutil.chown(pem, pem.parent.stat().st_uid)
        with (pem.parent / "postgresql.conf").open("a") as settings:
            settings.write(f"ssl = on\nssl_cert_file = '{pem.name}'\nssl_key_file = '{pem.name}'\n")

    def start(self) -> None:
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = Process([_program("postgres"), *options], self.folder / "log", **self._as_user)
        wait_for(self._answers, "PostgreSQL")

    def _answers(self) -> bool:
        return subprocess.run([_program("pg_isready"), "--quiet", "--dbname", self.url()]).returncode == 0

    def crash(self) -> None:
        """Every process quits on the spot, with no checkpoint, so the next start has to recover from the log."""
        self.process.stop(signal.SIGQUIT)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create(self, database: str, template: str = "template1") -> str:
        drop = f'DROP DATABASE IF EXISTS "{database}" WITH (FORCE)'
        create = f'CREATE DATABASE "{database}" TEMPLATE "{template}"'
        # Through psql, as the tests run with either of Django's drivers.
        command = [_program("psql"), "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "-c", drop, "-c", create, self.url()]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise RuntimeError(done.stderr)
        return self.url(database)


class Redis(_Server):
    """It saves nothing, so a restart loses every message."""

    def start(self) -> None:
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = Process([_program("redis-server"), *options], self.folder / "log", cwd=self.folder)
        wait_for(lambda: is_listening(self.port), "Redis")

    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"


class Pooler(_Server):
    """PgBouncer, in transaction mode."""

    def __init__(self, postgres: Postgres) -> None:
        super().__init__()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n[pgbouncer]\nauth_type = any\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )

    def start(self) -> None:
        self.process = Process([_program("pgbouncer"), "pgbouncer.ini"], self.folder / "log", **self._as_user)
        wait_for(lambda: is_listening(self.port), "PgBouncer")
