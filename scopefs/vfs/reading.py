"""Reads a file as `read_file` shows it: one page of its text, or an image."""

from dataclasses import dataclass

from scopefs.vfs import formats
from scopefs.vfs.call import Raced, retrying
from scopefs.vfs.chunks import CHUNK_BYTES, Chunks, advanced
from scopefs.vfs.content_types import described
from scopefs.vfs.errors import Error, InvalidArguments, NotText, TooLarge
from scopefs.vfs.formats import images
from scopefs.vfs.mounts import Found
from scopefs.vfs.pages import PAGE_LINES, Lines, cut_page
from scopefs.vfs.policy import MIB
from scopefs.vfs.sightings import END, START, Position
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import Blob, FileInfo

COUNTED_BYTES = 64 * MIB
"""A larger file is not read to its end just to count its lines."""


@dataclass(frozen=True, slots=True)
class Page:
    file: FileInfo
    key: str
    """Where the bytes are stored, after following links."""
    content: str
    """Each line as its number, a tab and its text."""
    start: Position
    following: Position | None
    """The offset and column of the next page, or None at the end of the file."""
    total_lines: int | None
    guessed_encoding: str | None
    data: bytes | None
    """The file's bytes, if it is small enough to have been fetched whole."""
    misnamed: bool
    """It is named as a document or notebook, but is shown as the plain text that it holds."""


@dataclass(frozen=True, slots=True)
class Picture:
    file: FileInfo
    key: str
    data: bytes
    media_type: str


def read_file(tree: Tree, path: PathLike, start: Position, limit: int) -> Page | Picture:
    if min(*start, limit) < 1:
        raise InvalidArguments("offset, limit and column count from 1.")
    tidy = tree.tidy(path)
    return retrying(lambda: _read(tree, tidy, start, min(limit, PAGE_LINES)))


def read_page(tree: Tree, path: PathLike, start: Position, limit: int) -> Page:
    page = read_file(tree, path, start, limit)
    if isinstance(page, Picture):
        raise NotText("This is an image, not text.")
    return page


def read_picture(tree: Tree, path: PathLike) -> Picture:
    tidy = tree.tidy(path)
    picture = retrying(lambda: _picture(*tree.find_file(tidy, length=CHUNK_BYTES)))
    if picture is None:
        raise InvalidArguments(f"{tidy} is not a PNG, JPEG, GIF or WebP image. Read it instead.")
    return picture


def _read(tree: Tree, path: str, start: Position, limit: int) -> Page | Picture:
    # A document's text may be cached, and then none of its bytes are needed.
    named_so = formats.is_converted(path)
    found, file = tree.find_file(path, length=0 if named_so else CHUNK_BYTES)
    if converted := formats.is_converted(found.key):
        found, text = _converted(found, file)
        if not isinstance(text, formats.Unconverted):
            lines = cut_page(iter([(START, text)]), start, limit)
            return _page(found, file, start, lines, advanced(START, text))
    if named_so or converted:
        found = _with_bytes(found, file, min(file.size, CHUNK_BYTES))
    if picture := _picture(found, file):
        return picture
    chunks = Chunks(found, file)
    if file.size <= COUNTED_BYTES:
        chunks.scan_past(END)
    lines = cut_page(chunks.onwards_from(start), start, limit)
    return _page(found, file, start, lines, chunks.end, chunks.guess, misnamed=converted)


def _converted(found: Found, file: FileInfo) -> tuple[Found, str]:
    limits, texts = found.mount.limits, found.mount.drive.catalog.texts
    if refusal := formats.size_refusal(found.key, file.size, limits):
        raise TooLarge(refusal)
    [text] = texts.cached([file], limits)
    if text is None:
        found = _with_bytes(found, file, file.size)
        text = texts.take_in(Blob(file, found.data), limits, patient=True)
    if isinstance(text, Error):
        raise type(text)(text.message)  # Raising the cached one would grow its traceback.
    return found, text


def _picture(found: Found, file: FileInfo) -> Picture | None:
    media_type = images.media_type_of(found.data)
    if media_type is None:
        return None
    images.require_showable(file.size, found.mount.limits)
    data = _with_bytes(found, file, file.size).data
    images.require_complete(data, media_type)
    return Picture(described(file, found.path), found.key, data, media_type)


def _with_bytes(found: Found, file: FileInfo, length: int) -> Found:
    """The same version of the file, with its first `length` bytes."""
    if len(found.data) >= length:
        return found._replace(data=found.data[:length])
    again = found.mount.open(found.path, 0, length)
    if (again.key, again.expect) != (found.key, file.version):
        raise Raced
    return again


def _page(
    found: Found,
    file: FileInfo,
    start: Position,
    lines: Lines,
    end: Position | None,
    guessed_encoding: str | None = None,
    *,
    misnamed: bool = False,
) -> Page:
    return Page(
        file=described(file, found.path),
        key=found.key,
        content=lines.content,
        start=start,
        following=lines.following if lines.following != end else None,
        total_lines=end and end[0] - (end[1] == 1),
        guessed_encoding=guessed_encoding,
        data=found.data if len(found.data) == file.size else None,
        misnamed=misnamed,
    )
