"""Renaming a file, with both of its folders locked."""

import errno
import os
from contextlib import ExitStack

from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.failures import after_change, before_change
from scopefs.backends.directory.folders import locked, status_in
from scopefs.backends.directory.reading import read_file
from scopefs.backends.directory.tree import Trail
from scopefs.backends.directory.writing import Batch, Original, landed, rename, replaceable
from scopefs.vfs.errors import Conflict, Error
from scopefs.vfs.paths import name_of
from scopefs.vfs.volume import Expected, FileInfo, Put, half_moved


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
            try:
                rename(origin.end, old_name, target.end, name)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                return _move_across_disks(origin, source, target, path, expect, types)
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


def _move_across_disks(
    origin: Trail, source: FileInfo, target: Trail, path: str, expect: Expected, types: ContentTypes
) -> FileInfo:
    """A copy and a delete, between which the locks keep other writers out."""
    blob = read_file(origin, source.path, 0, None, types)
    before = replaceable(origin, source.path, source.version)
    if blob is None or before is None:
        raise Conflict
    original = Original(origin.end, name_of(source.path), before)
    put = Put(path, blob.data, blob.info.content_type, expect)
    [copy] = Batch(target, types, original).run([put])
    if isinstance(copy, Error):
        raise copy
    try:
        with before_change:
            replaceable(origin, source.path, source.version)  # Other programs take no lock.
            os.unlink(original.name, dir_fd=origin.end)
    except Error as error:
        raise half_moved(error) from error
    with after_change:
        origin.sync()
    types.forget(before)
    origin.prune()
    return copy


def _identity(folder: int) -> tuple[int, int]:
    status = os.fstat(folder)
    return status.st_dev, status.st_ino
