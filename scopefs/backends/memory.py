"""Files in this process's memory."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterable
from itertools import count, islice

from scopefs.vfs.errors import NotFound, PathConflict
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.paths import ancestors
from scopefs.vfs.volume import (
    Backend,
    Blob,
    Changes,
    Expected,
    Feed,
    FileInfo,
    Skip,
    Volume,
    require,
)

REMEMBERED_CHANGES = 256


class _Contents:
    """What one volume holds."""

    def __init__(self) -> None:
        self.blobs: dict[str, Blob] = {}
        self.files_below: dict[str, set[str]] = {}
        self.recent: deque[str] = deque(maxlen=REMEMBERED_CHANGES)
        self.change_count = 0

    def store(self, blob: Blob) -> None:
        path = blob.info.path
        if path not in self.blobs:
            folders = list(ancestors(path))
            if path in self.files_below or any(folder in self.blobs for folder in folders):
                raise PathConflict
            for folder in folders:
                self.files_below.setdefault(folder, set()).add(path)
        self.blobs[path] = blob
        self._note(path)

    def remove(self, path: str) -> None:
        del self.blobs[path]
        for folder in ancestors(path):
            self.files_below[folder].remove(path)
            if not self.files_below[folder]:
                del self.files_below[folder]
        self._note(path)

    def _note(self, path: str) -> None:
        self.recent.appendleft(path)
        self.change_count += 1


_NOTHING = _Contents()


class MemoryBackend(Backend):
    may_hang = False
    moves_atomically = True

    def __init__(self) -> None:
        self.volumes: dict[tuple[str, str], _Contents] = {}
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self.lock = threading.Lock()
        # The random start keeps a version from one store from ever matching in another.
        self.versions = count(uuid.uuid4().int >> 72)

    def files(self, tenant: str) -> Volume:
        return _MemoryVolume(self, ("files", tenant))

    def books(self, tenant: str) -> Volume:
        return _MemoryVolume(self, ("books", tenant))

    def tenants(self) -> Iterable[str]:
        with self.lock:
            volumes = self.volumes.items()
            return [name for (kind, name), held in volumes if kind == "files" and held.blobs]

    def delete_tenant(self, tenant: str) -> None:
        with self.lock:
            self.volumes.pop(("files", tenant), None)
            self.volumes.pop(("books", tenant), None)


class _MemoryVolume(Volume):
    def __init__(self, backend: MemoryBackend, name: tuple[str, str]) -> None:
        self.backend = backend
        self._name = name

    @property
    def contents(self) -> _Contents:
        return self.backend.volumes.get(self._name, _NOTHING)

    def stat(self, path: str) -> FileInfo | None:
        blob = self.contents.blobs.get(path)
        return blob.info if blob else None

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        blob = self.contents.blobs.get(path)
        if blob is None:
            raise NotFound
        return Blob(blob.info, blob.data[start : None if length is None else start + length])

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        with self.backend.lock:
            contents = self.contents
            paths = contents.files_below.get(folder, ()) if folder else contents.blobs
            return [contents.blobs[path].info for path in paths]

    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> FileInfo:
        with self.backend.lock:
            return self._store(path, data, content_type, expect)

    def delete(self, path: str, expect: Expected) -> None:
        with self.backend.lock:
            current = self.stat(path)
            require(expect, current)
            if current:
                self.contents.remove(path)

    def move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        with self.backend.lock:
            require(source.version, self.stat(source.path))
            info, data = self.read(source.path)
            moved = self._store(path, data, info.content_type, expect)
            self.contents.remove(source.path)
            return moved

    def ensure_room(self, path: str) -> None:
        """`put` and `move` check this under the lock."""

    def follow(self, skip: Skip | None = None) -> Feed:
        return _MemoryFeed(self)

    def _store(
        self, path: str, data: bytes, content_type: str | None, expect: Expected
    ) -> FileInfo:
        require(expect, self.stat(path))
        version = f"{next(self.backend.versions):x}"
        info = FileInfo(path, len(data), time.time(), version, content_type)
        if self.contents is _NOTHING:
            self.backend.volumes[self._name] = _Contents()
        self.contents.store(Blob(info, data))
        return info


class _MemoryFeed:
    def __init__(self, volume: _MemoryVolume) -> None:
        self._volume = volume
        self._contents: _Contents | None = None
        self._seen = 0

    def poll(self) -> Changes:
        with self._volume.backend.lock:
            contents = self._volume.contents
            missed = contents.change_count - self._seen
            caught_up = contents is self._contents and missed <= len(contents.recent)
            self._contents, self._seen = contents, contents.change_count
            paths = islice(contents.recent, missed) if caught_up else contents.blobs
            return Changes({path: self._volume.stat(path) for path in paths}, not caught_up)
