"""The load, and the slow API that flows call. On bare streams, to leave the processor to what is measured."""

import asyncio
import json
import re
import threading
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from benchmarks.workloads import CALL_SECONDS

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Hook(NamedTuple):
    url: str
    secret: str = ""


class Reply(NamedTuple):
    status: int
    body: bytes

    @property
    def is_accepted(self) -> bool:
        return 200 <= self.status < 300


@dataclass
class Seen:
    calls: int = 0
    in_flight: int = 0
    most_in_flight: int = 0


async def _read(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    if length := _LENGTH.search(head):
        return head, await reader.readexactly(int(length[1]))
    body, more = b"", b"transfer-encoding: chunked" in head.lower()
    while more:
        chunk = await reader.readexactly(int(await reader.readuntil(b"\r\n"), 16) + 2)
        body, more = body + chunk[:-2], len(chunk) > 2
    return head, body


def _message(first_lines: str, body: Any) -> bytes:
    text = json.dumps(body)
    return f"{first_lines}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def send_all(hook: Hook, bodies: list[Any], connections: int, seconds: float | None = None) -> list[Reply]:
    """The reply to each body. A connection sends its next request as soon as it has a reply."""
    url = urlsplit(hook.url)
    first_lines = f"POST {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nAuthorization: Bearer {hook.secret}"
    replies = [Reply(0, b"The connection was lost.")] * len(bodies)
    remaining = deque(enumerate(bodies))

    async def use_one_connection() -> None:
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while remaining:
                index, body = remaining.popleft()
                writer.write(_message(first_lines, body))
                head, answer = await _read(reader)
                replies[index] = Reply(int(head[9:12]), answer)
                if b"connection: close" in head.lower():
                    break

    async def caller() -> None:
        while remaining:
            await use_one_connection()

    async def together() -> None:
        async with asyncio.timeout(seconds):
            await asyncio.gather(*(caller() for _ in range(connections)))

    asyncio.run(together())
    return replies


def post_all(hook: Hook, bodies: list[Any], connections: int, seconds: float | None = None) -> None:
    for reply in send_all(hook, bodies, connections, seconds):
        if not reply.is_accepted:
            raise AssertionError(f"The webhook answered {reply.status}: {reply.body[:200]!r}")


class SlowApi:
    """It answers a POST of {"n": n} with {"n": n + 1} after a while, and a GET with its rows at once."""

    def __init__(self) -> None:
        self.reset()
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=4_096))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"

    def reset(self, seconds: float = CALL_SECONDS, rows: object = None) -> None:
        self._seconds, self._rows, self.seen = seconds, _message("HTTP/1.1 200 OK", rows), Seen()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head, body = await _read(reader)
                self.seen.calls += 1
                writer.write(self._rows if head.startswith(b"GET") else await self._add_one(body))

    async def _add_one(self, body: bytes) -> bytes:
        seen = self.seen  # a call that outlasts a reset must not count in the next workload
        seen.in_flight += 1
        seen.most_in_flight = max(seen.most_in_flight, seen.in_flight)
        await asyncio.sleep(self._seconds)
        seen.in_flight -= 1
        return _message("HTTP/1.1 200 OK", {"n": json.loads(body)["n"] + 1})
