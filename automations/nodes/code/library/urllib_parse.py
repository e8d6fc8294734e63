from collections.abc import Callable, Iterator
from typing import Any

from automations.nodes.code.library.runtime import Property, outside, remote

parse_qs = remote("parse_qs")
parse_qsl = remote("parse_qsl")
urljoin = remote("urljoin")

_UNRESERVED = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-~"


def quote(string: Any, safe: str = "/", encoding: str | None = None, errors: str | None = None) -> str:
    if isinstance(string, str):
        string = outside("encode", string, encoding, errors or "strict") if encoding else string.encode()
    if not isinstance(string, bytes):
        raise TypeError("quote() takes text or bytes")
    kept = _UNRESERVED + safe
    return "".join([chr(byte) if byte < 128 and chr(byte) in kept else f"%{byte:02X}" for byte in string])


def quote_plus(string: Any, safe: str = "", encoding: str | None = None, errors: str | None = None) -> str:
    return quote(string, safe + " ", encoding, errors).replace(" ", "+")


def unquote(string: Any, encoding: str = "utf-8", errors: str = "replace") -> Any:
    if (encoding, errors) != ("utf-8", "replace"):
        return outside("unquote", string, encoding, errors)
    return string if isinstance(string, str) and "%" not in string else outside("unquote", string)


def unquote_plus(string: str, encoding: str = "utf-8", errors: str = "replace") -> Any:
    return unquote(string.replace("+", " "), encoding, errors)


def urlencode(
    query: Any,
    doseq: bool = False,
    safe: str = "",
    encoding: str | None = None,
    errors: str | None = None,
    quote_via: Callable[..., str] = quote_plus,
) -> str:
    def quoted(part: Any) -> str:
        return quote_via(part if isinstance(part, bytes) else str(part), safe, encoding, errors)

    return "&".join(
        f"{quoted(key)}={quoted(each)}"
        for key, value in (query.items() if isinstance(query, dict) else query)
        for each in (value if doseq and isinstance(value, (list, tuple, set, dict, range)) else [value])
    )


def _port(url: "_Url") -> Any:
    if isinstance(url._port, str):
        raise ValueError(url._port)
    return url._port


class _Url:
    port = Property(_port)

    def __init__(self, kind: str, parts: dict[str, str], login: Any = (None, None, None, None)) -> None:
        self._kind, self._parts = kind, parts
        self.hostname, self.username, self.password, self._port = login
        for name in parts:
            setattr(self, name, parts[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts.values())

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, (_Url, tuple)) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return self._kind + "(" + ", ".join([f"{name}={part!r}" for name, part in self._parts.items()]) + ")"

    def _asdict(self) -> dict[str, str]:
        return dict(self._parts)

    def _replace(self, **changes: str) -> "_Url":
        if not set(changes) <= set(self._parts):
            raise ValueError(f"Got unexpected field names: {list(changes)}")
        parts = self._parts | changes
        return _Url(self._kind, parts, outside("url", "//" + parts["netloc"], False)[1:])

    def geturl(self) -> Any:
        return outside("urlunparse" if "params" in self._parts else "urlunsplit", tuple(self))


def _parsed(kind: str, names: str, found: Any) -> _Url:
    return _Url(kind, dict(zip(names.split(), found[0], strict=True)), found[1:])


def urlparse(url: str, scheme: str = "", allow_fragments: bool = True) -> _Url:
    found = outside("url", url, True, scheme, allow_fragments)
    return _parsed("ParseResult", "scheme netloc path params query fragment", found)


def urlsplit(url: str, scheme: str = "", allow_fragments: bool = True) -> _Url:
    found = outside("url", url, False, scheme, allow_fragments)
    return _parsed("SplitResult", "scheme netloc path query fragment", found)


def urldefrag(url: str) -> _Url:
    before, _, fragment = url.partition("#")
    return _Url("DefragResult", {"url": before, "fragment": fragment})


def urlunparse(components: Any) -> Any:
    return outside("urlunparse", tuple(components))


def urlunsplit(components: Any) -> Any:
    return outside("urlunsplit", tuple(components))
