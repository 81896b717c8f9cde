"""Which text a file stands for."""

from scopefs.vfs.formats.errors import Unreadable
from scopefs.vfs.policy import Limits
from scopefs.vfs.text import decode

__all__ = ["Unreadable", "readable_text", "size_limit"]


def size_limit(path: str, limits: Limits) -> int:
    """The largest file of this kind that grep and search take in."""
    return limits.max_file_bytes


def readable_text(path: str, data: bytes, limits: Limits) -> str:
    """What read, grep and search show of a file. Raises `NotText`."""
    return decode(data, limits.legacy_encoding).shown()
