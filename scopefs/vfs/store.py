"""`Store`: many tenants in one backend, and the caches that their scopes share."""

import time
from collections.abc import Callable
from typing import Self, Unpack

from scopefs.vfs.cache import DEFAULT_CACHE_BYTES, Cache
from scopefs.vfs.call import Call
from scopefs.vfs.catalog import Pruning
from scopefs.vfs.changes import Change
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import Error, UnsupportedFormat
from scopefs.vfs.policy import Options
from scopefs.vfs.quotas import Usage
from scopefs.vfs.scope import Scope
from scopefs.vfs.searchers import Embedder, Searcher
from scopefs.vfs.settings import QUOTAS, Quotas, RememberedSettings, Settings, parse_remembered
from scopefs.vfs.state import StoreState
from scopefs.vfs.tenants import Tenant, decode_tenant, tenant_text
from scopefs.vfs.volume import Backend

OPENING_SECONDS = 3.0


class StoreSettings(RememberedSettings, total=False):
    cache_bytes: int
    on_change: Callable[[Change], object] | None
    embed: Embedder | None
    searcher: Searcher | None


def open_state(
    backend: Backend,
    record: str,
    pruning: Pruning,
    *,
    saving: bool = True,
    cache_bytes: int = DEFAULT_CACHE_BYTES,
    on_change: Callable[[Change], object] | None = None,
    embed: Embedder | None = None,
    searcher: Searcher | None = None,
    **remembered: Unpack[RememberedSettings],
) -> StoreState:
    settings = Settings(backend.books(""), record, parse_remembered(remembered))
    # Storage that is down or read-only does not stop an app from starting. The first write, which
    # cannot go ahead without it, stores the settings then.
    try:
        with Call(deadline=time.monotonic() + OPENING_SECONDS):
            (settings.save_on_opening if saving else settings.read)()
    except UnsupportedFormat:
        raise
    except Error:
        pass
    return StoreState(backend, settings, Cache(cache_bytes), pruning, on_change, embed, searcher)


class Store:
    """Get one from `open_store`, and keep it for the life of the process."""

    def __init__(self, state: StoreState) -> None:
        self._state = state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def scope(self, tenant: Tenant, **options: Unpack[Options]) -> Scope:
        """The tenant's files under these options. This does no I/O."""
        return Scope.of(self._drive(tenant), options)

    def tenants(self) -> list[str]:
        """The tenants that have files, sorted."""
        self._state.settings.check_format()
        return sorted(filter(None, map(decode_tenant, self._state.backend.tenants())))

    def delete_tenant(self, tenant: Tenant) -> None:
        """Erase all that is stored or cached about the tenant, if anything is."""
        drive, state = self._drive(tenant), self._state
        state.settings.for_writing()
        try:
            state.backend.delete_tenant(drive.name)
        finally:
            state.cache.discard(drive.identity, Drive(state, drive.tenant, private=True).identity)
            state.sightings.forget_tenant(drive.tenant)

    def set_quota(self, tenant: Tenant, **quotas: Unpack[Quotas]) -> None:
        """Give a tenant limits of its own. False is no limit, and None is the store's again."""
        if unknown := quotas.keys() - QUOTAS:
            raise TypeError(f"Unknown quota {min(unknown)!r}. The quotas are: {', '.join(QUOTAS)}")
        drive, limits = self._drive(tenant), parse_remembered(quotas)
        settings = self._state.settings.update({"tenant_quotas": True})
        drive.ledger(settings).set_limits(limits, inherited=quotas.keys() - limits)

    def usage(self, tenant: Tenant) -> Usage:
        """The bytes and files that the tenant has, and its limits."""
        return self._drive(tenant).ledger().usage()

    def recount(self, tenant: Tenant) -> Usage:
        """Count the tenant's files again, as after a crash or another program's changes."""
        return self._drive(tenant).ledger().recount()

    def close(self) -> None:
        self._state.cache.clear()
        self._state.backend.close()

    def _drive(self, tenant: Tenant) -> Drive:
        return Drive(self._state, tenant_text(tenant))
