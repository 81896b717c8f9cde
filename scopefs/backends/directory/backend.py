"""A directory with one folder for each tenant, and the bookkeeping under `.scopefs`."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.failures import after_change, before_change
from scopefs.backends.directory.folders import status_in
from scopefs.backends.directory.linux import is_local
from scopefs.backends.directory.records import RecordVolume
from scopefs.backends.directory.tree import BOOKS, NO_SUCH_FOLDER, NO_TENANT, TYPES, Trail, Tree
from scopefs.backends.directory.volume import DirectoryVolume
from scopefs.vfs.errors import StorageError
from scopefs.vfs.volume import Backend, Volume

MAX_REMOVAL_PASSES = 20
_TENANT = re.compile(r"(?:[a-z0-9_-]|%[0-9A-F]{2})+")


class DirectoryBackend(Backend):
    """Nothing is made in `root` until something is written. `create` makes it if it is missing."""

    moves_atomically = True
    versions_last = False

    def __init__(self, root: str | Path, *, create: bool = False) -> None:
        if sys.platform == "win32":
            raise StorageError(
                "A directory cannot be served on Windows, which lacks the calls that keep links "
                "from leading out of it. Use sqlite:///files.db, or run under WSL."
            )
        if create:
            os.makedirs(root, exist_ok=True)
        self.root = self.disk_path = os.path.realpath(root)
        self.may_hang = not is_local(self.root)

    def files(self, tenant: str) -> Volume:
        return DirectoryVolume(Tree(self.root, (tenant,) if tenant else ()), self._types(tenant))

    def books(self, tenant: str) -> Volume:
        kind = DirectoryVolume if tenant else RecordVolume
        return kind(Tree(self.root, (*BOOKS, tenant or NO_TENANT)), self._types(tenant))

    def tenants(self) -> Iterable[str]:
        with before_change:
            names = os.listdir(self.root)
        return [name for name in names if _TENANT.fullmatch(name) and any(self.files(name).scan())]

    def delete_tenant(self, tenant: str) -> None:
        if not tenant:
            super().delete_tenant(tenant)
            return
        changed = False
        for base in ((), BOOKS, TYPES):
            with after_change if changed else before_change:
                try:
                    trail = Trail(Tree(self.root, base), "", "")
                except NO_SUCH_FOLDER:
                    continue
                with trail:
                    if status := status_in(trail.end, tenant):
                        changed = True
                        _remove(trail, tenant, status)

    def _types(self, tenant: str) -> ContentTypes:
        notes = Tree(self.root, (*TYPES, tenant or NO_TENANT))
        return ContentTypes(DirectoryVolume(notes, ContentTypes(None)))


def _remove(trail: Trail, name: str, status: os.stat_result) -> None:
    with after_change:
        if stat.S_ISDIR(status.st_mode):
            _remove_folder(trail.end, name)
        elif stat.S_ISLNK(status.st_mode):
            os.unlink(name, dir_fd=trail.end)
        trail.sync()


def _remove_folder(parent: int, name: str) -> None:
    """Writers that are still at work can add or remove names during a pass."""
    for passes_left in reversed(range(MAX_REMOVAL_PASSES)):
        try:
            shutil.rmtree(name, dir_fd=parent)
            return
        except OSError as error:
            if status_in(parent, name) is None:
                return
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY) or not passes_left:
                raise
