"""A volume's decoded text, kept by version so that it is never stale."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from scopefs.vfs.batches import batches
from scopefs.vfs.cache import Account
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import Error, NotFound, NotText, ToolFailed
from scopefs.vfs.formats import UnreadableForNow, is_converted, readable_text
from scopefs.vfs.policy import Limits
from scopefs.vfs.volume import Blob, FileInfo, Linked, Volume

BATCH_BYTES = 4 << 20
BATCH_FILES = 256
ENTRY_BYTES = 250
LARGEST_RENEWED = 1 << 20

Loaded = str | Error
"""A file's text, or why there is none: `NotText`, `NotFound` if it has gone, or a failure."""


@dataclass(slots=True)
class _Entry:
    version: str
    encoding: str | None
    text: Loaded
    weight: int


class Texts:
    def __init__(self, volume: Volume, account: Account) -> None:
        self._volume = volume
        self._account = account
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()

    def cached(self, files: Iterable[FileInfo], limits: Limits) -> list[Loaded | None]:
        entry_at, encoding = self._entries.get, limits.legacy_encoding
        return [
            entry.text
            if (entry := entry_at(file.path))
            and entry.version == file.version
            and entry.encoding == encoding
            else None
            for file in files
        ]

    def load(self, files: Sequence[FileInfo], limits: Limits) -> Iterator[Loaded]:
        """Each file's text in order, at that version or a newer one, fetched a batch at a time."""
        return (text for _, text in self.load_versions(files, limits))

    def load_versions(
        self, files: Sequence[FileInfo], limits: Limits
    ) -> Iterator[tuple[str, Loaded]]:
        """The same, each with the version that it belongs to, which an index must record."""
        for batch in batches(files, lambda file: file.size, BATCH_FILES, BATCH_BYTES):
            known = self.cached(batch, limits)
            missing = [file for file, text in zip(batch, known, strict=True) if text is None]
            fetched = self._volume.read_many(missing) if missing else iter(())
            for file, text in zip(batch, known, strict=True):
                check_call()
                if text is not None:
                    yield file.version, text
                    continue
                blob = next(fetched)
                version = file.version if isinstance(blob, Error) else blob.info.version
                yield version, self.take_in(blob, limits)

    def take_in(self, blob: Blob | Error, limits: Limits, *, patient: bool = False) -> Loaded:
        """The text of a file that has been fetched, which is kept from now on."""
        if isinstance(blob, Error):
            return NotFound() if isinstance(blob, Linked) else blob
        text: Loaded
        try:
            text = readable_text(blob.info.path, blob.data, limits, patient=patient)
        except UnreadableForNow as error:
            return ToolFailed(error.message)  # Not `NotText`, which an index would remember.
        except NotText as error:
            # A new one, because the traceback would keep the file's bytes alive.
            text = type(error)(error.message)
        entry = _Entry(blob.info.version, limits.legacy_encoding, text, weight_of(text))
        with self._lock:
            self._drop(blob.info.path)
            if self._account.reserve(entry.weight):
                self._entries[blob.info.path] = entry
        return text

    def renew(self, written: Blob, limits: Limits) -> None:
        """Follow a change to a file whose text is kept, which saves the next grep a fetch."""
        path, size = written.info.path, written.info.size
        if path in self._entries and size <= LARGEST_RENEWED and not is_converted(path):
            self.take_in(written, limits)

    def forget(self, path: str, *, unless_version: str | None) -> None:
        entry = self._entries.get(path)
        if entry and entry.version != unless_version:
            with self._lock:
                self._drop(path)

    def make_room(self, size: int) -> bool:
        """Give up the latest text for something that is worth more, and say if that was enough."""
        with self._lock:
            while self._entries and self._account.room < size:
                self._account.charge(-self._entries.popitem()[1].weight)
        return self._account.room >= size

    def _drop(self, path: str) -> None:
        if entry := self._entries.pop(path, None):
            self._account.charge(-entry.weight)


def weight_of(text: Loaded) -> int:
    if isinstance(text, Error):
        return ENTRY_BYTES
    # The regular expression engine makes Python keep a UTF-8 copy of text that is not ASCII.
    return ENTRY_BYTES + sys.getsizeof(text) + (0 if text.isascii() else len(text.encode()))
