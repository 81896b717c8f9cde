"""The store's own books, whose few small records are read again before every write."""

import os
from contextlib import suppress

from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.tree import Tree
from scopefs.backends.directory.versions import version_of
from scopefs.backends.directory.volume import DirectoryVolume
from scopefs.vfs.volume import Blob


class RecordVolume(DirectoryVolume):
    """Remembers the last record read, so that one system call can show that it still stands."""

    def __init__(self, tree: Tree, types: ContentTypes) -> None:
        super().__init__(tree, types)
        self._location = tree.location
        self._last: Blob | None = None

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        if start or length is not None:
            return super().read(path, start, length)
        last = self._last
        if last and last.info.path == path:
            with suppress(OSError):
                if version_of(os.lstat(f"{self._location}/{path}")) == last.info.version:
                    return last
        self._last = last = super().read(path)
        return last
