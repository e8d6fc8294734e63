"""Jobs of a given size. Each returns what the program said."""

import gzip
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations, islice, pairwise
from typing import Any

from urllib3 import BaseHTTPResponse

from benchmarks.limits.program import Program, head

Json = Any


def node(kind: str, /, **settings: Json) -> Json:
    return {"type": kind, "settings": settings}


def chain(*nodes: Json, name: str = "Trial", **settings: Json) -> Json:
    if not nodes or not nodes[0]["type"].startswith("trigger."):
        nodes = (node("trigger.manual"), *nodes)
    named = [{"name": f"n{index}", **each} for index, each in enumerate(nodes)]
    edges = [{"from": a["name"], "to": b["name"]} for a, b in pairwise(named)]
    return {"name": name, "settings": {"retry": {"attempts": 1}, **settings}, "nodes": named, "edges": edges}


SET = node("core.set", values={"a": 1})
HOOK = node("trigger.http", path="in", auth="none")


def said(answer: Json) -> str:
    if "issues" in answer:
        return "succeeded" if answer["valid"] else " ".join(each["message"] for each in answer["issues"])
    return str(answer.get("error") or answer.get("status") or "succeeded")


def answered(response: BaseHTTPResponse) -> str:
    return f"{response.status} {said(head(response.data)) if response.status < 500 else ''}"


def record(program: Program, flow: Json, payload: Json = None) -> Json:
    given = program.file(payload, "input.json")
    return program.ask("run", program.file(flow), "--input", f"@{given}", "--timeout", "900")


def run(program: Program, *nodes: Json, payload: Json = None) -> str:
    return said(record(program, chain(*nodes), payload))


def validate(program: Program, *nodes: Json) -> str:
    return said(program.ask("validate", program.file(chain(*nodes))))


def code(program: Program, source: str) -> str:
    return run(program, node("core.code", code=source))


def loop(program: Program, count: int, *body: Json, **settings: Json) -> str:
    return run(program, node("core.for_each", **settings), *body, payload=[0] * count)


def text(size: int) -> str:
    """A short reference that gives about so many bytes."""
    return f'{{{{ replace "x" "{"x" * 1_000}" (replace "x" "{"x" * 100}" "{"x" * (size // 100_000)}") }}}}'


def nested(depth: int) -> bytes:
    return b"[" * depth + b"]" * depth


def edges(program: Program, count: int) -> str:
    flow = chain(*[SET] * 999)
    pairs = ((a, b) for a, b in combinations(range(1_000), 2) if b > a + 1)
    flow["edges"] += [{"from": f"n{a}", "to": f"n{b}"} for a, b in islice(pairs, count - 999)]
    return said(record(program, flow))


def log(program: Program, lines: int) -> str:
    flow = chain(node("core.code", code=f"for _ in range({lines}): print('x' * {lines * 10})"))
    logs = record(program, flow)["steps"][-1]["logs"]
    return f"{len(logs)} lines of {len(logs[0])}"


def large_run(size: int, steps: int) -> tuple[Json, Json]:
    """Small objects, which take the most memory for their size. Each step has them twice, and the trigger once."""
    rows = [{"id": 1, "tags": []}] * ((size - 150 * steps) // (2 * steps + 1) // 19)
    body = node("core.constant", value="{{ trigger }}"), node("core.constant", value=0)
    return chain(node("core.for_each", items=[0] * steps, max_items=steps), *body), rows


def record_by_rest(program: Program, size: int) -> str:
    run_id = record(program, *large_run(size, 1_000))["id"]
    with program.serving():
        response = program.request(f"/api/v1/runs/{run_id}/")
    return answered(response)


def post(program: Program, path: str, body: bytes, **headers: str) -> str:
    with program.serving(chain(HOOK)):
        return answered(program.request(path, body, **headers))


def zeros(size: int) -> bytes:
    return b"[" + b"0," * (size // 2 - 2) + b"0]"


def packed(program: Program, size: int) -> str:
    return post(program, "/webhook/in", gzip.compress(zeros(size), 1), Content_Encoding="gzip")


def form(program: Program, size: int) -> str:
    body = "&".join(f"{index:07}=" for index in range(size // 9)).encode()
    return post(program, "/webhook/in", body, Content_Type="application/x-www-form-urlencoded")


def repeat(program: Program, times: int, path: str, body: bytes | None = None) -> str:
    """The first refusal, or else the last answer. Runs stay pending, behind a rate limit."""
    with program.serving(chain(HOOK, rate_limit={"runs": 1, "per_seconds": 86_400})):
        for _ in range(times):
            if (response := program.request(path, body)).status >= 400:
                break
    return answered(response)


def respond(program: Program, seconds: float, requests: int = 1) -> str:
    flow = chain(HOOK, node("core.delay", seconds=seconds), node("http.respond"))
    with program.serving(flow), ThreadPoolExecutor(requests) as threads:
        statuses = Counter(threads.map(lambda _: program.request("/webhook/in", b"{}").status, range(requests)))
    return f"{statuses[200]} answered by the flow, {statuses[202]} told 202"


def decide(program: Program, size: int) -> str:
    run_id = record(program, chain(node("core.human_in_loop")), {})["id"]
    with program.serving():
        [approval] = program.request(f"/api/v1/approvals/?run={run_id}").json()["results"]
        body = json.dumps({"comment": "x" * size}).encode()
        return answered(program.request(f"/api/v1/approvals/{approval['id']}/approve/", body))


def call_deep(program: Program, depth: int) -> str:
    again = node("core.call_flow", flow="Trial", input="{{ sub $json 1 }}")
    flow = chain(node("core.condition", left="{{ $json }}", operator="gt", right=0), again)
    program.ask("import", program.file(flow), "--publish")
    return said(program.ask("run", "Trial", "--input", str(depth)))


def call_wide(program: Program, runs: int) -> str:
    program.ask("import", program.file(chain(name="Child")), "--publish")
    return run(program, *[node("core.call_flow", flow="Child", items="{{ trigger }}", concurrency=200)] * 10,
               payload=[0] * (runs // 10))  # fmt: skip


class _Answer(BaseHTTPRequestHandler):
    """/SECONDS/BYTES. It never falls silent, so that only a limit on the whole call can end it."""

    def do_GET(self) -> None:
        seconds, size = map(int, self.path.split("/")[1:])
        with suppress(OSError):
            self.send_response(200)
            self.end_headers()
            for _ in range(seconds):
                self.wfile.write(b"x")
                threading.Event().wait(1)
            for _ in range(size // 10_000):
                self.wfile.write(b"x" * 10_000)

    def log_message(self, *_: object) -> None:
        pass


def fetch(program: Program, *, seconds: int = 0, size: int = 0, times: int = 1, **settings: Json) -> str:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Answer) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/{seconds}/{size}"
            return run(program, *[node("http.request", url=url, **settings)] * times)
        finally:
            server.shutdown()


def template(program: Program, source: str) -> str:
    return run(program, node("text.template", template=source))
