"""Reaching a folder without ever following a link.

Checking a path and then opening it leaves a moment in which a link can be swapped in. So each
folder is opened from its parent's descriptor, and everything else is done relative to the last.
"""

import errno
import os
import stat
from contextlib import suppress
from typing import NamedTuple

from scopefs.backends.directory.failures import translate
from scopefs.backends.directory.folders import (
    if_permitted,
    open_folder_in,
    status_in,
    sync_folder,
)
from scopefs.vfs.errors import NotAllowed
from scopefs.vfs.gitignore import GITIGNORE
from scopefs.vfs.paths import RESERVED_PREFIX, is_tidy, name_of
from scopefs.vfs.volume import Linked

BOOKS = (RESERVED_PREFIX, "books")
TYPES = (RESERVED_PREFIX, "types")
NO_TENANT = "@"
"""Stands for the tenant "" in those two folders."""
STORE_MARK = "/".join((*BOOKS, NO_TENANT, "store"))

NO_SUCH_FOLDER = (FileNotFoundError, NotADirectoryError)


def is_store(folder: int) -> bool:
    return os.access(STORE_MARK, os.F_OK, dir_fd=folder)


def _keep_to_its_writers(folder: int) -> None:
    """History and private files tell of files that a reader of the root may not be allowed."""
    mode = wanted = stat.S_IMODE(os.fstat(folder).st_mode)
    for may_write, everything in ((stat.S_IWGRP, stat.S_IRWXG), (stat.S_IWOTH, stat.S_IRWXO)):
        if not mode & may_write:
            wanted &= ~everything
    if wanted != mode:
        with if_permitted():
            os.fchmod(folder, wanted)


def _hide_from_git(folder: int) -> None:
    """In a working tree, `git add -A` would commit old versions, and `git stash -u` take them."""
    with suppress(FileExistsError), if_permitted():
        file = os.open(GITIGNORE, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        with open(file, "wb") as stream:
            stream.write(b"*\n")


class Tree(NamedTuple):
    """Where a volume lies: in the folders `base`, below the real path `root`."""

    root: str
    base: tuple[str, ...]

    @property
    def location(self) -> str:
        return os.path.join(self.root, *self.base)

    def linked(self, folder: int, link: str, path: str) -> Linked:
        """The error for `path`, which is or lies below the link `link` in `folder`."""
        try:
            text = os.readlink(name_of(link), dir_fd=folder)
            # This only works out a name. Whoever uses it walks there from the root again.
            above, name = os.path.split(os.path.join(self.location, os.path.dirname(link), text))
            absolute = os.path.normpath(os.path.join(os.path.realpath(above), name))
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOENT):
                raise
            return Linked(link, path)  # It was replaced just now, so the path is worth another try.
        inside = os.path.join(self.location, "")
        absolute = absolute.rstrip("/") + path[len(link) :]
        target = absolute.removeprefix(inside)
        return Linked(link, target if absolute.startswith(inside) and is_tidy(target) else None)


class Trail:
    """The open folders from the root down to `folder`, whose descriptor is `end`.

    `path` is what the caller is after, for the errors. Raises one of `NO_SUCH_FOLDER`.
    """

    def __init__(self, tree: Tree, folder: str, path: str, *, create: bool = False) -> None:
        self.tree = tree
        self._names = (*tree.base, *folder.split("/")) if folder else tree.base
        self._first_made: int | None = None
        try:
            self.end = os.open(tree.root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise translate(error) from error  # A disk that has gone must not look empty.
        self._folders = [self.end]
        try:
            for depth, name in enumerate(self._names):
                self.end = self._descend(depth, name, path, create)
                self._folders.append(self.end)
                if create and depth == 0 and name == RESERVED_PREFIX:
                    _hide_from_git(self.end)
                if create and depth == len(tree.base) and tree.base[: len(BOOKS)] == BOOKS:
                    _keep_to_its_writers(self.end)
                if depth >= len(tree.base) and is_store(self.end):
                    raise NotAllowed("The path is not available here. Use another.")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Trail":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Folders that were made for a write that failed go again."""
        if self._first_made is not None:
            self.prune(self._first_made)
        for folder in self._folders:
            os.close(folder)

    def status(self, path: str) -> os.stat_result | None:
        """Of whatever has the last name of `path` in this folder, unless that is a link."""
        status = status_in(self.end, name_of(path))
        if status and stat.S_ISLNK(status.st_mode):
            raise self.tree.linked(self.end, path, path)
        return status

    def statuses(self) -> list[os.stat_result]:
        """Of the folders below the root."""
        return list(map(os.fstat, self._folders[1:]))

    def sync(self) -> None:
        """Make this folder's names durable, and those of the folders that were made for it."""
        for folder in self._folders[-1 if self._first_made is None else self._first_made :]:
            sync_folder(folder)
        self._first_made = None

    def prune(self, keep: int | None = None) -> None:
        """Remove the folders that are empty, but not the first `keep` or else the volume's own."""
        keep = len(self.tree.base) if keep is None else keep
        with suppress(OSError):
            for depth in reversed(range(keep, len(self._folders) - 1)):
                os.rmdir(self._names[depth], dir_fd=self._folders[depth])

    def _descend(self, depth: int, name: str, path: str, create: bool) -> int:
        try:
            return open_folder_in(self.end, name)
        except FileNotFoundError:
            if not create:
                raise
        except OSError as error:
            if error.errno in (errno.ENOTDIR, errno.ELOOP):
                self._refuse_link(depth, name, path)
            raise
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=self.end)
        if self._first_made is None:
            self._first_made = depth
        return self._descend(depth, name, path, create=False)

    def _refuse_link(self, depth: int, name: str, path: str) -> None:
        status = os.lstat(name, dir_fd=self.end)
        # A folder here was a link a moment ago.
        if stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode):
            link = "/".join(self._names[len(self.tree.base) : depth + 1])
            raise self.tree.linked(self.end, link, path) if link else Linked("", None)
