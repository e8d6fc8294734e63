"""The cookies that are set along one call's redirects."""

from email.message import Message
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from urllib.request import Request
from urllib.response import addinfourl

from automations.net.urls import Url


class Cookies:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self._lines: list[tuple[Url, str]] = []

    def take(self, url: Url, received: list[tuple[str, str]]) -> None:
        for line in (value for name, value in received if name == "set-cookie"):
            self._lines.append((url, line))
            self.values |= _pairs(line.partition(";")[0])

    def add_to(self, headers: dict[str, str], url: Url) -> dict[str, str]:
        """With the cookies that a browser would send to `url`, laid over those in the caller's own header."""
        if not self._lines:
            return headers
        # By default, a cookie without a Domain would go to subdomains too.
        policy = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
        jar, request = CookieJar(policy), Request(url.url)
        for origin, line in self._lines:
            message = Message()
            message["set-cookie"] = line.encode().decode("latin-1")
            jar.extract_cookies(addinfourl(BytesIO(), message, origin.url), Request(origin.url))  # type: ignore[arg-type]
        jar.add_cookie_header(request)
        pairs = _pairs(headers.get("cookie", "")) | _pairs(request.get_header("Cookie", ""))
        return headers | {"cookie": "; ".join(map("=".join, pairs.items()))} if pairs else headers


def _pairs(header: str) -> dict[str, str]:
    fields = (each.partition("=") for each in header.split(";"))
    return {name.strip(): value.strip() for name, equals, value in fields if equals}
