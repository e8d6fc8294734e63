"""A real HTTP server for flows to call."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    method: str
    path: str
    headers: Message
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append(Call(self.command, self.path, self.headers, body))
        with suppress(OSError):
            if self.path.startswith("/held"):
                self.server.release.wait(60)
            reply = self.server.replies.get(self.path.partition("?")[0], [])
            if callable(reply):
                return reply(self)
            status, headers, content = reply.pop(0) if reply else (200, {"Content-Type": "application/json"}, b"{}")
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass


class Endpoint(ThreadingHTTPServer):
    """Answers 200 unless told otherwise. Paths that start with /held get no answer until `release` is set."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.replies, self.release = [], {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reply(self, path, status=200, body=b"", times=1, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.replies.setdefault(path, []).extend([(status, named, body)] * times)

    @property
    def paths(self):
        return [call.path for call in self.calls]

    def handle_error(self, *_):
        pass  # a caller that was killed

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()
