"""Decides when the files that a scope greps are worth an index, and keeps it within the budget.

It is built early and in one go. It costs as much as dozens of plain scans, so building it out of a
share of their time would keep hundreds of greps slow, to spare one of them a short wait.
"""

import threading
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from scopefs.vfs.cache import Account
from scopefs.vfs.call import time_left
from scopefs.vfs.grep.fetching import Sources
from scopefs.vfs.mounts import Part
from scopefs.vfs.tree import Tree

if TYPE_CHECKING:
    from scopefs.vfs.grep.index import Index

FILE_EFFORT = 4000
"""Effort is counted in characters scanned. Getting to a file takes as long as this many."""
LEAST_EFFORT = 1 << 20
"""Less than this is scanned in about the time that asking an index takes."""
OUTDATED_SHARE = 1 / 8
ROOM_PER_CHARACTER = 3
"""An index takes about two bytes. The rest is left for text and for search."""
ROOM_PER_FILE = 1000
BUILDING_SECONDS = 3.0
MAX_CORPORA = 32


class Corpus:
    def __init__(self, account: Account) -> None:
        self.index: Index | None = None
        self.effort = 0
        """What plain searches of cached text have cost since an index was last considered."""
        self._account = account
        self._next_review = LEAST_EFFORT
        self._tolerated = LEAST_EFFORT
        self._dropped = False
        self._lock = threading.Lock()

    def review(self, part: Part, *, eager: bool = False) -> None:
        """Build an index once the cached text has been searched through without one."""
        due = eager or self.effort >= self._next_review
        if due and time_left(BUILDING_SECONDS) == BUILDING_SECONDS and self._lock.acquire(False):
            try:
                self._review(part, eager)
            finally:
                self._lock.release()

    def drop(self) -> None:
        with self._lock:
            self._dropped = True
            self._replace(None)

    def _review(self, part: Part, eager: bool) -> None:
        plain = self._plain_effort(part)
        if plain < self._tolerated or self._dropped:
            self.effort = 0
        elif self.effort < plain and not eager:
            self._next_review = plain
        else:
            self.effort = 0
            self._build(part)

    def _plain_effort(self, part: Part) -> int:
        """What one grep spends on cached text that is not indexed."""
        paths = self.index.remainder(part.view).paths if self.index else part.view.paths
        return _effort(_cached_texts(part, paths))

    def _build(self, part: Part) -> None:
        from scopefs.vfs.grep.index import Index  # Importing numpy would slow the first grep.

        self._replace(None)
        texts = _cached_texts(part, part.view.paths)
        if sum(map(_room_for, texts.values())) <= self._account.room:
            self._replace(Index(part.view, texts))
        # What this attempt could not take in is no reason for another.
        allowed_changes = max(LEAST_EFFORT, int(_effort(texts) * OUTDATED_SHARE))
        self._tolerated = self._plain_effort(part) + allowed_changes

    def _replace(self, index: "Index | None") -> None:
        self._account.charge(-self.index.weight if self.index else 0)
        self.index = index if index and self._account.reserve(index.weight) else None


def corpus_of(part: Part) -> Corpus:
    """Scopes that see the same text under the same paths share one."""
    mount, catalog, _ = part
    limits = mount.limits
    sizes = limits.max_file_bytes, limits.max_document_bytes
    key = mount.window, limits.respect_gitignore, limits.legacy_encoding, sizes
    corpora: dict[Hashable, Corpus] = catalog.attachment(Corpus, dict)
    if corpus := corpora.get(key):
        return corpus
    for oldest in list(corpora)[: 1 - MAX_CORPORA]:
        if dropped := corpora.pop(oldest, None):
            dropped.drop()
    return corpora.setdefault(key, Corpus(catalog.account))


def prepare(tree: Tree) -> None:
    """Index the text that is cached now, rather than wait for greps to show the need."""
    for part in tree.parts():
        corpus_of(part).review(part, eager=True)


def _cached_texts(part: Part, paths: Sequence[str]) -> dict[str, str]:
    texts = zip(paths, Sources(part).cached(paths), strict=True)
    return {path: text for path, text in texts if isinstance(text, str)}


def _room_for(text: str) -> int:
    return len(text) * ROOM_PER_CHARACTER + ROOM_PER_FILE


def _effort(texts: dict[str, str]) -> int:
    return sum(map(len, texts.values())) + len(texts) * FILE_EFFORT
