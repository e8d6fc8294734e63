"""Web, worker and beat: each on its own, or all three in one process."""

import ctypes
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time

from django.conf import settings
from django.db import connections

from automations.conf import config
from automations.errors import Error
from automations.runs.worker import stopping
from automations_site.celery import app

# More than AUTOMATIONS_MAX_WAITING_REQUESTS, so that callers who wait for an answer never hold them all.
WEB_THREADS = 16

PROGRAM = [sys.executable, "-m", "automations_site"]
_PR_SET_PDEATHSIG = 1


def configure(**changes: object) -> None:
    for name, value in changes.items():
        setattr(settings, name, value)
    config.cache_clear()


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Error(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try --port.") from None


def run_embedded(listener: socket.socket, slots: int) -> None:
    """Threads, not processes, because the broker lives in this process's memory."""
    from celery.beat import Service
    from waitress.server import create_server

    from automations_site.wsgi import application

    # Waitress reads a whole body before Django sees it. Up to this size, our own clearer refusal gets its turn.
    server = create_server(
        application, sockets=[listener], threads=WEB_THREADS, max_request_body_size=20 * config().max_body_bytes
    )
    threading.Thread(target=server.run, name="web", daemon=True).start()
    app.loader.import_default_modules()
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
    run_worker(slots, all_queues())


def run_web(address: str, processes: int, threads: int) -> None:
    options = [
        f"--bind={address}",
        f"--workers={processes}",
        f"--threads={threads}",
        "--worker-class=gthread",
    ]
    options += ["--preload", "--no-control-socket", "--log-level=warning"]
    connections.close_all()
    os.execv(sys.executable, [sys.executable, "-m", "gunicorn", *options, "automations_site.wsgi"])


def run_worker(slots: int, queues: list[str] | None) -> None:
    configure(AUTOMATIONS_SLOTS=slots)
    worker = app.Worker(
        hostname=f"automations-{os.getpid()}@{socket.gethostname()}",
        queues=queues or [app.conf.task_default_queue],
        pool_cls="threads",
        # One thread more than there are slots, so that a tick never waits behind slow runs.
        concurrency=slots + 1,
        loglevel=logging.getLogger().level,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        quiet=True,
    )
    worker.start()
    # To Celery, being stopped by Ctrl-C is a failure.
    raise SystemExit(0 if stopping.is_set() else worker.exitcode)


def all_queues() -> list[str]:
    return [app.conf.task_default_queue, *config().queues]


def run_beat() -> None:
    app.Beat(quiet=True).run()


def supervise(commands: list[list[str]], *sockets: socket.socket) -> None:
    """Run these commands until one ends or we are told to stop, and then stop them all."""
    connections.close_all()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Ctrl-C reaches them through us alone: to Celery, a second signal means to drop what it is doing.
    shared = [each.fileno() for each in sockets]
    tie = _end_with_parent if sys.platform == "linux" else None
    children = [
        subprocess.Popen([*PROGRAM, *command], process_group=0, pass_fds=shared, preexec_fn=tie) for command in commands
    ]
    while not stop.is_set() and all(child.poll() is None for child in children):
        time.sleep(0.2)
    for child in children:
        child.terminate()
    for child in children:
        child.wait()
    raise SystemExit(0 if stop.is_set() else 1)


def _end_with_parent() -> None:
    """A supervisor that is killed cannot stop its children, so Linux is asked to. This outlasts an exec."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
