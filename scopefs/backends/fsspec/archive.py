"""A folder inside an archive, whose table of contents is read again when the archive changes."""

import io
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

from scopefs.backends.fsspec.members import Member, Reader
from scopefs.backends.fsspec.source import Source, span_within, translated_errors
from scopefs.backends.layout import STORE_MARK
from scopefs.vfs.call import holding
from scopefs.vfs.errors import Error, NotFound, StorageError
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.paths import as_prefix, is_tidy
from scopefs.vfs.ranges import RangeReader
from scopefs.vfs.volume import Blob, FileInfo, Skip

FETCH_BYTES = 256 << 10


class Contents:
    """One version of an archive."""

    def __init__(self, version: str, members: Iterator[Member]) -> None:
        self.version = version
        self.members = {member.name: member for member in members}
        marks = (name for name in self.members if name.endswith(f"/{STORE_MARK}"))
        self.stores = tuple(mark.removesuffix(STORE_MARK) for mark in marks)
        self._lock = threading.Lock()
        self._open: tuple[str, IO[bytes]] | None = None

    def fetch(self, name: str, start: int, length: int | None) -> bytes:
        if name not in self.members:
            raise NotFound
        start, end = span_within(self.members[name].size, start, length)
        with holding(self._lock), translated_errors():
            # The last stream stays open, so that its next page is not decompressed from the start.
            last, self._open = self._open, None
            stream = last[1] if last and last[0] == name else self.members[name].open()
            stream.seek(start)
            data = stream.read(end - start)
            self._open = name, stream
            return data


class Archive:
    def __init__(self, holder: Source, path: str, reader: Reader) -> None:
        self._holder = holder
        self._path = path
        self._reader = reader
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self.latest = Contents("", iter(()))

    def contents(self) -> Contents:
        file = self._holder.stat(self._path)
        if file is None:
            raise StorageError("The archive does not exist. Tell the user.")
        with holding(self._lock), translated_errors():
            if file.version != self.latest.version:
                raw = RangeReader(partial(self._holder.fetch, file), file.size)
                members = self._reader(io.BufferedReader(raw, FETCH_BYTES))
                self.latest = Contents(file.version, members)
            return self.latest


class ArchiveFolder(Source):
    def __init__(self, archive: Archive, folder: str) -> None:
        self._archive = archive
        self._prefix = as_prefix(folder)

    def below(self, folder: str) -> "ArchiveFolder":
        return ArchiveFolder(self._archive, self._prefix + folder)

    def is_folder(self) -> bool:
        names = self._archive.contents().members
        return not self._prefix or any(name.startswith(self._prefix) for name in names)

    def stat(self, path: str) -> FileInfo | None:
        return self._describe(self._archive.contents(), path)

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        return self._read(self._archive.contents(), path, start, length)

    def fetch(self, file: FileInfo, start: int, length: int | None) -> bytes:
        return self._archive.latest.fetch(self._prefix + file.path, start, length)

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        contents = None
        for file in files:
            try:
                contents = contents or self._archive.contents()
                yield self._read(contents, file.path, 0, None)
            except Error as error:
                yield error

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterator[FileInfo]:
        contents, inside = self._archive.contents(), self._prefix + as_prefix(folder)
        paths = (name[len(self._prefix) :] for name in contents.members if name.startswith(inside))
        return filter(None, (self._describe(contents, path) for path in paths if is_tidy(path)))

    def _describe(self, contents: Contents, path: str) -> FileInfo | None:
        name = self._prefix + path
        member = contents.members.get(name)
        stores = (store for store in contents.stores if len(store) > len(self._prefix))
        if member is None or name.startswith(tuple(stores)):
            return None
        return FileInfo(path, member.size, member.modified, contents.version)

    def _read(self, contents: Contents, path: str, start: int, length: int | None) -> Blob:
        file = self._describe(contents, path)
        if file is None:
            raise NotFound
        return Blob(file, contents.fetch(self._prefix + path, start, length))
