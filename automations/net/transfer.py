"""One request and its answer, through libcurl, with failures turned into plain sentences."""

import os
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile
from math import ceil
from pathlib import Path
from time import monotonic
from typing import Any

import pycurl

from automations import charsets
from automations.conf import config
from automations.errors import Error, Invalid, TemporaryError
from automations.net import guard, packing, pool, proxy
from automations.net.urls import Url

# A server may close an idle connection just as a request sets out, which looks like a lost answer. So a request that
# cannot simply be repeated takes only one that was used more recently than the usual keep-alive time-outs.
FRESH_SECONDS = 1

_FIXED: dict[int, Any] = {
    pycurl.NOSIGNAL: True,
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    pycurl.PATH_AS_IS: True,  # or a value that was encoded as %2E%2E would climb the path
    pycurl.DNS_CACHE_TIMEOUT: 10,
    pycurl.TCP_KEEPALIVE: True,  # a firewall may forget a connection on which a slow answer is awaited
}
# These describe the bytes on the wire, so one that was pasted from elsewhere would be wrong.
_OURS = ("accept-encoding", "content-length", "expect", "transfer-encoding")
_BUNDLE_BYTES = 50_000
_LINE_BREAK = re.compile(r"[\r\n\0]")


@dataclass
class Transfer:
    """Header names are in lower case, and each character of a value that is sent stands for one byte."""

    method: str
    url: Url
    headers: Mapping[str, str]
    body: bytes | None
    seconds: float  # of the whole call, which ends at `deadline`
    deadline: float
    limit: str
    changes: bool

    was_sent: bool = False  # whether the server may have the request
    status: int = 0
    _lines: list[bytes] = field(default_factory=list)
    _content: bytearray = field(default_factory=bytearray)
    _has_socket: bool = False
    _refusal: Error | None = None  # raised once libcurl has stopped, as its callbacks cannot raise

    def send(self) -> bytes:
        """The answer's body, unpacked."""
        if through := proxy.for_host(self.url.host):
            self._perform_through(through)
        else:
            self._perform({pycurl.PROXY: "", pycurl.OPENSOCKETFUNCTION: self._open_socket})
        encoding = ",".join(value for name, value in self.received if name == "content-encoding")
        content = bytes(self._content)
        try:
            content = packing.unpack(content, encoding, getattr(config(), self.limit))
        except Invalid:
            if self.status < 300:  # of a redirect or a failure, the status counts
                raise
        config().check(self.limit, len(content), "The size of the response")
        return content

    @cached_property
    def received(self) -> list[tuple[str, str]]:
        """The answer's headers, in their order. Read it after `send`."""
        head = takewhile(bytes.strip, self._lines)  # trailers come after the empty line
        lines = (line.decode() if line.isascii() else charsets.decode(line, "text/plain") for line in head)
        fields = (line.partition(":") for line in lines)
        return [(name.lower(), value.strip(" \t\r\n")) for name, colon, value in fields if colon]

    def _perform_through(self, through: str) -> None:
        *others, last = proxy.routes(self.url)
        for route in others:
            try:
                return self._perform(self._tunnel(through, route, share=0.5))
            except TemporaryError:
                if self.was_sent:
                    raise
        return self._perform(self._tunnel(through, last, share=1))

    def _tunnel(self, through: str, route: str, share: float) -> dict[int, Any]:
        """`share` is the part of the time left that connecting may take."""
        return {
            pycurl.PROXY: through,
            pycurl.PROXYHEADER: [f"{name}: {value}" for name, value in proxy.sign_in().items()],
            pycurl.NOPROXY: "",
            pycurl.HTTPPROXYTUNNEL: True,
            pycurl.CONNECT_TO: [f"::{route}"],
            pycurl.CONNECTTIMEOUT_MS: ceil(self._milliseconds_left() * share),
        }

    def _milliseconds_left(self) -> int:
        return max(ceil((self.deadline - monotonic()) * 1000), 1)

    def _perform(self, route: dict[int, Any]) -> None:
        with closing(pycurl.Curl()) as curl:
            for option, value in (_FIXED | self._request() | route).items():
                curl.setopt(option, value)
            try:
                pool.perform(curl)
            except pycurl.error as error:
                raise self._explain(curl, *error.args) from None
            finally:
                self.status = curl.getinfo(pycurl.RESPONSE_CODE)

    def _request(self) -> dict[int, Any]:
        options: dict[int, Any] = {
            pycurl.URL: self.url.url,
            pycurl.HTTPHEADER: self._header_lines(),
            pycurl.TIMEOUT_MS: self._milliseconds_left(),
            pycurl.PREREQFUNCTION: self._before_sending,
            pycurl.HEADERFUNCTION: self._on_header,
            pycurl.WRITEFUNCTION: self._on_content,
        }
        if self.method == "HEAD":
            options[pycurl.NOBODY] = True
        elif self.body is not None or self.method in ("POST", "PUT", "PATCH"):
            options[pycurl.POSTFIELDS] = self.body or b""
        options[pycurl.CUSTOMREQUEST] = self.method
        if self.changes:
            options[pycurl.MAXAGE_CONN] = FRESH_SECONDS
        if self.url.scheme == "https":
            options |= _roots(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        return options

    def _header_lines(self) -> list[bytes]:
        # A range of packed bytes could not be unpacked.
        is_plain = "range" in self.headers or self.headers.get("accept-encoding") == "identity"
        # "Name:" removes a header that libcurl would add, and "Name;" sends an empty one.
        lines = [f"Accept-Encoding: {'identity' if is_plain else packing.ACCEPTED}", "Expect:"]
        if "content-type" not in self.headers:
            lines.append("Content-Type:")
        for name, value in self.headers.items():
            if _LINE_BREAK.search(name + value):
                raise Invalid(f'Cannot send the request: the header "{name}" holds a line break.')
            if name not in _OURS:
                lines.append(f"{name}: {value}" if value else f"{name};")
        try:
            return [line.encode("latin-1") for line in lines]
        except UnicodeError:
            raise Invalid("Cannot send the request: a header holds a character that no header may.") from None

    def _open_socket(self, _: int, address: Any) -> socket.socket | int:
        """libcurl asks here before each connection, with the very address that it is going to."""
        if not guard.is_allowed(self.url.host, address.addr[0]):
            self._refusal = guard.refusal(self.url.host)
            return pycurl.SOCKET_BAD
        self._has_socket = True
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # as on a machine without IPv6. libcurl goes on to the next address
            return pycurl.SOCKET_BAD

    def _before_sending(self, *_: object) -> int:
        # libcurl sends a request again if a reused connection ends without an answer, up to five times.
        if self.was_sent and (self.changes or self.method not in ("GET", "HEAD")):
            return pycurl.PREREQFUNC_ABORT
        self.was_sent, self._refusal = True, None
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> None:
        if line.startswith(b"HTTP/"):  # a proxy's answer, or a 103, may have come first
            self._lines.clear()
        else:
            self._lines.append(line)

    def _on_content(self, chunk: bytes) -> int:
        self._content += chunk
        if len(self._content) > getattr(config(), self.limit):
            self._refusal = config().exceeded(self.limit, "The size of the response")
            return 0
        return len(chunk)

    def _explain(self, curl: pycurl.Curl, code: int, message: str = "") -> Exception:
        host, number = self.url.host, curl.getinfo(pycurl.OS_ERRNO)
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return TemporaryError(f"{host} did not answer within {self.seconds:g} s.")
        if self._refusal and (self.was_sent or not self._has_socket):
            return self._refusal
        if (status := curl.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
            return proxy.refusal(host, status)
        if code == pycurl.E_ABORTED_BY_CALLBACK:
            message = "it was closed without an answer"
        elif code == pycurl.E_COULDNT_CONNECT and number:
            message = os.strerror(number)
        if self.was_sent:
            return TemporaryError(f"Lost the connection to {host}: {message}.")
        return TemporaryError(f"Cannot reach {host}{' through the proxy' * bool(proxy.for_host(host))}: {message}.")


@lru_cache(maxsize=1)
def _roots(named_file: str | None, named_folder: str | None) -> dict[int, Any]:
    """The certificate authorities that Python trusts."""
    file, folder, *_ = ssl.get_default_verify_paths()
    if not file:
        return {pycurl.CAPATH: folder} if folder else {pycurl.SSL_OPTIONS: pycurl.SSLOPT_NATIVE_CA}
    # With a folder, libcurl parses the file for each connection, at 1 MB for a whole bundle. So a folder is left out
    # where it would only repeat the bundle.
    adds_more = Path(file).stat().st_size < _BUNDLE_BYTES or (named_folder and not file.startswith(named_folder))
    return {pycurl.CAINFO: file, pycurl.CAPATH: folder if adds_more else None}
