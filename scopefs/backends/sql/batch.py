"""The one write path: any number of steps on one volume, in one transaction.

With the volume locked, one query surveys every path involved. The steps are then judged in memory,
and the rows of those that pass are sent together, so round trips do not grow with the batch.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from scopefs.backends.sql.database import Database
from scopefs.backends.sql.session import Parameters, Session
from scopefs.backends.sql.tables import CHUNK_BYTES, Statements
from scopefs.vfs.errors import Conflict, Error, OutcomeUnknown, PathConflict
from scopefs.vfs.paths import ancestors
from scopefs.vfs.volume import Delete, FileInfo, Move, Outcome, Put, Step, require

REMEMBERED_CHANGES = 1024
"""A reader that is further behind than this lists the volume again."""
FORGET_EVERY = 128
BATCH_ID_BYTES = 12


def apply_steps(database: Database, volume: str, steps: Sequence[Step]) -> list[Outcome]:
    batch: _Batch | None = None
    database.just_written = volume

    def write(session: Session) -> list[Outcome]:
        nonlocal batch
        with session.transaction([volume]):
            batch = _Batch(session, database.sql, volume)
            return batch.take(steps)

    try:
        return database.call(write)
    except OutcomeUnknown as error:
        with suppress(Error):
            if batch and database.call(batch.has_landed):
                return batch.outcomes
        return [error] * len(steps)
    except Error as error:
        return [error] * len(steps)


class _Stored(NamedTuple):
    info: FileInfo
    chunk_set: str | None


class _Batch:
    def __init__(self, session: Session, sql: Statements, volume: str) -> None:
        self.outcomes: list[Outcome] = []
        self._session = session
        self._sql = sql
        self._volume = volume
        # Random, so that no version comes back, even after the rows that knew of it are gone.
        self._id = secrets.token_hex(BATCH_ID_BYTES)
        self._last_number = 0
        self._files: dict[str, _Stored] = {}
        self._folders: set[str] = set()
        self._unsent: list[Parameters] = []
        self._unsent_deletions: list[Parameters] = []
        self._changed: list[str] = []

    def take(self, steps: Sequence[Step]) -> list[Outcome]:
        self._survey({path for step in steps for path in _paths_involved(step)})
        for step in steps:
            try:
                self.outcomes.append(self._take(step))
            except (Conflict, PathConflict) as error:
                self.outcomes.append(error)
        self._send()
        self._log()
        return self.outcomes

    def has_landed(self, session: Session) -> bool:
        """After a COMMIT with no reply. Taking the lock waits out a commit still under way."""
        if not self._changed:
            return True
        last = self._last_number + len(self._changed)
        span = {"volume": self._volume, "first": last, "last": last}
        with session.transaction([self._volume]):
            rows = session.rows(self._sql.changes_between, span)
        return any(row[1] == self._id for row in rows)

    def _survey(self, paths: Iterable[str]) -> None:
        keys = self._session.listed([self._volume + path for path in paths])
        rows = self._session.rows(self._sql.survey, {"volume": self._volume, "keys": keys})
        self._last_number = rows[0][0] or 0
        for _, key, is_folder, chunk_set, *info in rows:
            path = key[len(self._volume) :]
            if is_folder:
                self._folders.add(path)
            elif info[0] is not None:
                self._files[path] = _Stored(FileInfo(path, *info), chunk_set)

    def _take(self, step: Step) -> FileInfo | None:
        require(step.expect, self._stat(step.path))
        if isinstance(step, Put):
            return self._put(step)
        if isinstance(step, Move):
            return self._move(step)
        if step.path in self._files:
            self._delete(step.path)
        return None

    def _stat(self, path: str) -> FileInfo | None:
        stored = self._files.get(path)
        return stored.info if stored else None

    def _put(self, step: Put) -> FileInfo:
        self._make_room(step.path)
        info = self._new_version(step.path, len(step.data), step.content_type)
        chunk_set = self._volume + info.version if info.size > CHUNK_BYTES else None
        self._drop_chunks(step.path)
        if chunk_set:
            self._session.run(self._sql.put_chunk, _chunks(chunk_set, step.data))
        self._files[step.path] = _Stored(info, chunk_set)
        self._unsent.append(
            {
                "key": self._volume + step.path,
                "size": info.size,
                "modified": info.modified,
                "version": info.version,
                "content_type": info.content_type,
                "chunk_set": chunk_set,
                "data": None if chunk_set else step.data,
            }
        )
        return info

    def _move(self, step: Move) -> FileInfo:
        require(step.source.version, self._stat(step.source.path))
        self._make_room(step.path)
        if step.path in self._files and step.path != step.source.path:
            self._delete(step.path)
        self._send()
        source = self._files.pop(step.source.path)
        self._changed.append(step.source.path)
        info = self._new_version(step.path, source.info.size, source.info.content_type)
        self._files[step.path] = _Stored(info, source.chunk_set)
        rename = {
            "source": self._volume + step.source.path,
            "key": self._volume + step.path,
            "modified": info.modified,
            "version": info.version,
        }
        self._session.run(self._sql.rename_file, [rename])
        return info

    def _delete(self, path: str) -> None:
        self._drop_chunks(path)
        del self._files[path]
        self._changed.append(path)
        self._unsent_deletions.append({"key": self._volume + path})

    def _drop_chunks(self, path: str) -> None:
        if (stored := self._files.get(path)) and stored.chunk_set:
            self._session.run(self._sql.delete_chunks, [{"chunk_set": stored.chunk_set}])

    def _new_version(self, path: str, size: int, content_type: str | None) -> FileInfo:
        self._changed.append(path)
        return FileInfo(path, size, time.time(), f"{self._id}{len(self._changed):x}", content_type)

    def _make_room(self, path: str) -> None:
        if path in self._files:
            return
        if path in self._folders and self._changed:
            # Earlier steps may have emptied the folder.
            self._send()
            self._folders.remove(path)
            self._survey([path])
        folders = list(ancestors(path))
        if path in self._folders or any(folder in self._files for folder in folders):
            raise PathConflict
        self._folders.update(folders)

    def _send(self) -> None:
        if self._unsent_deletions:
            self._session.run(self._sql.delete_file, self._unsent_deletions)
        if self._unsent:
            self._session.run(self._sql.put_file, self._unsent)
        self._unsent, self._unsent_deletions = [], []

    def _log(self) -> None:
        entries = [
            {
                "volume": self._volume,
                "number": number,
                "batch": self._id,
                "key": self._volume + path,
            }
            for number, path in enumerate(self._changed, self._last_number + 1)
        ]
        if not entries:
            return
        self._session.run(self._sql.log_change, entries[-REMEMBERED_CHANGES:])
        last = self._last_number + len(entries)
        # A batch too long to log whole always passes this test, so no reader steps over the gap.
        if last // FORGET_EVERY > self._last_number // FORGET_EVERY:
            forgotten = {"volume": self._volume, "number": last - REMEMBERED_CHANGES}
            self._session.run(self._sql.forget_changes, [forgotten])


def _paths_involved(step: Step) -> Iterable[str]:
    if isinstance(step, Delete):
        return [step.path]
    sources = [step.source.path] if isinstance(step, Move) else []
    return chain([step.path], sources, ancestors(step.path))


def _chunks(chunk_set: str, data: bytes) -> Iterator[Parameters]:
    for number, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        yield {"chunk_set": chunk_set, "number": number, "data": data[start : start + CHUNK_BYTES]}
