"""Which addresses a flow may connect to. Callers connect to what this returns, and never resolve again."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from automations.conf import config
from automations.errors import Denied
from automations.net.urls import Url, parse_target
from automations.references.secrets import Revealed

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
# Older Pythons call most of this block global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


def allowed_addresses(host: str, port: int) -> list[str]:
    found = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if allowed := [each for each in found if is_allowed(host, each)]:
        return allowed
    raise refusal(host)


def is_allowed(host: str, address: str) -> bool:
    """Whether to connect to one of the addresses that the name `host` has."""
    return is_listed(host) or is_within(address, config().allow_hosts) or _is_public(_unwrap(ip_address(address)))


def is_listed(host: str) -> bool:
    return host.strip("[]").lower().rstrip(".") in map(str.lower, config().allow_hosts)


def is_within(address: str, listed: tuple[str, ...]) -> bool:
    unwrapped = _unwrap(ip_address(address))
    return any(unwrapped in network for network in _networks(listed))


def refusal(host: str) -> Denied:
    return Denied(f"{host.strip('[]')} is not a public address. To allow it, list it in AUTOMATIONS_ALLOW_HOSTS.")


def check_destination(secret: Revealed, url: Url, headers: Mapping[str, str]) -> None:
    """A secret goes only to the hosts that are listed on it, and in the clear only if that is spelt out."""
    if "host" in headers:  # a shared front end would pass the request on to whoever the header names
        raise Denied("A request that carries a secret cannot set the Host header.")
    may_be_plain = url.host in config().allow_hosts
    for entry in secret.hosts:
        listed = parse_target(("" if "://" in entry else "https://") + entry.replace("*.", "", 1))
        same_host = url.host.endswith(f".{listed.host}") if "*." in entry else url.host == listed.host
        same_port = listed.port in (None, url.origin[2])
        if same_host and same_port and (url.scheme == "https" or listed.scheme == "http" or may_be_plain):
            return
    if not secret.hosts:
        raise Denied(f'The secret "{secret.name}" may go to no host.')
    # The URL is not named, since the secret may be part of it.
    hosts = ", ".join(secret.hosts)
    raise Denied(f'The secret "{secret.name}" may go only to {hosts}, over https unless listed with http://.')


def _is_public(address: Address) -> bool:
    special = address.is_site_local if isinstance(address, IPv6Address) else address in _PROTOCOL_ASSIGNMENTS
    return address.is_global and not (special or address.is_multicast or address.is_reserved)


def _unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


@lru_cache(maxsize=2)
def _networks(listed: tuple[str, ...]) -> list[IPv4Network | IPv6Network]:
    networks = []
    for entry in listed:
        with suppress(ValueError):  # a host name
            networks.append(ip_network(entry, strict=False))
    return networks
