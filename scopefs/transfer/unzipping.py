"""A zip as an origin of files. Nothing in it is trusted: not its names, nor its sizes."""

import shutil
import stat
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from scopefs.transfer.origins import Offer, Origin
from scopefs.transfer.zipping import TYPE_COMMENT
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.errors import Error, InvalidArguments, NotAllowed, TooLarge
from scopefs.vfs.text import decode
from scopefs.vfs.writing.contents import Contents

ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800
UNICODE_PATH_FIELD = 0x7075
FORMAT_ENCODING = "cp437"
WESTERN_ENCODING = "cp850"
DOS_GUESSES = {"IBM866", "Shift_JIS", "GBK", "gb18030", "Big5", "EUC-KR"}
FINDER_NAMES = {"__MACOSX", ".DS_Store"}
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Python unpacks the others without a bound on how much comes out at once."""

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, struct.error)


@contextmanager
def opened_zip(
    source: Path | IO[bytes], name_encoding: str | None, most_bytes: int, most_files: int
) -> Iterator[Origin]:
    with ExitStack() as stack:
        if not isinstance(source, Path) and not (hasattr(source, "seekable") and source.seekable()):
            # A zip's table of contents is at its end.
            stream, source = source, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, source)
        try:
            archive = stack.enter_context(zipfile.ZipFile(source))
        except _DAMAGE as error:
            raise InvalidArguments("That is not a whole zip file.", detail=str(error)) from error
        yield _ZipOrigin(archive, name_encoding, most_bytes, most_files)


class _ZipOrigin(Origin):
    def __init__(
        self, archive: zipfile.ZipFile, name_encoding: str | None, most_bytes: int, most_files: int
    ) -> None:
        self._archive = archive
        self._most = most_bytes, most_files
        members = archive.infolist()
        encoding = name_encoding or _encoding_of_names(members)
        named = [(_name_of(member, encoding).replace("\\", "/"), member) for member in members]
        files = [(name, member) for name, member in named if not _is_folder(name, member)]
        self.offers = [Offer(name, one.file_size, _refusal(name, one)) for name, one in files]
        self._members = {name: one for name, one in files if not _refusal(name, one)}

    def require_acceptable(self, offers: Sequence[Offer]) -> None:
        amounts = sum(offer.size for offer in offers), len(offers)
        for amount, most, unit in zip(amounts, self._most, ("bytes", "files"), strict=True):
            if amount > most:
                raise TooLarge(
                    f"The zip unpacks to {amount:,} {unit}, and the limit is {most:,}. "
                    "Nothing was imported.",
                    detail=f"max_unpacked_{unit} sets the limit",
                )

    def read(self, offers: Sequence[Offer]) -> Iterator[Contents | Error]:
        for offer in offers:
            member = self._members[offer.name]
            try:
                with self._archive.open(member) as stream:
                    # Asking for more than it claims to hold is what gets the checksum checked.
                    data = stream.read(member.file_size + 1)
            except _DAMAGE:
                yield InvalidArguments("It is damaged in the zip.")
            else:
                yield Contents(data, _content_type_of(member))


def _is_folder(name: str, member: zipfile.ZipInfo) -> bool:
    return name.endswith("/") or stat.S_ISDIR(member.external_attr >> 16)


def _refusal(name: str, member: zipfile.ZipInfo) -> Error | None:
    if FINDER_NAMES.intersection(name.split("/")):
        return NotAllowed("It holds only what macOS notes about other files.")
    if stat.S_ISLNK(member.external_attr >> 16):
        return NotAllowed("It is a link.")
    if member.flag_bits & ENCRYPTED_FLAG:
        return NotAllowed("It is encrypted. Make the zip without a password.")
    if member.compress_type not in METHODS:
        return NotAllowed("It is packed in an unusual way. Make the zip with Deflate.")
    return None


def _content_type_of(member: zipfile.ZipInfo) -> str | None:
    if not member.comment.startswith(TYPE_COMMENT):
        return None
    try:
        return content_type_for("", member.comment.removeprefix(TYPE_COMMENT).decode("latin-1"))
    except InvalidArguments:
        return None


def _name_of(member: zipfile.ZipInfo, encoding: str) -> str:
    stated = _stated_name(member)
    return stated if stated is not None else _raw_name(member).decode(encoding, "replace")


def _raw_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode(FORMAT_ENCODING)


def _stated_name(member: zipfile.ZipInfo) -> str | None:
    """The name, if the zip gives it in Unicode: by a flag, or in a field beside the old name."""
    if member.flag_bits & UTF8_FLAG:
        return member.orig_filename
    extra = member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        checksum = struct.pack("<L", zlib.crc32(_raw_name(member)))
        if kind == UNICODE_PATH_FIELD and field[1:5] == checksum and field[5:]:
            return field[5:].decode(errors="replace")
    return None


def _encoding_of_names(members: list[zipfile.ZipInfo]) -> str:
    """macOS writes UTF-8 without saying so, and Windows its DOS code page.

    The detector knows the Cyrillic and East Asian ones, but no Western one. It takes those for
    their Windows cousins, or for symbols.
    """
    names = b"\n".join(_raw_name(member) for member in members if _stated_name(member) is None)
    text = decode(b"\n" + names.replace(b"\0", b""))  # So that no name passes for a BOM.
    foreign = [letter.isalpha() for letter in text.raw if not letter.isascii()]
    is_credible = text.encoding.guess in DOS_GUESSES and 2 * sum(foreign) > len(foreign)
    return text.encoding.codec if is_credible or not text.encoding.guess else WESTERN_ENCODING
