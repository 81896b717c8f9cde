"""A folder on one of fsspec's file systems.

Only `ls`, `info` and `cat_file` are used, since most other methods expand globs or hide errors.
"""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

from scopefs.backends.fsspec.source import Source, span_within, translated_errors
from scopefs.backends.fsspec.stamps import Entry, is_reliable, modified_at, stamp_of
from scopefs.backends.layout import STORE_MARK
from scopefs.vfs.call import attempts, check_call, holding
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.paths import RESERVED_PREFIX, ancestors, as_prefix, is_tidy, name_of, parent_of
from scopefs.vfs.volume import Blob, FileInfo, Skip

OBJECT_STORES = {"gs", "s3", "abfs"}
"""These have no links, take requests from many threads, and can have very long listings."""
CONCURRENT_READS = 16
LARGEST_HASHED_BYTES = 8 << 20


class Driver:
    """One file system, asked afresh every time."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._url = url
        self._options = {**options, "skip_instance_cache": True}
        self._lock = threading.Lock()
        self._filesystem, self.root = url_to_fs(url, **self._options)
        names = self._filesystem.protocol
        self.is_object_store = bool(
            OBJECT_STORES & set([names] if isinstance(names, str) else names)
        )
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        # Collecting the parent's file system could close its connection.
        self._inherited = getattr(self, "_inherited", None), self._filesystem
        self._filesystem = None

    def disk_path(self) -> str | None:
        """Where the root lies, if the chain only wraps this machine's disk."""
        layer, path = self._filesystem, self.root
        while not isinstance(layer, LocalFileSystem):
            if isinstance(layer, DirFileSystem):
                path = f"{layer.path}/{path}"
            elif not isinstance(layer, AsyncFileSystemWrapper):
                return None
            layer = getattr(layer, "sync_fs", None) or layer.fs
        return str(layer._strip_protocol(path))

    def ask(self, method: str, name: str, **arguments: Any) -> Any:
        check_call()
        turn: AbstractContextManager[None] = (
            nullcontext() if self.is_object_store else holding(self._lock)
        )
        with turn, translated_errors():
            layer = self._filesystem = self._filesystem or url_to_fs(self._url, **self._options)[0]
            while hasattr(layer, "dircache"):
                layer.dircache.clear()
                layer = getattr(layer, "fs", None)
            return getattr(self._filesystem, method)(name, **arguments)


def _kind_of(entry: Entry) -> str:
    return "link" if entry.get("islink") else str(entry["type"])


class DriverFolder(Source):
    def __init__(self, driver: Driver, root: str, *, trusted: bool = False) -> None:
        """A trusted folder is given paths by the host alone, so it follows links."""
        self._driver = driver
        self._root = root
        self._trusted = trusted

    def below(self, folder: str) -> "DriverFolder":
        return DriverFolder(self._driver, self._name_of(folder))

    def is_folder(self) -> bool:
        try:
            entries = self._driver.ask("ls", self._root, detail=True)
            if not entries:
                return bool(self._driver.ask("info", self._root)["type"] == "directory")
        except NotFound:
            return False
        return not any(e["type"] == "file" and e["name"] == self._root for e in entries)

    def stat(self, path: str) -> FileInfo | None:
        return self._describe(path) if self._serves(path, "file") else None

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        return self._read(self.stat(path), start, length)

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        def read(file: FileInfo) -> Blob | Error:
            try:
                return self._read(file, 0, None)
            except Error as error:
                return error

        if not self._driver.is_object_store:
            return map(read, files)
        with ThreadPoolExecutor(CONCURRENT_READS) as pool:
            return pool.map(read, files)

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterator[FileInfo]:
        waiting = [folder] if self._serves(folder, "directory") else []
        while waiting:
            children = dict(self._children(parent := waiting.pop()))
            if f"{parent}/{RESERVED_PREFIX}" in children and self._is_store(parent):
                continue
            for path, entry in children.items():
                if not is_tidy(path):
                    continue
                if _kind_of(entry) == "directory" and not (skip and skip(path)):
                    waiting.append(path)
                elif _kind_of(entry) == "file" and (file := self._describe(path, entry)):
                    yield file

    def _name_of(self, path: str) -> str:
        if not (self._root and path):
            return self._root or path
        return f"{self._root.rstrip('/')}/{path}"

    def _children(self, folder: str) -> Iterator[tuple[str, Entry]]:
        name = self._name_of(folder)
        try:
            entries = self._driver.ask("ls", name, detail=True)
        except NotFound:
            return
        for entry in entries:
            child = entry["name"].strip("/")
            is_marker = entry["type"] == "file" and entry["name"].endswith("/")
            if child and parent_of(child) == name.strip("/") and not is_marker:
                yield as_prefix(folder) + name_of(child), entry

    def _serves(self, path: str, kind: str) -> bool:
        """A store that lies in the folder is left out, since it holds every tenant's files."""
        if self._trusted:
            return True
        return self._leads_to(path, kind) and not any(map(self._is_store, ancestors(path)))

    def _is_store(self, folder: str) -> bool:
        return self._describe(f"{folder}/{STORE_MARK}") is not None

    def _leads_to(self, path: str, kind: str) -> bool:
        """Whether listings show each step, spelt just so. A driver's `info` may follow a link, or
        read `%2e%2e` or `?x` as something other than a name."""
        if not path or self._driver.is_object_store:
            return True
        parent = parent_of(path)
        return self._leads_to(parent, "directory") and any(
            child == path and _kind_of(entry) == kind for child, entry in self._children(parent)
        )

    def _describe(self, path: str, listed: Entry | None = None) -> FileInfo | None:
        name = self._name_of(path)
        try:
            entry = listed if listed and listed["size"] else self._driver.ask("info", name)
            kind = entry["type"] if self._trusted else _kind_of(entry)
            # An object store takes `a?versionId=1` for `a`.
            if kind != "file" or entry["name"].lstrip("/") != name.lstrip("/"):
                return None
            size = entry["size"]
            if size is not None and (is_reliable(entry) or size > LARGEST_HASHED_BYTES):
                return FileInfo(path, size, modified_at(entry), stamp_of(entry))
            data = self._driver.ask("cat_file", name)
        except NotFound:
            return None
        return FileInfo(path, len(data), modified_at(entry), hashlib.sha256(data).hexdigest())

    def _read(self, file: FileInfo | None, start: int, length: int | None) -> Blob:
        """No driver gives a version with the bytes, so look before and after."""
        pace = attempts()
        while file:
            next(pace)
            data = self.fetch(file, start, length)
            before, file = file, self._describe(file.path)
            if file and file.version == before.version:
                return Blob(file, data)
        raise NotFound

    def fetch(self, file: FileInfo, start: int, length: int | None) -> bytes:
        start, end = span_within(file.size, start, length)
        if start == end:
            return b""
        data: bytes = self._driver.ask("cat_file", self._name_of(file.path), start=start, end=end)
        # A web server may ignore the range.
        return data[start:end] if len(data) == file.size else data
