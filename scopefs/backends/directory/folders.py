"""What is done to one open folder: locking it, syncing it, and clearing what a crash left.

A writer holds the folder's lock for as long as it has drafts there. So a draft in a folder that
nobody has locked belongs to a dead process, and anyone may remove it.
"""

import errno
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scopefs.vfs.call import attempts
from scopefs.vfs.paths import MAX_LEVELS, RESERVED_PREFIX

if sys.platform != "win32":
    import fcntl

DRAFT_PREFIX = f"{RESERVED_PREFIX}-draft-"
_NOT_PERMITTED = (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EINVAL, errno.ENODATA)


def open_folder_in(parent: int, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def open_file_in(folder: int, name: str) -> int:
    """For a name that was just seen to be a file. The flags disarm whatever was swapped in."""
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)


def status_in(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def sync(descriptor: int) -> None:
    """Make a file or folder durable."""
    if sys.platform == "darwin":
        # There fsync stops at the drive's cache. Some network disks offer nothing stronger.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def sync_folder(folder: int) -> None:
    try:
        sync(folder)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Shared disks that store names at once answer this.
            raise


@contextmanager
def if_permitted() -> Iterator[None]:
    """For what only a file's owner may set, and some disks let nobody set."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_PERMITTED:
            raise


def draft_name(number: int) -> str:
    """A network disk keeps locks to each machine, so machines must not share names."""
    return f"{DRAFT_PREFIX}{zlib.crc32(os.fsencode(os.uname().nodename)):x}-{number}"


def _try_lock(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _unlock(folder: int) -> None:
    # Closing is not enough: a child that was forked meanwhile would keep the lock.
    with suppress(OSError):
        fcntl.flock(folder, fcntl.LOCK_UN)


@contextmanager
def locked(folder: int) -> Iterator[None]:
    """Keep out other threads and processes. Polling lets the wait end with the call."""
    for _ in attempts():
        if _try_lock(folder):
            break
    try:
        yield
    finally:
        _unlock(folder)


def remove_drafts(folder: int) -> None:
    """The caller holds the lock."""
    for name in os.listdir(folder):
        if name.startswith(DRAFT_PREFIX):
            os.unlink(name, dir_fd=folder)


def remove_abandoned_drafts(folder: int) -> None:
    with suppress(OSError):
        if _try_lock(folder):
            try:
                remove_drafts(folder)
            finally:
                _unlock(folder)


def remove_if_hollow(parent: int, name: str) -> bool:
    """Remove a folder that has no file at any depth. One that has is left exactly as it is."""
    try:
        return _is_hollow(parent, name, remove=False) and _is_hollow(parent, name, remove=True)
    except FileNotFoundError:  # Someone else is removing it too.
        return remove_if_hollow(parent, name)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR, errno.ELOOP):
            return False
        raise


def _is_hollow(parent: int, name: str, *, remove: bool, depth: int = 0) -> bool:
    status = status_in(parent, name)
    if status is None or name.startswith(DRAFT_PREFIX):
        return True
    if not stat.S_ISDIR(status.st_mode) or depth > MAX_LEVELS:
        return False
    folder = open_folder_in(parent, name)
    try:
        children = os.listdir(folder)
        if not all(_is_hollow(folder, child, remove=remove, depth=depth + 1) for child in children):
            return False
        if remove:
            remove_abandoned_drafts(folder)
            os.rmdir(name, dir_fd=parent)
        return True
    finally:
        os.close(folder)
