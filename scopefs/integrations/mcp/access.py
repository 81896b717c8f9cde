"""What a verified token gives its bearer, and the session that its calls belong to."""

import hashlib
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass

from anyio import to_thread

from scopefs.integrations.served import Served
from scopefs.vfs.scope import Scope
from scopefs.vfs.tenants import Tenant, tenant_text


@dataclass(frozen=True)
class Access:
    """Tools, and whose they are. Saying so lets a session outlive the renewal of a token."""

    tools: Served
    _: KW_ONLY
    tenant: Tenant | None = None
    """A scope's own, unless given."""
    user: str | None = None

    @property
    def tenant_name(self) -> str | None:
        if self.tenant is not None:
            return tenant_text(self.tenant)
        return self.tools.tenant if isinstance(self.tools, Scope) else None

    def session_id(self, token: str, claimed: str | None) -> str:
        """The same on every server. What a client claims only tells its own sessions apart."""
        tenant = self.tenant_name
        known_without_token = self.user or (tenant and claimed)
        parts = tenant, self.user, claimed, None if known_without_token else token
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


Answer = Access | Served | None
Authorize = Callable[[str], Answer | Awaitable[Answer]]


async def access_for(token: str, authorize: Authorize) -> Access | None:
    """Ask the host's function. A sync one may wait for a database, so it runs on a thread."""
    granted: Answer | Awaitable[Answer]
    if inspect.iscoroutinefunction(authorize):
        granted = authorize(token)
    else:
        granted = await to_thread.run_sync(authorize, token)
    if inspect.isawaitable(granted):
        granted = await granted
    if not granted:
        return None
    return granted if isinstance(granted, Access) else Access(granted)
