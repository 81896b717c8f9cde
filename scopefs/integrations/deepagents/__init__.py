"""A deepagents backend over a `Scope`."""

from scopefs.vfs.extras import needs_extra

with needs_extra("deepagents"):
    from scopefs.integrations.deepagents.backend import ScopeBackend

__all__ = ["ScopeBackend"]
