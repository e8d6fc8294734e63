"""URLs, checked and encoded once, so that the guard and the client cannot read one in two ways."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote, urljoin, urlsplit

import idna

from automations.errors import Invalid

PORTS = {"http": 80, "https": 443}

_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_KEPT = "%/?:@!$&'()*+,;="


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str  # an IPv6 address is in brackets
    port: int | None = None  # only if it was written
    path: str = ""
    query: str = ""
    fragment: str = ""

    @property
    def origin(self) -> tuple[str, str, int]:
        return self.scheme, self.host, PORTS[self.scheme] if self.port is None else self.port

    @property
    def netloc(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        query, fragment = self.query and f"?{self.query}", self.fragment and f"#{self.fragment}"
        return f"{self.scheme}://{self.netloc}{self.path}{query}{fragment}"


def parse_target(url: str, base: str = "", *, quoting: bool = True) -> Url:
    """`quoting` is whether an error may show the URL, of which a secret could be a part that masking would miss."""
    shown = f'"{url}"' if quoting else "The URL"
    try:
        # urlsplit would drop these without a word.
        whole = url.replace("\t", "%09").replace("\r", "%0D").replace("\n", "%0A")
        parts = urlsplit(urljoin(base, whole) if base else whole)
        if parts.scheme not in PORTS or not parts.hostname:
            raise Invalid(f"{shown} does not start with http:// or https:// and a host.")
        if "@" in parts.netloc:
            raise Invalid("A URL cannot hold a user name or password. Send an Authorization header.")
        rest = map(_encoded, (_without_dots(parts.path), parts.query, parts.fragment))
        return Url(parts.scheme, _ascii_host(parts.hostname), parts.port, *rest)
    except ValueError:
        raise Invalid(f"{shown} is not a valid URL.") from None


def bracketed(host: str) -> str:
    """A name or an address, as it stands before a port."""
    return f"[{host}]" if ":" in host else host


def without_usual_port(origin: str) -> str:
    """As a browser writes an origin."""
    port = PORTS.get(origin.partition(":")[0])
    return origin.removesuffix(f":{port}") if port else origin


@lru_cache(maxsize=256)
def _ascii_host(name: str) -> str:
    name = f"[{name}]" if ":" in name else unquote(name).lower()
    name = name if name.isascii() else idna.encode(name, uts46=True).decode()
    if not _HOST.fullmatch(name):
        raise ValueError(name)
    return name


def _encoded(part: str) -> str:
    """What is already encoded stays as it is."""
    return quote(_BARE_PERCENT.sub("%25", part), safe=_KEPT)


def _without_dots(path: str) -> str:
    return urljoin("http://host", f"/.{path}").removeprefix("http://host") if "/." in path else path
