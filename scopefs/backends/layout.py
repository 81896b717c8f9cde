"""Where a store keeps its books among its files. Buckets follow the directory's layout, so that a
store is recognised wherever it is copied to."""

from scopefs.backends.directory.tree import BOOKS, NO_TENANT, STORE_MARK
from scopefs.vfs.errors import NotAllowed

__all__ = ["STORE_MARK", "books_of", "inside_a_store"]


def books_of(tenant: str) -> str:
    return "/".join((*BOOKS, tenant or NO_TENANT))


def inside_a_store() -> NotAllowed:
    """A folder never serves a store that lies in it, since that would expose every tenant."""
    return NotAllowed("The path is not available here. Use another.")
