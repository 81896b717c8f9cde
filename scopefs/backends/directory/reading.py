"""Reading bytes together with the version that they belong to.

Readers take no lock. We only ever replace files, but other programs write in place, so the status
is taken before and after.
"""

import errno
import os
import stat

from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.folders import open_file_in
from scopefs.backends.directory.tree import Trail
from scopefs.backends.directory.versions import info_of, same_version, settle
from scopefs.vfs.paths import name_of
from scopefs.vfs.volume import Blob

MAX_READS = 4
"""A log that never stops growing is then given as it is, under a version that never recurs."""


def read_file(
    trail: Trail, path: str, start: int, length: int | None, types: ContentTypes
) -> Blob | None:
    name = name_of(path)
    for reads_left in reversed(range(MAX_READS)):
        status = trail.status(path)
        if status is None or not stat.S_ISREG(status.st_mode):
            return None
        try:
            file = open_file_in(trail.end, name)
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise trail.tree.linked(trail.end, path, path) from None
            if isinstance(error, PermissionError) and length == 0:
                return Blob(info_of(path, status, steady=settle(trail.end, name, status)), b"")
            raise
        try:
            status = os.fstat(file)
            if not stat.S_ISREG(status.st_mode):
                return None
            steady = settle(trail.end, name, status)
            content_type = types.get(file, status)
            rest = status.st_size - start
            data = _read_range(file, start, rest if length is None else min(length, rest))
            if data and steady:
                steady = same_version(os.fstat(file), status)
        finally:
            os.close(file)
        # Losing its name changes a file's status, so a file that was just replaced is passed by.
        if (steady and status.st_nlink) or not reads_left:
            return Blob(info_of(path, status, content_type, steady=steady), data)
    raise AssertionError("the last read returns")


def _read_range(file: int, start: int, length: int) -> bytes:
    pieces = []
    while length > 0 and (piece := os.pread(file, length, start)):
        pieces.append(piece)
        start += len(piece)
        length -= len(piece)
    return b"".join(pieces)
