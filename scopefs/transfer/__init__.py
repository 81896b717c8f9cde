"""Moves a scope's files in and out in bulk: to or from a folder, a zip or another scope."""

import os
from pathlib import Path
from typing import IO

from scopefs.transfer.loading import load
from scopefs.transfer.origins import ScopeOrigin
from scopefs.transfer.report import Progress, Transfer
from scopefs.vfs.errors import NotFound
from scopefs.vfs.scope import Scope
from scopefs.vfs.store import Store
from scopefs.vfs.tenants import Tenant

MAX_UNPACKED_BYTES = 1 << 30
MAX_UNPACKED_FILES = 100_000
ANY_SIZE = 1 << 62

Place = str | os.PathLike[str] | IO[bytes] | Scope


def import_files(
    scope: Scope,
    source: Place,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    name_encoding: str | None = None,
    max_unpacked_bytes: int = MAX_UNPACKED_BYTES,
    max_unpacked_files: int = MAX_UNPACKED_FILES,
) -> Transfer:
    """Add the files of a folder, a zip or another scope, as far as `scope`'s policy allows.

    `progress` gets (done, total) in files. The options after it apply to a zip.
    """
    from scopefs.transfer.folders import FolderOrigin, whole_folder
    from scopefs.transfer.unzipping import opened_zip

    if isinstance(source, Scope):
        return load(scope, ScopeOrigin(source), overwrite, progress)
    if isinstance(source, str | os.PathLike):
        source = _path_of(source)
        if source.is_dir():
            origin = FolderOrigin(source, whole_folder(source, ANY_SIZE), scope)
            return load(scope, origin, overwrite, progress)
        if not source.is_file():
            raise NotFound("There is no such folder or zip file.", detail=str(source))
    with opened_zip(source, name_encoding, max_unpacked_bytes, max_unpacked_files) as archive:
        return load(scope, archive, overwrite, progress)


def export_files(
    scope: Scope, target: Place, *, overwrite: bool = False, progress: Progress | None = None
) -> Transfer:
    """Write the visible files to a folder, to a zip (a `.zip` path or a stream) or to a scope."""
    from scopefs.transfer.folders import whole_folder
    from scopefs.transfer.zipping import write_zip, write_zip_file

    origin = ScopeOrigin(scope)
    if isinstance(target, Scope):
        return load(target, origin, overwrite, progress)
    if not isinstance(target, str | os.PathLike):
        return write_zip(origin, target, progress)
    path = _path_of(target)
    if path.suffix.lower() == ".zip" and not path.is_dir():
        return write_zip_file(origin, path, overwrite, progress)
    path.mkdir(parents=True, exist_ok=True)
    return load(whole_folder(path, ANY_SIZE), origin, overwrite, progress)


def copy_tenant(
    source: Store,
    target: Store,
    tenant: Tenant,
    *,
    to_tenant: Tenant | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Transfer:
    """Copy all of a tenant's files to another store, or to another tenant. History stays behind."""
    copy = target.scope(tenant if to_tenant is None else to_tenant, max_file_bytes=ANY_SIZE)
    return load(copy, ScopeOrigin(source.scope(tenant)), overwrite, progress)


def _path_of(place: str | os.PathLike[str]) -> Path:
    if not os.fspath(place) or "://" in os.fspath(place):
        raise ValueError("Give a path on this machine. For a URL, give open_folder(url).")
    return Path(place).expanduser()
