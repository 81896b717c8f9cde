"""Writes a scope's files as a zip, in bounded memory, to a stream that need not seek."""

import os
import stat
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

from scopefs.transfer.origins import PIECE_BYTES, Offer, ScopeOrigin
from scopefs.transfer.report import Progress, Transfer
from scopefs.vfs.batches import batches
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.errors import AlreadyExists, Error
from scopefs.vfs.volume import FileInfo
from scopefs.vfs.writing.contents import Contents
from scopefs.vfs.writing.landing import BATCH_BYTES, BATCH_FILES

TYPE_COMMENT = b"Content-Type: "
"""Starts the comment of a file whose content type is not that of its extension."""
FILE_MODE = stat.S_IFREG | 0o644
EARLIEST_TIME = (1980, 1, 1, 0, 0, 0)
LATEST_TIME = (2107, 12, 31, 23, 59, 58)


def write_zip_file(
    origin: ScopeOrigin, path: Path, overwrite: bool, progress: Progress | None
) -> Transfer:
    """The file appears whole or not at all."""
    if os.path.lexists(path) and not overwrite:
        raise AlreadyExists("That zip exists already. Set overwrite.", detail=str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".scopefs-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as stream:
            report = write_zip(origin, stream, progress)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return report


def write_zip(origin: ScopeOrigin, stream: IO[bytes], progress: Progress | None) -> Transfer:
    report = Transfer()
    archive = zipfile.ZipFile(stream, "w")
    try:
        for batch in batches(origin.offers, lambda offer: offer.size, BATCH_FILES, BATCH_BYTES):
            for offer, pieces in zip(batch, _pieces_of_each(origin, batch), strict=True):
                if isinstance(pieces, Error):
                    report.skip(offer.name, pieces)
                else:
                    report.count(_add(archive, offer.name, origin.files[offer.name], pieces))
            if progress:
                progress(report.files + len(report.skipped), len(origin.offers))
    except BaseException:
        archive.fp = None  # Without its table of contents, nobody takes a part for the whole.
        raise
    archive.close()
    return report


def _pieces_of_each(
    origin: ScopeOrigin, offers: Sequence[Offer]
) -> Iterator[Iterable[Contents] | Error]:
    small = origin.read([offer for offer in offers if offer.size <= PIECE_BYTES])
    for offer in offers:
        if offer.size > PIECE_BYTES:
            yield origin.pieces_of(offer.name)
        else:
            contents = next(small)
            yield contents if isinstance(contents, Error) else [contents]


def _add(archive: zipfile.ZipFile, path: str, file: FileInfo, pieces: Iterable[Contents]) -> int:
    rest = iter(pieces)
    first = next(rest)
    modified = time.localtime(file.modified)[:6]
    member = zipfile.ZipInfo(path, min(max(modified, EARLIEST_TIME), LATEST_TIME))
    member.compress_type = zipfile.ZIP_DEFLATED
    member.external_attr = FILE_MODE << 16
    member.file_size = file.size  # Tells the library whether it needs the 64-bit format.
    if first.content_type and first.content_type != content_type_for(path):
        member.comment = TYPE_COMMENT + first.content_type.encode()
    with archive.open(member, "w") as stream:
        return sum(stream.write(piece.data) for piece in chain([first], rest))
