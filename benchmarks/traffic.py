"""The load, and the slow API that workload D calls. On bare streams, to leave the processor to what is measured."""

import asyncio
import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from benchmarks.workloads import CALL_SECONDS

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Hook(NamedTuple):
    url: str
    secret: str = ""


async def _read(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    return head, await reader.readexactly(int(length[1]) if (length := _LENGTH.search(head)) else 0)


def _message(first_lines: str, body: Any) -> bytes:
    text = json.dumps(body)
    return f"{first_lines}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def post_all(hook: Hook, bodies: list[Any], connections: int) -> None:
    url = urlsplit(hook.url)
    first_lines = f"POST {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nAuthorization: Bearer {hook.secret}"

    async def post(remaining: Iterator[Any]) -> None:
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        for body in remaining:
            writer.write(_message(first_lines, body))
            head, answer = await _read(reader)
            if head[9:10] != b"2":
                raise AssertionError(f"The webhook answered {head[9:12].decode()}: {answer[:200]!r}")
        writer.close()

    async def together(remaining: Iterator[Any]) -> None:
        await asyncio.gather(*(post(remaining) for _ in range(connections)))

    asyncio.run(together(iter(bodies)))


def start_slow_api() -> str:
    """It answers {"n": n} with {"n": n + 1}. Returns its URL."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                _, body = await _read(reader)
                await asyncio.sleep(CALL_SECONDS)
                writer.write(_message("HTTP/1.1 200 OK", {"n": json.loads(body)["n"] + 1}))
        writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=4_096))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
