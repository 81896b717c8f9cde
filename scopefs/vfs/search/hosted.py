"""Asks a host's own searcher, and lets through only the hits that the scope shows."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from scopefs.vfs.errors import Error, ToolFailed
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Mount, Part
from scopefs.vfs.search.allowance import in_time
from scopefs.vfs.searchers import Hit, Hits, Searcher

MAX_HITS_ASKED = 100_000
GROWTH = 8
MAX_SNIPPET_CHARACTERS = 500

logger = logging.getLogger("scopefs")


def searcher_of(mount: Mount) -> Searcher | None:
    """A host's searcher knows the tenants' files, but not their bookkeeping."""
    state = mount.drive.state
    if mount.drive.private:
        return None
    return state.backend.searcher if state.searcher is None else state.searcher


def ask(searcher: Searcher, part: Part, query: str, wanted: PathFilter, limit: int) -> Hits:
    """Ask for more and more, until `limit` hits are left after the policy or there are no more."""
    count = limit
    while True:
        given = in_time(partial(_hits, searcher, part.mount.drive.tenant or None, query, count))
        visible = _visible(given, part, wanted)
        if len(visible) >= limit or len(given) < count or count == MAX_HITS_ASKED:
            return Hits(visible[:limit])
        count = min(count * GROWTH, MAX_HITS_ASKED)


def _hits(searcher: Searcher, tenant: str | None, query: str, count: int) -> list[Hit]:
    try:
        return list(islice(searcher(tenant, query, count), count))
    except Error:
        raise
    except Exception as exception:
        logger.exception("The searcher failed")
        raise ToolFailed("The search failed. Try again, or read the files instead.") from exception


def _visible(hits: Iterable[Hit], part: Part, wanted: PathFilter) -> list[Hit]:
    """The best hit of each file that exists and is shown, under the scope's name for it."""
    window, files = part.mount.window, part.view.files
    best: dict[str, Hit] = {}
    for hit in hits:
        key = hit.path.removeprefix("/")
        if key.startswith(window.root) and (path := window.path_of(key)) in files:
            best.setdefault(path, hit)
    selected = set(wanted.select(sorted(best)))
    return [
        replace(hit, path=path, snippet=" ".join(hit.snippet[:MAX_SNIPPET_CHARACTERS].split()))
        for path, hit in best.items()
        if path in selected
    ]
