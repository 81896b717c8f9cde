"""Renaming a file, with both of its folders locked."""

import os
from contextlib import ExitStack

from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.failures import after_change
from scopefs.backends.directory.folders import locked, status_in
from scopefs.backends.directory.tree import Trail
from scopefs.backends.directory.writing import landed, rename, replaceable
from scopefs.vfs.errors import Conflict
from scopefs.vfs.paths import name_of
from scopefs.vfs.volume import Expected, FileInfo


def same_entry(folder: int, name: str, other_folder: int, other_name: str) -> bool:
    """Whether two names are spellings of one. Two hard links to a file are not."""
    status, other = status_in(folder, name), status_in(other_folder, other_name)
    if not (status and other and os.path.samestat(status, other)):
        return False
    if not os.path.sameopenfile(folder, other_folder):
        return False
    return name == other_name or not {name, other_name} <= set(os.listdir(folder))


def move(
    origin: Trail, source: FileInfo, target: Trail, path: str, expect: Expected, types: ContentTypes
) -> FileInfo:
    old_name, name = name_of(source.path), name_of(path)
    folders = {_identity(trail.end): trail.end for trail in (origin, target)}
    with ExitStack() as locks:
        for identity in sorted(folders):  # One order for everyone, so that nobody deadlocks.
            locks.enter_context(locked(folders[identity]))
        before = replaceable(origin, source.path, source.version)
        if before is None:
            raise Conflict
        respelling = same_entry(origin.end, old_name, target.end, name)
        replaced = None if respelling else replaceable(target, path, expect)
        if replaced and os.path.samestat(before, replaced):
            os.unlink(old_name, dir_fd=origin.end)  # Between hard links, rename does nothing.
        else:
            rename(origin.end, old_name, target.end, name)
        with after_change:
            target.sync()
            if len(folders) > 1:
                origin.sync()
            after = os.lstat(name, dir_fd=target.end)
            moved = landed(target.end, path, before, after, source.content_type)
    if replaced:
        types.forget(replaced)
    origin.prune()
    return moved


def _identity(folder: int) -> tuple[int, int]:
    status = os.fstat(folder)
    return status.st_dev, status.st_ino
