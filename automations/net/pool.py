"""One libcurl multi handle for each process. Its thread drives every transfer, and it keeps the idle connections."""

import asyncio
import os
import threading
from contextlib import suppress
from queue import SimpleQueue

import pycurl

MOST_IDLE_CONNECTIONS = 512


class _Pool:
    def __init__(self) -> None:
        self._loop = asyncio.SelectorEventLoop()
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, MOST_IDLE_CONNECTIONS)
        threading.Thread(target=self._loop.run_forever, name="automations-http", daemon=True).start()

    def perform(self, curl: pycurl.Curl) -> None:
        ended: SimpleQueue[BaseException | None] = SimpleQueue()
        try:
            self._loop.call_soon_threadsafe(self._start, curl, ended)
            error = ended.get()
        except BaseException:  # such as Ctrl-C. The caller will close the handle, which the thread must let go of first
            dropped = threading.Event()
            self._loop.call_soon_threadsafe(self._drop, curl, dropped)
            dropped.wait()
            raise
        if error:
            raise error

    def _start(self, curl: pycurl.Curl, ended: "SimpleQueue[BaseException | None]") -> None:
        try:
            transfer = self._multi.add_handle(curl)
            transfer.add_done_callback(lambda done: ended.put(None if done.cancelled() else done.exception()))
        except Exception as error:
            ended.put(error)

    def _drop(self, curl: pycurl.Curl, dropped: threading.Event) -> None:
        with suppress(RuntimeError, pycurl.error):  # it has ended meanwhile
            self._multi.remove_handle(curl)
        dropped.set()


# By process id. A forked child leaves its parent's pool alone, as closing it would end the parent's connections.
_pools: dict[int, _Pool] = {}
_starting = threading.Lock()


def perform(curl: pycurl.Curl) -> None:
    """Wait for a transfer, which must have a time-out."""
    if (process := os.getpid()) not in _pools:
        with _starting:
            _pools[process] = _pools.get(process) or _Pool()
    _pools[process].perform(curl)
