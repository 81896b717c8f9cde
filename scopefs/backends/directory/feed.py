"""An exact feed of a local directory's changes.

Events only say where to look: each path that they name is scanned again, with all below it. That
covers renamed folders and ones that arrive full. Everything is watched before it is looked at, so
no change falls in between. Files are watched as well as folders, because a write through a hard
link tells only the folder that holds that link.
"""

import errno
import os
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scopefs.backends.directory.failures import before_change
from scopefs.backends.directory.folders import DRAFT_PREFIX
from scopefs.backends.directory.inotify import INOTIFY, Inbox
from scopefs.backends.directory.linux import is_local
from scopefs.backends.directory.scanning import Scanner
from scopefs.backends.directory.tree import STORE_MARK, Tree
from scopefs.vfs.paths import RESERVED_PREFIX, ancestors, is_tidy, name_of, parent_of
from scopefs.vfs.volume import Changes, FileInfo, Skip

BLIND_SECONDS = 60.0
"""How long a feed that could not watch everything lists instead, before it tries again."""
_NOTHING_TO_WATCH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES)
"""The parent's watch tells when any of these ends."""


class _CannotWatch(Exception):
    pass


class DirectoryFeed:
    def __init__(self, tree: Tree, skip: Skip | None) -> None:
        self._tree = tree
        self._skip = skip
        self._watcher: _Watcher | None = None
        self._blind_until = 0.0

    def poll(self) -> Changes:
        # A poll that fails half-way leaves no watcher, so the next one starts over.
        watcher, self._watcher = self._watcher, None
        if time.monotonic() >= self._blind_until:
            try:
                changes = watcher.changes() if watcher else None
                if watcher is None or changes is None:
                    if watcher:
                        watcher.close()
                    watcher = _Watcher(self._tree, self._skip)
                    changes = watcher.everything()
                self._watcher = watcher
                return changes
            except _CannotWatch:
                self._blind_until = time.monotonic() + BLIND_SECONDS
            finally:
                if watcher and self._watcher is None:
                    watcher.close()
        files = Scanner(self._tree, self._skip).below("")
        return Changes({file.path: file for file in files}, complete=True)


class _Watcher(Scanner):
    """What is known of the tree since one complete listing."""

    def __init__(self, tree: Tree, skip: Skip | None) -> None:
        super().__init__(tree, skip)
        self._location = tree.location
        self._identity = self._identify()
        self._inbox = Inbox()
        self._children_of: dict[str, set[str]] = {}
        self._links: dict[str, FileInfo | None] = {}
        self._stray_links: set[str] = set()
        """Those that may lead through places that are not watched."""
        self._marks: dict[str, bool] = {}
        self.close = weakref.finalize(self, INOTIFY.discard, self._inbox)
        self.close.atexit = False

    def everything(self) -> Changes:
        if self._identity:
            self._watch("")
        files = {file.path: file for file in self.below("")}
        self._sort_links(self._links)
        return Changes(files, complete=True)

    def changes(self) -> Changes | None:
        """None if only a complete listing can tell."""
        if self._inbox.process != os.getpid() or "" not in self._inbox.watches:
            return None
        changed = INOTIFY.collect(self._inbox)
        if changed is None or "" in changed or self._identify() != self._identity:
            return None
        changed.update(path for path, mark in self._marks.items() if mark != self._is_store(path))
        files: dict[str, FileInfo | None] = {}
        if changed:
            self._look_again(self._outermost(changed), files)
        if self._links:
            self._resolve_again(list(self._links if changed else self._stray_links), files)
        return Changes(files, complete=False)

    def entering(self, folder: int, path: str) -> None:
        mounted = self._identity and os.fstat(folder).st_dev != self._identity[0]
        if mounted and not is_local(self._locate(path)):
            raise _CannotWatch
        self._children_of[path] = set()

    def examining(self, path: str) -> None:
        self._watch(path)

    def found(self, path: str) -> None:
        self._children_of[parent_of(path)].add(path)

    def found_link(self, path: str, file: FileInfo | None) -> None:
        self._links[path] = file

    def found_books(self, folder: str, is_store: bool) -> None:
        self._marks[folder] = is_store

    def _watch(self, path: str) -> None:
        try:
            INOTIFY.watch(self._inbox, path, self._locate(path))
        except OSError as error:
            if error.errno not in _NOTHING_TO_WATCH:
                raise _CannotWatch from error

    def _outermost(self, changed: set[str]) -> list[str]:
        """The paths to scan again: those in listed folders, and not below another of them."""
        paths = {parent_of(path) if name_of(path) == RESERVED_PREFIX else path for path in changed}
        return [
            path
            for path in paths
            if parent_of(path) in self._children_of
            and (is_tidy(path) or name_of(path).startswith(DRAFT_PREFIX))
            and paths.isdisjoint(ancestors(path))
        ]

    def _look_again(self, paths: list[str], files: dict[str, FileInfo | None]) -> None:
        for path in paths:
            forgotten = list(self._forget(path))
            INOTIFY.unwatch(self._inbox, forgotten)
            files.update(dict.fromkeys(forgotten))
        for path in paths:
            files.update((file.path, file) for file in self.at(path))

    def _forget(self, path: str) -> Iterator[str]:
        self._children_of.get(parent_of(path), set()).discard(path)
        self._links.pop(path, None)
        self._stray_links.discard(path)
        self._marks.pop(path, None)
        yield path
        for child in self._children_of.pop(path, ()):
            yield from self._forget(child)

    def _resolve_again(self, links: list[str], files: dict[str, FileInfo | None]) -> None:
        """A link changes with its target, and with every folder and link on the way there."""
        for link in links:
            with before_change:
                file = self.resolve(link)
            if file != self._links[link]:
                files[link] = self._links[link] = file
        self._sort_links(links)

    def _sort_links(self, links: Iterable[str]) -> None:
        for link in links:
            if self._leads_straight_to_a_watched_file(link):
                self._stray_links.discard(link)
            else:
                self._stray_links.add(link)

    def _leads_straight_to_a_watched_file(self, link: str) -> bool:
        file = self._links[link]
        if file and file.link in self._inbox.watches:
            with suppress(OSError):
                straight = os.path.relpath(f"/{file.link}", f"/{parent_of(link)}")
                return os.readlink(self._locate(link)) == straight
        return False

    def _locate(self, path: str) -> str:
        return f"{self._location}/{path}" if path else self._location

    def _is_store(self, folder: str) -> bool:
        return os.access(f"{self._locate(folder)}/{STORE_MARK}", os.F_OK)

    def _identify(self) -> tuple[int, int] | None:
        """No event tells that a folder further up was renamed, or that ours has first appeared."""
        try:
            status = os.lstat(self._location)
        except OSError:
            return None
        return status.st_dev, status.st_ino
