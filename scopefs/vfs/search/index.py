"""The search index of one folder of a volume, shared by every scope that is rooted there.

It holds only files that some scope has been allowed to search, and each search selects its own
from them. It follows the catalog's views, so the work after a change grows with that change.
"""

import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from scopefs.vfs.call import holding
from scopefs.vfs.errors import Error, NotText
from scopefs.vfs.formats import Unreadable, size_limit
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.entries import Entry
from scopefs.vfs.search.lease import Lease
from scopefs.vfs.search.postings import Postings
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.vectors import Vectors
from scopefs.vfs.texts import Loaded
from scopefs.vfs.views import View

MAX_SELECTIONS = 16
INDEX_BYTES = 5000
ENTRY_BYTES = 350
SELECTED_FILE_BYTES = 60
SPARE_PASSAGES = 64


@dataclass(slots=True)
class Selection:
    """The files that one kind of search covers, as of one view."""

    view: View
    mask: Numbers
    missing: set[str] = field(default_factory=set)
    """Paths that the index lacks, or has at another version."""
    skipped: set[str] = field(default_factory=set)
    """Paths that are too large or unreadable."""


class Index:
    """Hold `lock` to call any method. What `postings` and `entries` hold stays valid after it."""

    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.vectors = Vectors(lease)
        self.lock = threading.Lock()
        self.postings = Postings()
        self.entries: list[Entry] = []
        """By file number. It only grows, until it is replaced."""
        self._numbers: dict[str, int] = {}
        self._alive = np.zeros(0, bool)
        self._textless: dict[str, tuple[Entry, bool]] = {}
        """Files that have no text, and whether that is worth reporting."""
        self._dead_passages = 0
        self._selections: dict[Hashable, Selection] = {}

    def select(self, part: Part, wanted: PathFilter, path_glob: str | None) -> Selection:
        """Bring the selection up to date with the part's view and with this index."""
        if self._dead_passages > len(self.postings.file_of_passage) // 3 + SPARE_PASSAGES:
            self._compact()
        key = part.mount.window, part.mount.limits, path_glob
        selection = self._selections.pop(key, None)
        if selection is None:
            selection = Selection(part.view, np.zeros(len(self.entries), bool))
            doubtful: Iterable[str] = wanted.select(part.view.inside(wanted.folder))
            self._forget_deleted(part)
        else:
            changed = sorted(part.view.changes_since(selection.view))
            doubtful = {*wanted.select(changed), *selection.missing, *self._lost(selection, part)}
            selection.view = part.view
        for path in doubtful:
            self._judge(path, selection, part)
        self._remember(key, selection)
        return selection

    def add(self, loaded: Sequence[tuple[Entry, Loaded]]) -> bool:
        """Take in these files, unless the cache has no room for them."""
        loaded = [(entry, text) for entry, text in loaded if not self._has(entry)]
        texts = [(entry, text) for entry, text in loaded if not isinstance(text, Error)]
        if texts:
            size = sum(ENTRY_BYTES + len(text) for _, text in texts)
            if self.postings.is_full or not self.lease.make_room(size):
                return False
            self._extend(texts)
        for entry, text in loaded:
            if isinstance(text, NotText):
                self._forget(entry.name)
                self._textless[entry.name] = entry, isinstance(text, Unreadable)
        self._charge()
        return True

    def current_entries(self) -> Iterator[Entry]:
        """This one takes the lock itself."""
        with holding(self.lock):
            entries = [self.entries[number] for number in self._numbers.values()]
        yield from entries

    def _has(self, entry: Entry) -> bool:
        number = self._numbers.get(entry.name)
        return number is not None and self.entries[number] == entry

    def _extend(self, texts: Sequence[tuple[Entry, str]]) -> None:
        self.postings = self.postings.adding([(entry.name, text) for entry, text in texts])
        self._alive = np.append(self._alive, np.ones(len(texts), bool))
        for entry, _ in texts:
            self._forget(entry.name)
            self._numbers[entry.name] = len(self.entries)
            self.entries.append(entry)

    def _lost(self, selection: Selection, part: Part) -> list[str]:
        """Fit the mask to the files that there are now, and give the paths that it loses."""
        mask = np.zeros(len(self._alive), bool)
        mask[: len(selection.mask)] = selection.mask
        selection.mask = mask & self._alive
        lost = (mask != selection.mask).nonzero()[0].tolist()
        return [part.mount.window.at + self.entries[number].name for number in lost]

    def _judge(self, path: str, selection: Selection, part: Part) -> None:
        name, file = path[len(part.mount.window.at) :], part.view.files.get(path)
        number = self._numbers.get(name)
        selection.missing.discard(path)
        selection.skipped.discard(path)
        if number is not None:
            selection.mask[number] = False
        if file is None:
            self._forget(name)
        elif file.size > size_limit(file.path, part.mount.limits):
            selection.skipped.add(path)
        elif number is not None and self.entries[number].holds(file):
            selection.mask[number] = True
        elif name not in self._textless or not self._textless[name][0].holds(file):
            selection.missing.add(path)
        elif self._textless[name][1]:
            selection.skipped.add(path)

    def _forget_deleted(self, part: Part) -> None:
        window, files = part.mount.window, part.view.files
        absent = [
            name for name in [*self._numbers, *self._textless] if window.at + name not in files
        ]
        for name in absent:
            if window.shows_file(window.root + name):
                self._forget(name)

    def _forget(self, name: str) -> None:
        self._textless.pop(name, None)
        if (number := self._numbers.pop(name, None)) is not None:
            self._alive[number] = False
            first, end = self.postings.first_passages[number : number + 2].tolist()
            self._dead_passages += end - first

    def _remember(self, key: Hashable, selection: Selection) -> None:
        if len(self._selections) == MAX_SELECTIONS:
            del self._selections[next(iter(self._selections))]
        self._selections[key] = selection
        self._charge()

    def _charge(self) -> None:
        entries = len(self.entries) + len(self._textless)
        selected = sum(len(selection.view.files) for selection in self._selections.values())
        size = self.postings.size + entries * ENTRY_BYTES + selected * SELECTED_FILE_BYTES
        self.lease.record("words", INDEX_BYTES + size)

    def _compact(self) -> None:
        """Drop the files that have been deleted or replaced."""
        alive = self._alive
        self.postings = self.postings.keeping(alive)
        self.entries = [self.entries[number] for number in alive.nonzero()[0].tolist()]
        self._numbers = {entry.name: number for number, entry in enumerate(self.entries)}
        self._alive = np.ones(len(self.entries), bool)
        self._dead_passages = 0
        self._selections.clear()
