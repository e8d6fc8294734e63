"""Web, worker and beat: each on its own, or all three in one process."""

import logging
import os
import socket
import threading
from typing import Any

from django.conf import settings

from automations.conf import config
from automations.errors import Error
from automations.runs.process import process as this_process
from automations_site.celery import app
from automations_site.supervising import get_ready_to_fork

# More than AUTOMATIONS_MAX_WAITING_REQUESTS, so that callers who wait for an answer never hold them all.
WEB_THREADS = 16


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
    from gunicorn.app.base import BaseApplication

    from automations_site.wsgi import application

    options = {"bind": address, "workers": processes, "threads": threads, "worker_class": "gthread"}

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in (options | {"control_socket_disable": True, "loglevel": "warning"}).items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return application

    get_ready_to_fork()
    Server().run()


def run_worker(slots: int, queues: list[str] | None) -> None:
    configure(AUTOMATIONS_SLOTS=slots)
    worker = app.Worker(
        hostname=f"automations-{os.getpid()}@{socket.gethostname()}",
        queues=queues or [app.conf.task_default_queue],
        pool_cls="threads",
        # One thread more than there are slots, so that a tick never waits behind slow runs.
        concurrency=slots + 1,
        # A message never waits for a thread, since one is kept free, so there is nothing to hoard.
        prefetch_multiplier=0,
        loglevel=logging.getLogger().level,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        quiet=True,
    )
    worker.start()
    # To Celery, being stopped by Ctrl-C is a failure.
    raise SystemExit(0 if this_process.stopping.value else worker.exitcode)


def all_queues() -> list[str]:
    return [app.conf.task_default_queue, *config().queues]


def run_beat() -> None:
    app.Beat(quiet=True).run()
