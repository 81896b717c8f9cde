"""Decides which addresses a request may go to.

A name is resolved once, here, and the connection is made to that very address. So no second answer
from DNS can lead somewhere else.
"""

import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from scopefs.vfs.errors import Denied, ToolFailed
from scopefs.vfs.policy import texts_of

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


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if any(address in network for network in _CARRY_IPV4):
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)


@dataclass(frozen=True)
class Guard:
    allowed: tuple[str, ...] | None
    denied: tuple[str, ...]
    private: tuple[str, ...]
    resolver: Resolver

    @classmethod
    def of(
        cls,
        allowed: Iterable[str] | None,
        denied: Iterable[str],
        private: Iterable[str],
        resolver: Resolver,
    ) -> "Guard":
        only = None if allowed is None else _hosts("allow_hosts", allowed)
        return cls(
            only, _hosts("deny_hosts", denied), _hosts("allow_private_hosts", private), resolver
        )

    def is_own(self, host: str) -> bool:
        """Whether the host was named as one of the app's own network."""
        return _covers(self.private, host)

    def addresses_of(self, host: str) -> list[str]:
        """Where to connect for a host in its ASCII form. Raises unless all of them are allowed."""
        off_the_list = self.allowed is not None and not _covers(self.allowed + self.private, host)
        if off_the_list or _covers(self.denied, host):
            raise Denied(f"Fetching from {host} is not allowed. Use another source.")
        addresses = list(dict.fromkeys(map(ip_address, self._resolved(host))))
        if any(_covers(self.denied, str(address)) for address in addresses):
            raise Denied(f"Fetching from {host} is not allowed. Use another source.")
        if not self.is_own(host) and not all(map(is_public, addresses)):
            raise Denied(f"{host} is not a public address, so it cannot be fetched.")
        return [str(address) for address in addresses]

    def _resolved(self, host: str) -> Sequence[str]:
        with suppress(ValueError):
            return [str(ip_address(host))]
        with suppress(OSError, UnicodeError):
            if addresses := self.resolver(host):
                return addresses
        raise ToolFailed(f"The host {host} was not found. Check the URL.")


def _hosts(option: str, given: Iterable[str]) -> tuple[str, ...]:
    """A URL or a port in a list would match nothing, and so deny nothing, without a word."""
    hosts = []
    for text in texts_of(option, given):
        try:
            hosts.append(str(ip_address(text.strip("[]"))))
        except ValueError:
            if not text or {"/", ":", " ", "*"} & set(text.removeprefix("*.")):
                raise ValueError(f"{option} takes host names or addresses, not {text!r}") from None
            hosts.append(text.strip(".").encode("idna").decode().lower())
    return tuple(hosts)


def _covers(hosts: tuple[str, ...], host: str) -> bool:
    """`example.com` covers itself and every name below it, and `*.example.com` only those."""
    name = host.lower().removesuffix(".")
    return any(name == own or name.endswith(f".{own.removeprefix('*.')}") for own in hosts)
