"""The few Linux calls that Python does not wrap."""

import ctypes
import os
import sys
from functools import cache

_LOCAL_FILE_SYSTEMS = {
    0xEF53: "ext2, ext3, ext4",
    0x58465342: "xfs",
    0x9123683E: "btrfs",
    0x2FC12FC1: "zfs",
    0xF2F52010: "f2fs",
    0xCA451A4E: "bcachefs",
    0x01021994: "tmpfs",
    0x858458F6: "ramfs",
    0x794C7630: "overlay",
}
_STATFS_WORDS = 32


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    result: int = getattr(_libc(), function)(*arguments)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def is_local(path: str) -> bool:
    """Whether every change to the disk at `path` is known to go through this kernel."""
    if sys.platform != "linux":
        return False
    status = (ctypes.c_ulong * _STATFS_WORDS)()
    try:
        call("statfs", os.fsencode(path), status)
    except OSError:
        return False
    return status[0] in _LOCAL_FILE_SYSTEMS
