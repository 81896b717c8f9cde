"""Gets one mount's files into its index for a search, as far as the time allows.

Each batch is kept as soon as it is indexed, so the next search goes on from there. Files that the
cache has no room for are indexed for this search alone, and only for the terms that it asks about.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np

from scopefs.vfs.batches import batches
from scopefs.vfs.call import check_call, holding
from scopefs.vfs.errors import NotFound, NotText, Timeout
from scopefs.vfs.formats import Unreadable
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.allowance import Allowance
from scopefs.vfs.search.entries import Entry
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.shelf import index_of
from scopefs.vfs.texts import Loaded

BATCH_BYTES = 2 << 20
BATCH_FILES = 4096

Batch = list[tuple[Entry, Loaded]]


class Coverage:
    """The files of one mount that a search covers: those of `postings` that `selected` marks."""

    def __init__(self, part: Part, wanted: PathFilter, path_glob: str | None) -> None:
        self.part = part
        self.index = index_of(part)
        self._wanted, self._path_glob = wanted, path_glob
        self._failed: set[str] = set()
        self.ran_out_of_room = False
        self._select()

    def _select(self) -> None:
        index = self.index
        with holding(index.lock):
            selection = index.select(self.part, self._wanted, self._path_glob)
            self.postings, self.entries = index.postings, index.entries
            self.selected = selection.mask
            self.missing = selection.missing - self._failed
            """The paths that are still to be read."""
            self._skipped = set(selection.skipped)

    @property
    def skipped(self) -> set[str]:
        return self._skipped | self._failed

    def note_failure(self, path: str, text: Loaded) -> None:
        """A binary file, or one that has just gone, holds nothing that a search could miss."""
        if isinstance(text, Unreadable) or not isinstance(text, str | NotText | NotFound):
            self._failed.add(path)

    def path_of(self, number: int) -> str:
        return self.part.mount.window.at + self.entries[number].name

    def load(self, paths: Sequence[str]) -> Iterator[tuple[Entry, Loaded]]:
        mount, catalog, view = self.part
        files = [view.files[path] for path in paths]
        loaded = catalog.texts.load_versions(files, mount.limits)
        for path, file, (version, text) in zip(paths, files, loaded, strict=True):
            yield Entry(path[len(mount.window.at) :], file.path, version), text

    def build(self, allowance: Allowance, advance: Callable[[int], object] = bool) -> None:
        """Index what is missing, until the time is up or the cache is full."""
        if not self.missing:
            return
        for batch in self._batches(allowance):
            with holding(self.index.lock):
                if not self.index.add(batch):
                    self.ran_out_of_room = True
                    break
            advance(len(batch))
        self._select()

    def finish(self, allowance: Allowance, terms: Numbers) -> None:
        """Cover what the index still lacks, for one search."""
        for batch in self._batches(allowance):
            if self.postings.is_full:
                return
            if texts := [(entry, text) for entry, text in batch if isinstance(text, str)]:
                named = [(entry.name, text) for entry, text in texts]
                self.postings = self.postings.adding(named, only=terms)
                self.entries = self.entries[: len(self.selected)] + [entry for entry, _ in texts]
                self.selected = np.append(self.selected, np.ones(len(texts), bool))
            self.missing -= {self.part.mount.window.at + entry.name for entry, _ in batch}

    def _batches(self, allowance: Allowance) -> Iterator[Batch]:
        """The missing files' text. What had arrived when the time ran out is the last batch."""
        files = self.part.view.files
        paths = sorted(self.missing)
        for group in batches(paths, lambda path: files[path].size, BATCH_FILES, BATCH_BYTES):
            batch: Batch = []
            with suppress(Timeout), allowance.call():
                check_call()
                # A volume may raise a timeout, or give it as one file's failure.
                batch += takewhile(lambda file: not isinstance(file[1], Timeout), self.load(group))
            for path, (_, text) in zip(group, batch, strict=False):
                self.note_failure(path, text)
            yield batch
            if len(batch) < len(group):
                return
