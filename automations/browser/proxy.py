"""The server's browser's only way out: a SOCKS5 proxy on loopback, which asks the guard about each connection.

Chromium hands it names, and resolves none itself, so what was checked is what is connected to.
"""

import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from socketserver import ThreadingTCPServer
from typing import Any, Self

from automations.errors import Denied, TemporaryError
from automations.net import proxy
from automations.net.guard import allowed_addresses, check_destination
from automations.net.urls import Url, bracketed
from automations.references.secrets import Revealed

CONNECT_SECONDS = 10

_NO_SIGN_IN, _CONNECT_BY_NAME = b"\x05\x00", b"\x05\x01\x00\x03"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_TLS_HANDSHAKE = b"\x16"


class Proxy(ThreadingTCPServer):
    """A browser that holds secrets reaches only the hosts that all of them list."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, secrets: Sequence[Revealed]) -> None:
        super().__init__(("127.0.0.1", 0), self._serve)  # type: ignore[arg-type]
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        self.failures: dict[tuple[str, int], Denied | OSError] = {}
        self._secrets = secrets

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], name="automations-proxy", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def _serve(self, client: socket.socket, *_: Any) -> None:
        with suppress(OSError, ValueError):  # the browser has hung up, or the caller is no browser
            host, port = _read_request(client)
            try:
                self._check_secrets("https", host, port)
                with _connect(host, port) as remote:
                    client.sendall(_CONNECTED)
                    # Only its first byte tells whether the browser is going to speak in the clear.
                    if client.recv(1, socket.MSG_PEEK) not in (_TLS_HANDSHAKE, b""):
                        self._check_secrets("http", host, port)
                    threading.Thread(target=_pour, args=[remote, client], daemon=True).start()
                    _pour(client, remote)
            except (Denied, OSError) as error:
                self.failures[host, port] = error
            except TemporaryError as error:
                self.failures[host, port] = OSError(str(error).rstrip("."))

    def _check_secrets(self, scheme: str, host: str, port: int) -> None:
        for secret in self._secrets:
            check_destination(secret, Url(scheme, bracketed(host), port), {})


def _read_request(client: socket.socket) -> tuple[str, int]:
    def read(count: int) -> bytes:
        return client.recv(count, socket.MSG_WAITALL)

    _, methods = read(2)
    read(methods)  # the ways in which it could sign in
    client.sendall(_NO_SIGN_IN)
    if read(4) != _CONNECT_BY_NAME:  # Chromium sends addresses as names too
        raise ValueError
    [length] = read(1)
    host = read(length).decode("ascii").strip("[]")
    return host, int.from_bytes(read(2))


def _connect(host: str, port: int) -> socket.socket:
    is_direct = not proxy.for_host(host)

    def connect(place: str, seconds: float) -> socket.socket:
        return socket.create_connection((place, port), seconds) if is_direct else proxy.tunnel(place, seconds)

    *others, last = allowed_addresses(host, port) if is_direct else proxy.routes(Url("https", bracketed(host), port))
    for place in others:
        with suppress(OSError):
            return connect(place, CONNECT_SECONDS / 2)
    return connect(last, CONNECT_SECONDS)


def _pour(source: socket.socket, sink: socket.socket) -> None:
    """Until either side ends, which then ends the other direction too."""
    with suppress(OSError):
        source.settimeout(None)
        while data := source.recv(65_536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
