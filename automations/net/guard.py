"""Which addresses a flow may connect to. Callers connect to what this returns, and never resolve again."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from urllib3.connection import port_by_scheme
from urllib3.util import Url, parse_url

from automations.conf import config
from automations.errors import Denied
from automations.references.secrets import Revealed

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
# Older Pythons call most of this block global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


def allowed_addresses(host: str, port: int) -> list[str]:
    found = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    listed = config().allow_hosts
    if host.lower().rstrip(".") in map(str.lower, listed):
        return found
    if allowed := [each for each in found if _is_allowed(ip_address(each), listed)]:
        return allowed
    raise Denied(f"{host} is not a public address. To allow it, list it in AUTOMATIONS_ALLOW_HOSTS.")


def check_destination(secret: Revealed, url: Url, headers: Mapping[str, str]) -> None:
    """A secret goes only to the hosts that are listed on it, and in the clear only if that is spelt out."""
    if "host" in headers:  # a shared front end would pass the request on to whoever the header names
        raise Denied("A request that carries a secret cannot set the Host header.")
    may_be_plain = url.host in config().allow_hosts
    for entry in secret.hosts:
        listed = parse_url(entry.replace("*.", "", 1))
        same_host = str(url.host).endswith(f".{listed.host}") if "*." in entry else url.host == listed.host
        same_port = listed.port in (None, url.port or port_by_scheme[str(url.scheme)])
        if same_host and same_port and (url.scheme == "https" or listed.scheme == "http" or may_be_plain):
            return
    if not secret.hosts:
        raise Denied(f'The secret "{secret.name}" may go to no host.')
    # The URL is not named, since the secret may be part of it.
    hosts = ", ".join(secret.hosts)
    raise Denied(f'The secret "{secret.name}" may go only to {hosts}, over https unless listed with http://.')


def _is_allowed(address: Address, listed: tuple[str, ...]) -> bool:
    address = _unwrap(address)
    if any(address in network for network in _networks(listed)):
        return True
    special = address.is_site_local if isinstance(address, IPv6Address) else address in _PROTOCOL_ASSIGNMENTS
    return address.is_global and not (special or address.is_multicast or address.is_reserved)


def _unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


@lru_cache(maxsize=1)
def _networks(listed: tuple[str, ...]) -> list[IPv4Network | IPv6Network]:
    networks = []
    for entry in listed:
        with suppress(ValueError):  # a host name
            networks.append(ip_network(entry, strict=False))
    return networks
