"""DBOS with async workflows, behind uvicorn. It takes the arguments of benchmarks.dbos_worker."""

import asyncio
import json
import socket
import sys
from typing import Any

import aiohttp
import uvicorn
import uvloop
from dbos import DBOS

from benchmarks.dbos_worker import READY, launch
from benchmarks.workloads import ANSWER_NODES, after_sets

_http: aiohttp.ClientSession


@DBOS.step(name="async set")
async def set_values(item: dict[str, Any]) -> dict[str, Any]:
    return after_sets(item["n"], 1)


@DBOS.step(name="async call")
async def call(item: dict[str, Any]) -> Any:
    async with _http.post(sys.argv[5], json=item) as response:
        return await response.json()


@DBOS.workflow(name="sets")
async def sets(item: Any) -> Any:
    for _ in range(ANSWER_NODES):
        item = await set_values(item)
    return item


@DBOS.workflow(name="one call")
async def one_call(item: Any) -> Any:
    return await call(item)


@DBOS.workflow(name="all calls")
async def all_calls(items: Any) -> Any:
    return await asyncio.gather(*(call(item) for item in items))


_STARTED = {"/H": one_call, "/K": all_calls}
_AWAITED = {"/I": sets, "/J": one_call}  # called directly, since a handle may poll for the result


async def webhooks(scope: Any, receive: Any, send: Any) -> None:
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
    if scope["path"] in _AWAITED:
        status, answer = 200, json.dumps(await _AWAITED[scope["path"]](json.loads(body))).encode()
    else:
        await DBOS.start_workflow_async(_STARTED[scope["path"]], json.loads(body))
        status, answer = 202, b""
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-length", b"%d" % len(answer))]})
    await send({"type": "http.response.body", "body": answer})


async def serve() -> None:
    global _http
    threads = int(sys.argv[2])
    launch(sys.argv[1], sys.argv[3], connections=threads + 4, threads=threads)
    _http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    listener = socket.create_server(("127.0.0.1", int(sys.argv[4])), backlog=4_096)
    print(READY, flush=True)
    config = uvicorn.Config(webhooks, http="httptools", lifespan="off", log_level="warning")
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    uvloop.run(serve())
