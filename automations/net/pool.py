"""One urllib3 pool per process, whose connections pass the guard and keep a deadline."""

import http.client
import io
import os
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from automations.net.guard import allowed_addresses

# A server may close an idle connection just as a request sets out, which looks like a lost answer. So a request that
# cannot simply be repeated takes only one that was used more recently than any usual keep-alive time-out.
FRESH_SECONDS = 0.5


@dataclass
class Exchange:
    """One request and its answer."""

    needs_fresh_connection: bool
    was_sent: bool = False  # whether the server may have the request
    status: int = 0


deadline: ContextVar[float] = ContextVar("deadline")
exchange: ContextVar[Exchange] = ContextVar("exchange")


def time_left() -> float:
    if (left := deadline.get() - monotonic()) <= 0:
        raise TimeoutError
    return left


class _DeadlineReader(io.RawIOBase):
    """A socket's time-out starts again with each byte, so a server that drips could hold a worker for ever."""

    def __init__(self, sock: socket.socket, raw: Any) -> None:
        self._socket, self._raw = sock, raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        self._socket.settimeout(time_left())
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()))


class _Connection(HTTPConnection):
    response_class = _Response
    _answered_at = 0.0

    @property
    def is_connected(self) -> bool:
        is_stale = exchange.get().needs_fresh_connection and monotonic() > self._answered_at + FRESH_SECONDS
        return not is_stale and super().is_connected

    def send(self, data: Any) -> None:
        super().send(data)  # the first connects and writes the headers, without all of which no server acts
        exchange.get().was_sent = True

    def getresponse(self) -> Any:
        response = super().getresponse()
        self._answered_at = monotonic()
        return response

    def _new_conn(self) -> socket.socket:
        *others, last = allowed_addresses(self.host.strip("[]"), self.port)
        for address in others:
            try:
                return self._connect(address, share=0.5)
            except OSError:
                continue
        return self._connect(last, share=1)

    def _connect(self, address: str, share: float) -> socket.socket:
        sock = create_connection((address, self.port), time_left() * share, socket_options=self.socket_options)
        sock.settimeout(max(deadline.get() - monotonic(), 0.001))
        return sock


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


@cache
def pool() -> PoolManager:
    manager = PoolManager(num_pools=64, maxsize=64)
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}
    return manager


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)
