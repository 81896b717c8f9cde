"""Decides which addresses a request may go to.

A name is resolved once, here, and the connection is made to that very address. So no second answer
from DNS can lead somewhere else.
"""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from scopefs.tools.host.hosts import is_among
from scopefs.vfs.errors import Denied, ToolFailed

Resolver = Callable[[str], Sequence[str]]
"""Gives a host's addresses, or raises `OSError`."""

_CARRY_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
_IPV6_UNICAST = ip_network("2000::/3")
# `is_global` takes these for public, in some or all of the Python releases that we support.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "224.0.0.0/4", "2002::/16"),
    )
)


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    is_carrier = any(address in network for network in _CARRY_IPV4)
    return IPv4Address(address.packed[-4:]) if is_carrier else address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)


@dataclass(frozen=True)
class Guard:
    allowed: tuple[str, ...] | None
    denied: tuple[str, ...]
    private: tuple[str, ...]
    resolver: Resolver

    def is_own(self, host: str) -> bool:
        """Whether the host was named as one of the app's own network."""
        return _covers(self.private, host)

    def addresses_of(self, host: str) -> list[str]:
        """Where to connect for a host in its ASCII form. Raises unless all of them are allowed."""
        off_the_list = self.allowed is not None and not _covers(self.allowed + self.private, host)
        if off_the_list or _covers(self.denied, host):
            raise Denied(f"Fetching from {host} is not allowed. Use another source.")
        addresses = list(dict.fromkeys(map(ip_address, self._resolved(host))))
        destinations = list(map(_destination, addresses))
        if any(is_among(str(address), self.denied) for address in (*addresses, *destinations)):
            raise Denied(f"Fetching from {host} is not allowed. Use another source.")
        if not self.is_own(host) and not all(map(_is_public, destinations)):
            raise Denied(f"{host} is not a public address, so it cannot be fetched.")
        return [str(address) for address in addresses]

    def _resolved(self, host: str) -> Sequence[str]:
        with suppress(ValueError):
            return [str(ip_address(host))]
        with suppress(OSError, UnicodeError):
            if addresses := self.resolver(host):
                return addresses
        raise ToolFailed(f"The host {host} was not found. Check the URL.")


def _covers(hosts: tuple[str, ...], host: str) -> bool:
    """Here a name stands for those below it too."""
    return is_among(host, (*hosts, *(f"*.{own}" for own in hosts)))
