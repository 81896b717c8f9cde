"""Reads one page of a file, as `read_file` shows it."""

from dataclasses import dataclass

from scopefs.vfs.call import retrying
from scopefs.vfs.chunks import CHUNK_BYTES, Chunks
from scopefs.vfs.content_types import described
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.pages import PAGE_LINES, cut_page
from scopefs.vfs.policy import MIB
from scopefs.vfs.sightings import END, Position
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import FileInfo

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


def read_page(tree: Tree, path: PathLike, start: Position, limit: int) -> Page:
    if min(*start, limit) < 1:
        raise InvalidArguments("offset, limit and column count from 1.")
    tidy = tree.tidy(path)
    return retrying(lambda: _read_page(tree, tidy, start, min(limit, PAGE_LINES)))


def _read_page(tree: Tree, path: str, start: Position, limit: int) -> Page:
    found, file = tree.find_file(path, length=CHUNK_BYTES)
    chunks = Chunks(found, file)
    if file.size <= COUNTED_BYTES:
        chunks.scan_past(END)
    lines = cut_page(chunks.onwards_from(start), start, limit)
    end = chunks.end
    return Page(
        file=described(file, found.path),
        key=found.key,
        content=lines.content,
        start=start,
        following=lines.following if lines.following != end else None,
        total_lines=end and end[0] - (end[1] == 1),
        guessed_encoding=chunks.guess,
        data=found.data if len(found.data) == file.size else None,
    )
