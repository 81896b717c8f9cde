"""Turns a location into a backend. Each is imported only when it is used, as is its library."""

from __future__ import annotations

import os
import re
import sys
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast

from scopefs.backends.memory import MemoryBackend
from scopefs.vfs.catalog import Pruning
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import NotFound
from scopefs.vfs.policy import SECRET_FILES, Options, parse_options, texts_of
from scopefs.vfs.scope import Scope
from scopefs.vfs.settings import FOLDER_RECORD, STORE_RECORD
from scopefs.vfs.store import Store, StoreSettings, open_state
from scopefs.vfs.volume import Backend

if TYPE_CHECKING:
    from sqlalchemy import Engine

SQL_SCHEMES = ("sqlite", "postgresql", "postgres")

# Loose, so that a mistyped or Path-mangled URL does not become a folder named after its password.
_SCHEME = re.compile(
    r"([^/:]{2,})://|([\w+.-]{2,}):[/:]|:?(sqlite|postgres(?:ql)?|s3|memory):", re.IGNORECASE
)

_stores_on_disk: set[Path] = set()


class NotAFolder(ValueError):
    """`open_folder` was given a store."""


class BackendSettings(TypedDict, total=False):
    storage_options: Mapping[str, Any]
    table_prefix: str
    schema: str


class OpenStoreSettings(StoreSettings, BackendSettings, total=False):
    pass


class OpenFolderSettings(OpenStoreSettings, Options, total=False):
    pass


def open_store(
    location: str | os.PathLike[str] | Engine | Backend | None = None,
    *,
    create: bool = True,
    **settings: Unpack[OpenStoreSettings],
) -> Store:
    """Open a store of many tenants: in memory, in a directory, in SQL or on S3.

    Unless `create`, a missing directory or SQLite file is an error, and only a write marks the
    location as a store.
    """
    for_backend, for_store = _split(settings, BackendSettings, StoreSettings)
    backend = _store_backend(location, for_backend, create)
    if not create and backend.disk_path and not os.path.exists(backend.disk_path):
        raise NotFound("There is no such store.", detail=backend.disk_path)
    if backend.disk_path:
        _stores_on_disk.add(Path(backend.disk_path).resolve())
    return Store(open_state(backend, STORE_RECORD, Pruning(), saving=create, **for_store))


def open_folder(location: str | os.PathLike[str], **settings: Unpack[OpenFolderSettings]) -> Scope:
    """Serve a directory, an S3 prefix or any fsspec URL that exists already, with no tenants."""
    for_backend, for_store, given = _split(settings, BackendSettings, StoreSettings, Options)
    backend, disk_prefixes = _folder_backend(os.fspath(location), for_backend)
    deny = (*SECRET_FILES, *texts_of("deny", given.get("deny", ())), *_databases_in(backend))
    options = cast(Options, {"respect_gitignore": True, **given, "deny": deny})
    rules, _ = parse_options(options)
    if rules.allowed_extensions is not None:
        options["allowed_extensions"] = rules.allowed_extensions  # It may have been an iterator.
    if backend.books("").stat(STORE_RECORD):
        raise NotAFolder(
            "This is the root of a store, and holds every tenant's files. "
            "Use open_store(location).scope(tenant)."
        )
    # Over a network, reading each folder's .gitignore would cost more than pruning saves.
    pruning = Pruning(rules, gitignored=options["respect_gitignore"] and not backend.may_hang)
    state = open_state(backend, FOLDER_RECORD, pruning, **for_store)
    state.scratch = open_state(MemoryBackend(), STORE_RECORD, Pruning(), saving=False)
    weakref.finalize(state, backend.close)
    return Scope.of(Drive(state, ""), options, disk_prefixes)


def _databases_in(folder: Backend) -> list[str]:
    """Patterns for this process's SQLite stores. Such a file holds every tenant, and merely
    closing it after a read would drop the locks that SQLite relies on."""
    from wcmatch.glob import escape

    return [
        f"/{escape(path.relative_to(folder.disk_path).as_posix())}{ending}"
        for path in sorted(_stores_on_disk)
        if folder.disk_path and path.is_relative_to(folder.disk_path) and not path.is_dir()
        for ending in ("", "-journal", "-shm", "-wal")
    ]


def _split(settings: Mapping[str, Any], *kinds: type) -> list[dict[str, Any]]:
    known = [name for kind in kinds for name in kind.__annotations__]
    if unknown := settings.keys() - known:
        raise TypeError(f"Unknown setting {min(unknown)!r}. The settings are: {', '.join(known)}")
    return [{k: v for k, v in settings.items() if k in kind.__annotations__} for kind in kinds]


def _scheme_of(location: str) -> str:
    if not location:
        raise ValueError("The location is empty")
    match = _SCHEME.match(location)
    return "".join(match.groups("")).lower().partition("+")[0] if match else "file"


def _store_backend(location: Any, settings: dict[str, Any], create: bool) -> Backend:
    if isinstance(location, Backend):
        if settings:
            raise TypeError(f"{min(settings)} does not apply to a backend that is made already")
        return location
    if location is None or location == "memory://":
        return MemoryBackend(**settings)
    is_text = isinstance(location, str | os.PathLike)
    if not is_text and "sqlalchemy" not in sys.modules:
        raise TypeError(f"A location is a URL, a path, an Engine or a Backend, not {location!r}")
    location = os.fspath(location) if is_text else location
    scheme = _scheme_of(location) if is_text else None
    if scheme is None or scheme in SQL_SCHEMES:
        from scopefs.backends.sql import SqlBackend

        return SqlBackend(location, **settings)
    if scheme == "s3":
        return _s3_backend(location, settings)
    if scheme == "file":
        return _directory_backend(_disk_path(location), {**settings, "create": create})
    raise ValueError(
        f"A store cannot be kept at this {scheme}: location. Use memory://, a path, file://, "
        "sqlite:///, postgresql:// or s3://. open_folder reads other fsspec URLs."
    )


def _folder_backend(location: str, settings: dict[str, Any]) -> tuple[Backend, tuple[str, ...]]:
    """The backend, and the absolute paths that stand for its root."""
    scheme = _scheme_of(location)
    if scheme == "s3":
        return _s3_backend(location, settings), ()
    if scheme in SQL_SCHEMES:
        raise NotAFolder("A database holds a store. Use open_store(location).scope(tenant).")
    if scheme != "file":
        from scopefs.backends.fsspec import fsspec_backend

        return fsspec_backend(location, **settings), ()
    root = _disk_path(location)
    if not root.is_dir():
        raise NotFound("There is no such folder.", detail=str(root))
    prefixes = {os.path.join(spelling, "") for spelling in (root, root.resolve())}
    return _directory_backend(root, settings), tuple(sorted(prefixes, key=len, reverse=True))


def _disk_path(location: str) -> Path:
    if location.lower().startswith("file:"):
        from urllib.parse import unquote

        location = unquote(re.sub(r"(?i)^file:(//(localhost(?=/))?)?", "", location))
    return Path(os.path.abspath(os.path.expanduser(location)))


def _directory_backend(root: Path, settings: dict[str, Any]) -> Backend:
    from scopefs.backends.directory import DirectoryBackend

    return DirectoryBackend(root, **settings)


def _s3_backend(location: str, settings: dict[str, Any]) -> Backend:
    from scopefs.backends.s3 import S3Backend

    return S3Backend(location, **settings)
