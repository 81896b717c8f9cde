"""Listing the files below a folder, while other programs change it."""

import errno
import os
import stat
from collections.abc import Iterator

from scopefs.backends.directory.failures import before_change
from scopefs.backends.directory.folders import (
    DRAFT_PREFIX,
    open_folder_in,
    remove_abandoned_drafts,
)
from scopefs.backends.directory.tree import NO_SUCH_FOLDER, Trail, Tree, is_store
from scopefs.backends.directory.versions import info_of, settle
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import NotAllowed
from scopefs.vfs.paths import RESERVED_PREFIX, as_prefix, is_tidy, name_of, parent_of
from scopefs.vfs.volume import FileInfo, Linked, Skip

MAX_LINK_HOPS = 40
_GONE_OR_CLOSED = (
    errno.ENOENT,
    errno.ENOTDIR,
    errno.ELOOP,
    errno.ESTALE,
    errno.ENAMETOOLONG,
    errno.EACCES,
    errno.EPERM,
)
"""Other errors fail the scan: a listing must not come out short because of a passing fault."""


class Scanner:
    """A feed subclasses this, to watch each thing just before it is looked at."""

    def __init__(self, tree: Tree, skip: Skip | None) -> None:
        self.tree = tree
        self._skip = skip

    def below(self, folder: str) -> Iterator[FileInfo]:
        with before_change:
            if trail := self._reach(folder):
                with trail:
                    yield from self._children(trail.end, folder)

    def at(self, path: str) -> Iterator[FileInfo]:
        """The file at `path`, or the files below it."""
        with before_change:
            if trail := self._reach(parent_of(path)):
                with trail:
                    yield from self._entries(trail.end, parent_of(path), [name_of(path)])

    def entering(self, folder: int, path: str) -> None:
        """The folder is about to be listed."""

    def examining(self, path: str) -> None:
        """The status of something with this name is about to be taken."""

    def found(self, path: str) -> None:
        """Something has this name, whether or not it is listed."""

    def found_link(self, path: str, file: FileInfo | None) -> None:
        """A link is listed as `file`, or not at all."""

    def found_books(self, folder: str, is_store: bool) -> None:
        """A folder has bookkeeping in it, so it is a store or could become one."""

    def resolve(self, link: str) -> FileInfo | None:
        """The file that a link leads to in the end, under the link's name."""
        target: str | None = link
        for _ in range(MAX_LINK_HOPS):
            if target is None:
                break
            try:
                with Trail(self.tree, parent_of(target), target) as trail:
                    status = trail.status(target)
                    if status is None or not stat.S_ISREG(status.st_mode):
                        break
                    info = info_of(link, status, steady=settle(trail.end, name_of(target), status))
                    return info._replace(link=None if target == link else target)
            except Linked as linked:
                target = linked.target
            except NotAllowed:
                break
            except OSError as error:
                _pass_over(error)
                break
        return None

    def _reach(self, folder: str) -> Trail | None:
        try:
            return Trail(self.tree, folder, folder)
        except (NotAllowed, *NO_SUCH_FOLDER):
            return None
        except OSError as error:
            if not folder:
                raise
            _pass_over(error)
            return None

    def _children(self, folder: int, path: str) -> Iterator[FileInfo]:
        check_call()
        self.entering(folder, path)
        names = os.listdir(folder)
        if path and RESERVED_PREFIX in names:
            marked = is_store(folder)
            self.found_books(path, marked)
            if marked:
                return
        yield from self._entries(folder, path, names)

    def _entries(self, folder: int, parent: str, names: list[str]) -> Iterator[FileInfo]:
        prefix = as_prefix(parent)
        for name in names:
            path = prefix + name
            if not is_tidy(path):
                if name.startswith(DRAFT_PREFIX):
                    remove_abandoned_drafts(folder)
                continue
            try:
                self.examining(path)
                status = os.lstat(name, dir_fd=folder)
                self.found(path)
                if stat.S_ISREG(status.st_mode):
                    yield info_of(path, status, steady=settle(folder, name, status))
                elif stat.S_ISDIR(status.st_mode):
                    yield from self._subfolder(folder, name, path)
                elif stat.S_ISLNK(status.st_mode):
                    info = self.resolve(path)
                    self.found_link(path, info)
                    if info:
                        yield info
            except OSError as error:
                _pass_over(error)

    def _subfolder(self, parent: int, name: str, path: str) -> Iterator[FileInfo]:
        if self._skip and self._skip(path):
            return
        folder = open_folder_in(parent, name)
        try:
            yield from self._children(folder, path)
        finally:
            os.close(folder)


def _pass_over(error: OSError) -> None:
    if error.errno not in _GONE_OR_CLOSED:
        raise error
