"""Replacing files: write a draft beside each, sync it, rename it, and sync the folder.

All of it happens under the folder's lock. Files of one folder go together, so that they share the
waits for the disk. A single `put` is a batch of one.
"""

import errno
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from scopefs.backends.directory.attributes import ContentTypes, inherit
from scopefs.backends.directory.failures import translate
from scopefs.backends.directory.folders import draft_name, remove_drafts, remove_if_hollow, sync
from scopefs.backends.directory.permissions import grant
from scopefs.backends.directory.tree import Trail
from scopefs.backends.directory.versions import info_of, settle, stamp
from scopefs.vfs.errors import Error, NotAllowed, PathConflict
from scopefs.vfs.paths import name_of
from scopefs.vfs.volume import Expected, FileInfo, Put, require

MAX_BATCH = 64
"""Each draft holds a descriptor, and macOS gives a process 256."""


def replaceable(trail: Trail, path: str, expect: Expected) -> os.stat_result | None:
    """The file that a change would replace, if any. Raises unless that is as expected."""
    status = trail.status(path)
    if status is None or stat.S_ISDIR(status.st_mode):
        require(expect, None)
        return None
    if not stat.S_ISREG(status.st_mode):
        raise NotAllowed("A pipe, socket or device has that name. Use another.")
    require(expect, info_of(path, status))
    return status


def rename(source_folder: int, source: str, folder: int, name: str) -> None:
    try:
        os.rename(source, name, src_dir_fd=source_folder, dst_dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.EISDIR, errno.ENOTEMPTY, errno.EEXIST):
            raise
        if not remove_if_hollow(folder, name):
            raise PathConflict from None
        rename(source_folder, source, folder, name)


def landed(
    folder: int, path: str, before: os.stat_result, after: os.stat_result, content_type: str | None
) -> FileInfo:
    """A rename changes the status, but the version must not cover another program's write."""
    untouched = all(
        getattr(before, field) == getattr(after, field)
        for field in ("st_ino", "st_size", "st_mtime_ns")
    )
    steady = untouched and settle(folder, name_of(path), after)
    return info_of(path, after, content_type, steady=steady)


class Original(NamedTuple):
    """The file whose mode, owner and attributes a draft takes."""

    folder: int
    name: str
    status: os.stat_result


@dataclass
class _Draft:
    put: Put
    name: str
    file: int
    status: os.stat_result | None = None
    replaced: os.stat_result | None = None
    renamed: bool = False


class Batch:
    """Puts into one folder, whose lock the caller holds."""

    def __init__(self, trail: Trail, types: ContentTypes, like: Original | None = None) -> None:
        """Each new file looks `like` that one, or else like the one that it replaces."""
        self._trail = trail
        self._like = like
        self._folder = trail.end
        self._types = types
        self._drafts: list[_Draft] = []
        self._outcomes: dict[str, FileInfo | Error] = {}

    def run(self, puts: Sequence[Put]) -> list[FileInfo | Error]:
        """Raises `FileNotFoundError`, with nothing changed, if the folder has been pruned."""
        try:
            for put in puts:
                self._write(put, in_company=len(puts) > 1)
            for draft in self._unfailed():
                self._sync(draft)
            # The first draft goes last, so that after a crash the next writer runs into it.
            for draft in reversed(self._unfailed()):
                self._rename(draft)
            self._finish(self._unfailed())
        finally:
            for draft in reversed(self._drafts):
                self._release(draft)
        return [self._outcomes[put.path] for put in puts]

    def _unfailed(self) -> list[_Draft]:
        return [draft for draft in self._drafts if draft.put.path not in self._outcomes]

    def _write(self, put: Put, *, in_company: bool) -> None:
        try:
            old = replaceable(self._trail, put.path, put.expect)
            if old:
                self._require_writable(name_of(put.path))
            like = self._like or (old and Original(self._folder, name_of(put.path), old))
            draft = self._create(put, mode=0o600 if like or put.permissions else 0o666)
            rest = memoryview(put.data)
            while rest:
                rest = rest[os.write(draft.file, rest) :]
            stamp(draft.file)
            if put.content_type is not None:
                self._types.set(draft.file, put.content_type)
            if put.permissions:
                grant(draft.file, put.permissions)
            elif like:
                inherit(draft.file, *like)
            draft.status = os.fstat(draft.file)
            if in_company and sys.platform == "linux":
                # This starts the write-out, so that one journal commit serves every draft.
                os.posix_fadvise(draft.file, 0, 0, os.POSIX_FADV_DONTNEED)
        except (OSError, Error) as error:
            if isinstance(error, FileNotFoundError) and not self._drafts:
                raise
            self._outcomes[put.path] = translate(error)

    def _require_writable(self, name: str) -> None:
        """A rename would replace even a file that its owner has made read-only."""
        if not os.access(name, os.W_OK, dir_fd=self._folder, effective_ids=True):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)

    def _create(self, put: Put, *, mode: int) -> _Draft:
        name = draft_name(len(self._drafts))
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            file = os.open(name, flags, mode, dir_fd=self._folder)
        except FileExistsError:
            if self._drafts:
                os.unlink(name, dir_fd=self._folder)
            else:
                remove_drafts(self._folder)
            file = os.open(name, flags, mode, dir_fd=self._folder)
        self._drafts.append(_Draft(put, name, file))
        return self._drafts[-1]

    def _sync(self, draft: _Draft) -> None:
        try:
            sync(draft.file)
        except OSError as error:
            self._outcomes[draft.put.path] = translate(error)

    def _rename(self, draft: _Draft) -> None:
        path = draft.put.path
        try:
            # Other programs take no lock, and may have written while we waited for the disk.
            draft.replaced = replaceable(self._trail, path, draft.put.expect)
            rename(self._folder, draft.name, self._folder, name_of(path))
            draft.renamed = True
        except (OSError, Error) as error:
            self._outcomes[path] = translate(error)

    def _finish(self, drafts: list[_Draft]) -> None:
        try:
            if drafts:
                self._trail.sync()
            for draft in drafts:
                path, content_type = draft.put.path, draft.put.content_type
                after = os.fstat(draft.file)
                before = draft.status or after
                self._outcomes[path] = landed(self._folder, path, before, after, content_type)
                if draft.replaced:
                    self._types.forget(draft.replaced)
        except OSError as error:
            for draft in self._unfailed():
                self._outcomes[draft.put.path] = translate(error, changed=True)

    def _release(self, draft: _Draft) -> None:
        if not draft.renamed:
            with suppress(OSError):
                self._types.forget(os.fstat(draft.file))
                os.unlink(draft.name, dir_fd=self._folder)
        with suppress(OSError):
            os.close(draft.file)
