"""Lists of hosts, as credentials and the web guard both take them."""

from collections.abc import Iterable
from ipaddress import ip_address

from scopefs.vfs.policy import texts_of


def hosts_of(option: str, given: Iterable[str]) -> tuple[str, ...]:
    """In their ASCII form. A URL or a port raises, since it would match nothing without a word."""
    hosts = []
    for text in texts_of(option, given):
        try:
            hosts.append(str(ip_address(text.strip("[]"))))
        except ValueError:
            if not text or {"/", ":", " ", "*"} & set(text.removeprefix("*.")):
                raise ValueError(f"{option} takes host names or addresses, not {text!r}") from None
            hosts.append(text.strip(".").encode("idna").decode().lower())
    return tuple(hosts)


def is_among(host: str, hosts: Iterable[str]) -> bool:
    """`*.example.com` stands for every name below that one."""
    name = host.lower().removesuffix(".")
    return any(name.endswith(own[1:]) if own.startswith("*.") else name == own for own in hosts)
