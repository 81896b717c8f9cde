"""The regular files in a zip or tar archive.

The standard library reads them, because fsspec's wrappers take a tar's links and devices for files,
keep the `./` that `tar -C folder .` puts before each name, and list in quadratic time.
"""

import re
import stat
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any, NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.errors import TooLarge

MAX_UNPACKED_TAR_BYTES = 4 << 30
COPY_BYTES = 1 << 20
ZIP_UTF8_FLAG = 0x800

_CURRENT_FOLDER = re.compile(r"^(\./)+")


class Member(NamedTuple):
    name: str
    size: int
    modified: float
    open: Callable[[], Any]


Reader = Callable[[IO[bytes]], Iterator[Member]]


def zip_members(stream: IO[bytes]) -> Iterator[Member]:
    archive = zipfile.ZipFile(stream)
    for entry in archive.infolist():
        if not entry.is_dir() and not stat.S_ISLNK(entry.external_attr >> 16):
            name = _CURRENT_FOLDER.sub("", _zip_name(entry))
            yield Member(name, entry.file_size, _zip_time(entry), partial(archive.open, entry))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write names in UTF-8 without saying so."""
    if not entry.flag_bits & ZIP_UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _zip_time(entry: zipfile.ZipInfo) -> float:
    try:
        return datetime(*entry.date_time, tzinfo=UTC).timestamp()
    except ValueError:  # Some programs write zeros.
        return 0.0


def tar_members(stream: IO[bytes]) -> Iterator[Member]:
    archive = tarfile.open(fileobj=stream)  # noqa: SIM115
    if archive.fileobj is not stream:
        archive = _unpacked(archive.fileobj)
    for entry in archive:
        check_call()
        if entry.isreg():
            name = _CURRENT_FOLDER.sub("", entry.name)
            yield Member(name, entry.size, entry.mtime, partial(archive.extractfile, entry))


def _unpacked(compressed: Any) -> tarfile.TarFile:
    """Otherwise each read would decompress all that comes before its file."""
    copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    compressed.seek(0)
    while data := compressed.read(COPY_BYTES):
        check_call()
        if copy.tell() + len(data) > MAX_UNPACKED_TAR_BYTES:
            copy.close()
            raise TooLarge(f"The archive unpacks to over {MAX_UNPACKED_TAR_BYTES:,} bytes.")
        copy.write(data)
    copy.seek(0)
    archive = tarfile.TarFile(fileobj=copy)
    weakref.finalize(archive, copy.close)
    return archive


READERS: dict[str, Reader] = {"zip": zip_members, "tar": tar_members}
