"""A company's proxy, which tunnels only to loopback."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _pour(source, sink):
    with suppress(OSError):
        while data := source.recv(65_536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["proxy-authorization"]))
        if self.server.status != 200:
            return self.send_error(self.server.status)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as remote:
            self.send_response(200)
            self.send_header("Via", "the proxy")
            self.end_headers()
            threading.Thread(target=_pour, args=[self.connection, remote], daemon=True).start()
            return _pour(remote, self.connection)

    def log_message(self, *_):
        pass


class Tunnels(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.asked, self.status = f"http://ana:p%40ss@127.0.0.1:{self.server_port}", [], 200
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
