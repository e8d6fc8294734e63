"""Several roles from one command. They are forked, so that they share the memory of all that is loaded."""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from importlib import import_module

from django.db import connections

_PR_SET_PDEATHSIG = 1
_SHARED = ["automations.tasks", "automations_site.urls", "celery.apps.worker", "kombu.transport.redis"]

Role = Callable[[], None]


def get_ready_to_fork() -> None:
    for module in _SHARED:
        import_module(module)
    connections.close_all()
    gc.freeze()  # or a collection would write to every page, and so copy it


def supervise(roles: Sequence[Role]) -> None:
    """Run them until one ends or we are told to stop, and then stop them all."""
    get_ready_to_fork()
    children = [_start(role) for role in roles]
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    while not stop.is_set():
        if (ended := os.waitpid(-1, os.WNOHANG)[0]) in children:
            children.remove(ended)
            break
        time.sleep(0.2)
    for child in children:
        os.kill(child, signal.SIGTERM)
    for child in children:
        os.waitpid(child, 0)
    raise SystemExit(0 if stop.is_set() else 1)


def _start(role: Role) -> int:
    if child := os.fork():
        return child
    # Ctrl-C reaches it through us alone: to Celery, a second signal means to drop what it is doing.
    os.setpgrp()
    if sys.platform == "linux":  # a supervisor that is killed cannot stop its children
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    role()
    raise SystemExit(0)
