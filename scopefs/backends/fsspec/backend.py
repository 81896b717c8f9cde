"""Turns an fsspec URL, which may be a chain such as `zip://docs::gs://bucket/a.zip`, into files."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from fsspec import available_protocols, get_filesystem_class

from scopefs.backends.directory import DirectoryBackend
from scopefs.backends.fsspec.archive import Archive, ArchiveFolder
from scopefs.backends.fsspec.driver import Driver, DriverFolder
from scopefs.backends.fsspec.members import READERS
from scopefs.backends.fsspec.source import Source, translated_errors
from scopefs.backends.layout import books_of
from scopefs.vfs.errors import NotFound
from scopefs.vfs.volume import Backend, Volume

CACHES = {"simplecache", "filecache", "blockcache", "cached"}
"""Links of a chain that are left out, because they serve stale bytes. The store has its own."""


class FsspecBackend(Backend):
    """Serves `open_folder`, so it has no tenants."""

    writable = False

    def __init__(self, folder: Source) -> None:
        self._folder = folder

    def files(self, tenant: str) -> Volume:
        return self._folder

    def books(self, tenant: str) -> Volume:
        """Where a store keeps its mark, so that a copy of a store's root is refused too."""
        return self._folder.below(books_of(tenant))

    def tenants(self) -> Iterable[str]:
        return ()


class _ReadOnlyDirectory(DirectoryBackend):
    """For a URL that leads to this disk. fsspec would follow a link that is swapped in."""

    writable = False


def fsspec_backend(url: str, *, storage_options: Mapping[str, Any] | None = None) -> Backend:
    links = [link for link in url.split("::") if _protocol_of(link) not in CACHES]
    options = {k: v for k, v in (storage_options or {}).items() if k not in CACHES}
    if not links:
        raise ValueError("The URL names a cache, but nothing behind it")
    if _protocol_of(links[0]) in READERS:
        return FsspecBackend(_existing(ArchiveFolder(*_archive_at(links, options))))
    driver = _driver_at(links, options)
    folder = _existing(DriverFolder(driver, driver.root))
    if root := driver.disk_path():
        return _ReadOnlyDirectory(root)
    return FsspecBackend(folder)


def _existing(folder: Source) -> Source:
    if not folder.is_folder():
        raise NotFound("There is no such folder.")
    return folder


def _protocol_of(link: str) -> str:
    protocol, separator, _ = link.partition("://")
    return protocol if separator or link in available_protocols() else "file"


def _file_at(links: list[str], options: dict[str, Any]) -> tuple[Source, str]:
    """A source, and the file's path in it."""
    if _protocol_of(links[0]) in READERS:
        archive, path = _archive_at(links, options)
        return ArchiveFolder(archive, ""), path
    driver = _driver_at(links, options)
    return DriverFolder(driver, "", trusted=True), driver.root


def _archive_at(links: list[str], options: dict[str, Any]) -> tuple[Archive, str]:
    """An archive, and the path in it that the first link names."""
    first, *rest = links
    protocol = _protocol_of(first)
    options = {**options, **options.get(protocol, {})}
    options.pop(protocol, None)
    if not rest:
        if "fo" not in options:
            raise ValueError(f"Name the archive too: {protocol}://folder::path/to/archive")
        rest = os.fspath(options.pop("fo")).split("::")
        options = {"protocol": options.get("target_protocol"), **options.get("target_options", {})}
    archive = Archive(*_file_at(rest, options), READERS[protocol])
    return archive, first.partition("://")[2].strip("/")


def _driver_at(links: list[str], options: dict[str, Any]) -> Driver:
    for link in links:
        get_filesystem_class(_protocol_of(link))  # Its error says what to install.
    with translated_errors():
        return Driver("::".join(links), options)
