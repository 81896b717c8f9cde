"""What a file has besides its bytes: mode, owner, extended attributes and content type.

The content type is an extended attribute, so it changes and moves atomically with the file. Where
there are none it is a note, named after the file's inode and time, which a rename leaves alone.
"""

import errno
import os
import stat
import sys
from contextlib import suppress

from scopefs.backends.directory.folders import if_permitted, open_file_in
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.volume import Expect, Volume

CONTENT_TYPE = "user.scopefs.content_type"
ACCESS_LIST = "system.posix_acl_access"
_NOT_INHERITED = (CONTENT_TYPE, "security.capability", "security.ima", "security.evm")
"""These vouch for the old bytes."""


def inherit(draft: int, folder: int, name: str, old: os.stat_result) -> None:
    """Make a draft look like the file that it is to replace."""
    with if_permitted():
        original = open_file_in(folder, name)
        try:
            _copy_extended(original, draft)
        finally:
            os.close(original)
    mode = stat.S_IMODE(old.st_mode)
    new = os.fstat(draft)
    if new.st_gid != old.st_gid:
        mode &= ~stat.S_ISGID
        with if_permitted():
            os.fchown(draft, -1, old.st_gid)
            mode |= old.st_mode & stat.S_ISGID
    if new.st_uid != old.st_uid:
        mode &= ~stat.S_ISUID
        with if_permitted():
            os.fchown(draft, old.st_uid, -1)
            mode |= old.st_mode & stat.S_ISUID
    with if_permitted():
        os.fchmod(draft, mode)


def _copy_extended(original: int, draft: int) -> None:
    if sys.platform == "linux":
        names = os.listxattr(original)
        if ACCESS_LIST not in names and ACCESS_LIST in os.listxattr(draft):
            os.removexattr(draft, ACCESS_LIST)  # The folder's default must not widen access.
        for name in names:
            if name not in _NOT_INHERITED:
                with if_permitted():
                    os.setxattr(draft, name, os.getxattr(original, name))
    elif sys.platform == "darwin":
        import ctypes

        access_list, extended_attributes = 1, 4
        ctypes.CDLL(None).fcopyfile(original, draft, None, access_list | extended_attributes)


class ContentTypes:
    def __init__(self, notes: Volume | None) -> None:
        self._notes = notes
        self._has_attributes = False

    def get(self, file: int, status: os.stat_result) -> str | None:
        if sys.platform == "linux":
            try:
                return os.getxattr(file, CONTENT_TYPE).decode(errors="replace")
            except OSError as error:
                if error.errno == errno.ENODATA:
                    return None
                if error.errno != errno.ENOTSUP:
                    raise
        try:
            return self._notes.read(_note_name(status)).data.decode() if self._notes else None
        except NotFound:
            return None

    def set(self, draft: int, content_type: str) -> None:
        """The draft already has its final time."""
        if sys.platform == "linux":
            try:
                os.setxattr(draft, CONTENT_TYPE, content_type.encode())
                self._has_attributes = True
                return
            except OSError as error:
                if error.errno != errno.ENOTSUP:
                    raise
        if self._notes:
            note = _note_name(os.fstat(draft))
            self._notes.put(note, content_type.encode(), None, Expect.ANYTHING)

    def forget(self, status: os.stat_result) -> None:
        """Drop the note of a file that has gone. One that stays behind only takes up room."""
        if self._notes and not self._has_attributes and status.st_nlink == 1:
            with suppress(Error):
                self._notes.delete(_note_name(status), Expect.ANYTHING)


def _note_name(status: os.stat_result) -> str:
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}"
