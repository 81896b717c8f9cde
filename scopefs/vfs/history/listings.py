"""What a checkpoint stores: each file's version and size, and where need be, a hash of its bytes.

On a disk, a `touch`, a `chmod` or a restored backup gives a file a new version. Only the hash then
tells it from one that another program has rewritten. Each version is hashed once.
"""

import json
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from scopefs.vfs.batches import batches
from scopefs.vfs.call import check_call
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.history.entries import digest_of
from scopefs.vfs.history.journal import LISTING, Item
from scopefs.vfs.history.past import Past
from scopefs.vfs.history.recording import BATCH_BYTES, BATCH_FILES
from scopefs.vfs.volume import FileInfo

HASHED_BYTES = 256 << 20
"""The most that one checkpoint reads, smallest files first. The next one goes on from there."""
OPENING_BYTES = 8 << 10
"""What opening a file costs, as bytes read."""


class Listed(NamedTuple):
    version: str
    size: int
    digest: str


class Listing(NamedTuple):
    files: dict[str, Listed]
    outlooks: list[str]
    """What decided which files were listed, for each mount of the drive."""

    @classmethod
    def of(cls, drive: Drive, files: Mapping[str, FileInfo], outlooks: list[str]) -> "Listing":
        digests = {} if drive.state.backend.versions_last else _digests_of(drive, files)
        listed = {
            key: Listed(file.version, file.size, digests.get((key, file.version), ""))
            for key, file in sorted(files.items())
        }
        return cls(listed, outlooks)

    def encoded(self) -> bytes:
        return zlib.compress(json.dumps(self).encode(), level=1)


def load_listing(past: Past, number: int) -> Listing:
    if number < past.head.oldest_number:
        raise NotFound("That checkpoint is older than the history reaches, so it is of no use now.")
    for item in past.stored:
        if item.number == number and item.kind == LISTING:
            return _read(past, item)
    raise NotFound("There is no such checkpoint.")


def _read(past: Past, item: Item) -> Listing:
    files, outlooks = json.loads(zlib.decompress(past.journal.books.read(item.path).data))
    return Listing({key: Listed(*fields) for key, fields in files.items()}, outlooks)


def _digests_of(drive: Drive, files: Mapping[str, FileInfo]) -> dict[tuple[str, str], str]:
    """By key and version. A file that cannot be read just now is left out."""
    digests = {(key, old.version): old.digest for key, old in _latest(Past(drive)).items()}
    unknown = (
        file
        for key, file in files.items()
        if file.size <= BATCH_BYTES and not digests.get((key, file.version))
    )
    spent = 0
    smallest_first = sorted(unknown, key=lambda file: file.size)
    for batch in batches(smallest_first, lambda file: file.size, BATCH_FILES, BATCH_BYTES):
        check_call()
        spent += sum(file.size + OPENING_BYTES for file in batch)
        if spent > HASHED_BYTES:
            break
        for blob in drive.volume.read_many(batch):
            if not isinstance(blob, Error):
                digests[blob.info.path, blob.info.version] = digest_of(blob.data)
    return digests


def _latest(past: Past) -> dict[str, Listed]:
    latest = max((item for item in past.stored if item.kind == LISTING), default=None)
    try:
        return _read(past, latest).files if latest else {}
    except NotFound:  # It expired just now.
        return {}
