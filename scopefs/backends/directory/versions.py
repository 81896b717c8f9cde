"""Versions from a file's status alone, which still differ whenever the bytes do.

Inode numbers are reused and time stamps move in ticks, so two writes in one tick can leave the
same status. A status therefore becomes a version only once no later write could repeat it. Our own
writes carry a time that no tick gives, and are safe at once. For others', the tick is waited out.
"""

import os
import time
from itertools import count
from operator import attrgetter

from scopefs.backends.directory.folders import if_permitted
from scopefs.vfs.call import time_left
from scopefs.vfs.volume import FileInfo

MILLISECOND = 1_000_000
SECOND = 1_000_000_000
KERNEL_TICK = 15 * MILLISECOND
"""Above the slowest clock that Linux stamps files with, which ticks every 10 ms."""
COARSE_TICK = 2 * SECOND + KERNEL_TICK
"""For disks that keep whole seconds. FAT keeps every second one."""

_serial = count()
_version_parts = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


def stamp(file: int) -> None:
    """Give a file that we wrote a time of its own, even if the clock stands still."""
    now = time.time_ns() // 1000 * 1000 + next(_serial) % 999 + 1
    with if_permitted():
        os.utime(file, ns=(now, now))


def version_of(status: os.stat_result) -> str:
    return "%x-%x-%x-%x" % _version_parts(status)  # noqa: UP031 - twice as fast as an f-string


def same_version(status: os.stat_result, other: os.stat_result) -> bool:
    return _version_parts(status) == _version_parts(other)


def info_of(
    path: str, status: os.stat_result, content_type: str | None = None, *, steady: bool = True
) -> FileInfo:
    """A file that is being written just now is not `steady`, and its version never recurs."""
    version = version_of(status) if steady else os.urandom(12).hex()
    return FileInfo(path, status.st_size, status.st_mtime, version, content_type)


def settle(folder: int, name: str, status: os.stat_result) -> bool:
    """Wait until any further write must change `status`, and say whether it still holds then."""
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    if modified != changed and modified % MILLISECOND:
        return True  # A write sets both to one tick.
    tick = KERNEL_TICK if changed % SECOND else COARSE_TICK
    age = time.time_ns() - changed
    if abs(age) >= tick:
        return True
    wait = (tick - age) / SECOND
    if time_left(wait) < wait:
        return False
    time.sleep(wait)
    try:
        return same_version(os.lstat(name, dir_fd=folder), status)
    except FileNotFoundError:
        return False
