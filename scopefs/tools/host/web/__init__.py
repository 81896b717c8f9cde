"""`web_fetch`. Its libraries are imported when the tool is made, as they are an extra."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from scopefs.tools.host.credentials import Credentials
from scopefs.tools.host.hosts import hosts_of
from scopefs.tools.host.web.guard import Guard, Resolver, resolve
from scopefs.tools.tool import Tool
from scopefs.vfs.extras import needs_extra
from scopefs.vfs.scope import Scope

if TYPE_CHECKING:
    import httpx


def web_fetch_tool(
    scope: Scope | None = None,
    *,
    allow_hosts: Iterable[str] | None = None,
    deny_hosts: Iterable[str] = (),
    allow_private_hosts: Iterable[str] = (),
    credentials: Credentials | None = None,
    resolver: Resolver = resolve,
    transport: "httpx.AsyncBaseTransport | None" = None,
) -> Tool:
    """Fetches from public addresses. With a scope that can be written, it can save the body.

    `allow_hosts` leaves only those hosts, and `deny_hosts` wins over it. `allow_private_hosts` may
    have addresses that are not public. `transport` gets requests whose host is a checked address.
    """
    with needs_extra("web"):
        from scopefs.tools.host.web.fetch import WebFetch
        from scopefs.tools.host.web.requests import Sender

    guard = Guard(
        allowed=None if allow_hosts is None else hosts_of("allow_hosts", allow_hosts),
        denied=hosts_of("deny_hosts", deny_hosts),
        private=hosts_of("allow_private_hosts", allow_private_hosts),
        resolver=resolver,
    )
    return WebFetch(Sender(guard, transport), scope, credentials).tool()
