"""fsspec's methods, each answered by the scope at the time of the call. Nothing is cached."""

from __future__ import annotations

import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from glob import has_magic
from typing import TYPE_CHECKING, Any, NoReturn

from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.core import get_compression

from scopefs.vfs.errors import AlreadyExists, InvalidPath, NotAllowed, NotFound, PathConflict
from scopefs.vfs.filesystem.failures import os_errors
from scopefs.vfs.filesystem.streams import Download, TextUpload, Upload
from scopefs.vfs.paths import ancestors, as_prefix, name_of
from scopefs.vfs.volume import FileInfo

if TYPE_CHECKING:
    from scopefs.vfs.scope import Scope

Entry = dict[str, Any]


def _file_entry(file: FileInfo) -> Entry:
    stamps = {"mtime": file.modified, "version": file.version}
    return {"name": file.path, "type": "file", "size": file.size, **stamps}


def _folder_entry(path: str) -> Entry:
    return {"name": path, "type": "directory", "size": 0}


class ScopeFileSystem(AbstractFileSystem):  # type: ignore[misc]
    protocol = "scopefs"
    cachable = False

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope
        self._token = uuid.uuid4().hex
        self._strip_protocol = self._tidy  # fsspec also calls this on the class.

    @property
    def _fs_token(self) -> str:
        """fsspec's own comes from the scope's repr, which is alike across stores and policies."""
        return self._token

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A scope's file system cannot be pickled, since that would copy the store's "
            "credentials. Open the store in each process."
        )

    @os_errors()
    def _tidy(self, path: Any) -> Any:
        if isinstance(path, list):
            return [self._tidy(each) for each in path]
        return self._scope.tree.tidy_folder(os.fspath(path).removeprefix("scopefs://"))

    # Looking

    @os_errors()
    def info(self, path: str, **_: Any) -> Entry:
        path = self._tidy(path)
        try:
            return _file_entry(self._scope.stat(path)) if path else _folder_entry("")
        except PathConflict:
            return _folder_entry(path)

    def _kind_of(self, path: str) -> str | None:
        """fsspec's own tests take any failure, such as an outage, for a missing file."""
        try:
            return str(self.info(path)["type"])
        except (NotFound, NotAllowed, InvalidPath):
            return None

    def exists(self, path: str, **_: Any) -> bool:
        return self._kind_of(path) is not None

    def isfile(self, path: str) -> bool:
        return self._kind_of(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._kind_of(path) == "directory"

    @os_errors()
    def modified(self, path: str) -> datetime:
        return self._scope.stat(self._tidy(path)).updated_at

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        itself = self.info(path)
        entries = self._below(itself["name"], 1) if itself["type"] == "directory" else [itself]
        return entries if detail else [entry["name"] for entry in entries]

    def find(
        self,
        path: str,
        maxdepth: int | None = None,
        withdirs: bool = False,
        detail: bool = False,
        **_: Any,
    ) -> Any:
        """One listing, where fsspec's own makes one for each folder."""
        if maxdepth is not None and maxdepth < 1:
            raise ValueError("maxdepth must be at least 1")
        entries = [self.info(path)] if self.exists(path) else []
        if entries and entries[0]["type"] == "directory":
            entries += self._below(entries[0]["name"], maxdepth)
        found = {e["name"]: e for e in entries if e["name"] and (withdirs or e["type"] == "file")}
        return found if detail else list(found)

    def walk(self, path: str, *positional: Any, **options: Any) -> Iterator[Any]:
        def raise_unless_missing(error: OSError) -> None:
            if not isinstance(error, NotFound | NotAllowed):
                raise error

        # fsspec does not hand `on_error` down to subfolders, which come back through here.
        yield from super().walk(path, *positional, **{"on_error": raise_unless_missing, **options})

    @os_errors()
    def _below(self, folder: str, maxdepth: int | None) -> list[Entry]:
        entries = {}
        for file in self._scope.list(folder):
            steps = [*ancestors(file.path), file.path][as_prefix(folder).count("/") :]
            for name in steps[:maxdepth]:
                entries[name] = _file_entry(file) if name == file.path else _folder_entry(name)
        return [entries[name] for name in sorted(entries)]

    def expand_path(
        self, path: Any, recursive: bool = False, maxdepth: int | None = None, **options: Any
    ) -> Any:
        """A name that exists means itself, though it may look like a pattern."""
        paths = path if isinstance(path, list) else [path]
        if all(not has_magic(os.fspath(each)) or self.exists(each) for each in paths):
            options["assume_literal"] = True
        return super().expand_path(paths, recursive, maxdepth, **options)

    # Bytes

    @os_errors()
    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        if (start or 0) < 0 or (end or 0) < 0:
            start, end, _step = slice(start, end).indices(self.size(path))
        length = None if end is None else max(0, end - (start or 0))
        return self._scope.read(self._tidy(path), start or 0, length)

    @os_errors()
    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **_: Any) -> None:
        self._scope.write(self._tidy(path), value, overwrite=mode != "create")

    def put_file(self, lpath: str, rpath: str, mode: str = "overwrite", **options: Any) -> None:
        if os.path.isdir(lpath):
            return
        with open(lpath, "rb") as local, self.open(rpath, "xb" if mode == "create" else "wb") as to:
            while data := local.read(self.blocksize):
                to.write(data)

    @os_errors()
    def open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Any = None,
        compression: str | None = None,
        **options: Any,
    ) -> Any:
        action = mode.replace("b", "").replace("t", "")
        if action not in ("r", "w", "x", "a"):
            raise ValueError(f"The mode is one of r, w, x and a, not {mode!r}")
        path = self._scope.tree.tidy(self._tidy(path))
        codec = compr[name] if (name := get_compression(path, compression)) else None
        stream: Any
        if action == "r":
            stream = Download(self._scope.tree, path)
            stream = codec(stream, mode="r") if codec else stream
        else:
            stream = self._upload(path, action, codec, options.get("autocommit", not self._intrans))
        if "b" in mode:
            return stream
        wrapper = io.TextIOWrapper if action == "r" else TextUpload
        encoding = options.get("encoding") or "utf-8"
        return wrapper(stream, encoding, options.get("errors"), options.get("newline"))

    def _upload(self, path: str, action: str, codec: Any, autocommit: bool) -> Upload:
        """Refuses now whatever can be known now."""
        mount = self._scope.tree.writable_mount_of(path)
        present = self._scope.tree.find(path, writing=True).file
        if present and action == "x":
            raise AlreadyExists(f"{path} exists already. Use another path.")

        def store(data: bytes) -> None:
            data = _compressed(codec, data) if codec else data
            if action == "a":
                self._scope.append(path, data)
            else:
                self._scope.write(path, data, overwrite=action == "w")

        # How large the compressed file will be is known only at the end.
        require_size = (lambda size: None) if codec else partial(mount.require_size, path)
        offset = present.size if present and action == "a" else 0
        upload = Upload(path, store, require_size, offset=offset, autocommit=autocommit)
        if not autocommit:
            self.transaction.files.append(upload)
        return upload

    # Copying, moving and removing

    @os_errors()
    def cp_file(self, path1: str, path2: str, **_: Any) -> None:
        source, destination = self._tidy(path1), self._tidy(path2)
        if not self.isdir(source):
            file = self._scope.stat(source)
            self._scope.tree.writable_mount_of(destination).require_size(destination, file.size)
            self._scope.write(destination, self._scope.read(source), content_type=file.content_type)

    def copy(self, path1: Any, path2: Any, *positional: Any, **options: Any) -> None:
        super().copy(*self._paired(path1, path2, self.isdir), *positional, **options)

    def get(self, rpath: Any, lpath: Any, *positional: Any, **options: Any) -> None:
        super().get(*self._paired(rpath, lpath, os.path.isdir), *positional, **options)

    def _paired(self, source: Any, target: Any, is_folder: Callable[[str], bool]) -> Any:
        """fsspec takes the target for a folder whenever the source looks like a pattern."""
        if isinstance(source, str) and has_magic(source) and self.isfile(source):
            return [source], [_landing(source, os.fspath(target), is_folder)]
        return source, target

    @os_errors()
    def mv(
        self, path1: Any, path2: Any, recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> None:
        """A single file or folder goes through `Scope.move`, which loses no racing edit."""
        if isinstance(path1, list) or maxdepth or _is_wildcard(path1, self.exists):
            super().mv(path1, path2, recursive=recursive, maxdepth=maxdepth)
            return
        source = self._tidy(path1)
        spills = os.fspath(path1).endswith("/")
        destination = self._tidy(
            path2 if spills else _landing(source, os.fspath(path2), self.isdir)
        )
        if source != destination:
            self._scope.move(source, destination, overwrite=True)

    @os_errors()
    def rm_file(self, path: str) -> None:
        self._scope.delete(self._tidy(path))

    @os_errors()
    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        for each in path if isinstance(path, list) else [path]:
            if self._tidy(each) and not maxdepth and not _is_wildcard(each, self.exists):
                self._scope.delete(self._tidy(each), recursive)
                continue
            for name in filter(None, self.expand_path(each, recursive, maxdepth)):
                with suppress(NotFound, PathConflict):  # A folder goes with its last file.
                    self._scope.delete(name)


def _is_wildcard(path: Any, exists: Callable[[str], bool]) -> bool:
    """Brackets alone do not count, so that removing `[id].tsx` twice does not remove `i.tsx`."""
    return any(mark in os.fspath(path) for mark in "*?") and not exists(path)


def _landing(source: str, target: str, is_folder: Callable[[str], bool]) -> str:
    if target.endswith("/") or is_folder(target):
        return f"{target.rstrip('/')}/{name_of(source)}"
    return target


def _compressed(codec: Any, data: bytes) -> bytes:
    class Kept(io.BytesIO):
        def close(self) -> None:
            """Some codecs close the file that they write to."""

    with codec(output := Kept(), mode="w") as stream:
        stream.write(data)
    return output.getvalue()
