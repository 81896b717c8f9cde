"""One volume's rows. Every answer comes from a single statement, and so from one moment."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from scopefs.backends.sql.batch import apply_steps
from scopefs.backends.sql.database import Database
from scopefs.backends.sql.feed import SqlFeed
from scopefs.backends.sql.session import Row
from scopefs.backends.sql.tables import CHUNK_BYTES, key_range
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.paths import as_prefix
from scopefs.vfs.volume import (
    Blob,
    Delete,
    Expected,
    Feed,
    FileInfo,
    Move,
    Outcome,
    Put,
    Skip,
    Step,
    Volume,
)

LAST_CHUNK = 2**31 - 1
"""Beyond the end of any file."""


class SqlVolume(Volume):
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._sql = database.sql
        self._name = name

    def stat(self, path: str) -> FileInfo | None:
        rows = self._database.rows(self._sql.stat, {"key": self._name + path})
        return FileInfo(path, *rows[0]) if rows else None

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        # Most files lie in their own row, and planning the join would cost more than reading it.
        if start < CHUNK_BYTES:
            rows = self._database.rows(self._sql.read_row, {"key": self._name + path})
            if not rows:
                raise NotFound
            *info, chunk_set, data = rows[0]
            if chunk_set is None:
                return Blob(FileInfo(path, *info), (data or b"")[start:][:length])
        return self._read_chunks(path, start, length)

    def _read_chunks(self, path: str, start: int, length: int | None) -> Blob:
        first = min(start // CHUNK_BYTES, LAST_CHUNK)
        last = (
            LAST_CHUNK if length is None else min((start + length - 1) // CHUNK_BYTES, LAST_CHUNK)
        )
        rows = self._database.rows(
            self._sql.read_chunks, {"key": self._name + path, "first": first, "last": last}
        )
        if not rows:
            raise NotFound
        *info, number, data = rows[0]
        if number is not None:
            data = b"".join(row[-1] for row in sorted(rows, key=itemgetter(-2)))
            start -= first * CHUNK_BYTES
        end = None if length is None else start + length
        return Blob(FileInfo(path, *info), (data or b"")[start:end])

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        keys = [self._name + file.path for file in files]
        try:
            rows = self._database.call(
                lambda session: session.rows(self._sql.read_many, {"keys": session.listed(keys)})
            )
        except Error as error:
            yield from [error] * len(files)
            return
        found: dict[str, Row] = {row[0]: row for row in rows}
        for file, key in zip(files, keys, strict=True):
            if (row := found.get(key)) is None:
                yield NotFound()
            elif row[-1] is None:
                yield from super().read_many([file])  # It lies in chunks.
            else:
                yield Blob(FileInfo(file.path, *row[1:-1]), row[-1])

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        rows = self._database.rows(self._sql.scan, key_range(self._name + as_prefix(folder)))
        start = len(self._name)
        return [
            FileInfo(key[start:], size, modified, version, content_type)
            for key, size, modified, version, content_type in rows
        ]

    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> FileInfo:
        stored = self._take(Put(path, data, content_type, expect))
        assert stored
        return stored

    def delete(self, path: str, expect: Expected) -> None:
        self._take(Delete(path, expect))

    def move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        moved = self._take(Move(source, path, expect))
        assert moved
        return moved

    def apply(self, steps: Sequence[Step]) -> list[Outcome]:
        return apply_steps(self._database, self._name, steps) if steps else []

    def ensure_room(self, path: str) -> None:
        """`put` and `move` check this inside their transaction."""

    def follow(self, skip: Skip | None = None) -> Feed:
        return SqlFeed(self._database, self._name, self.scan)

    def _take(self, step: Step) -> FileInfo | None:
        [outcome] = self.apply([step])
        if isinstance(outcome, Error):
            raise outcome
        return outcome
