"""One page of a folder's files, as `list_files` shows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from scopefs.vfs.cursors import make_cursor, parse_cursor
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.pages import PAGE_BYTES, json_size
from scopefs.vfs.paths import as_prefix
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import FileInfo

PAGE_ENTRIES = 1000
_FILE_FIELDS_BYTES = 75

Entry = tuple[str, FileInfo | None]
"""A file, or with no record, a folder whose path ends in a slash."""


@dataclass(frozen=True, slots=True)
class ListPage:
    entries: list[Entry]
    cursor: str | None


def list_page(tree: Tree, path: PathLike, max_depth: int | None, cursor: str | None) -> ListPage:
    if max_depth is not None and max_depth < 1:
        raise InvalidArguments("max_depth counts from 1. Leave it out to list every level.")
    folder = tree.find_folder(tree.tidy_folder(path))
    after, _ = parse_cursor(cursor)
    entries: list[Entry] = []
    room = PAGE_BYTES
    for name, file in islice(_entries(tree, folder, max_depth, after), PAGE_ENTRIES + 1):
        room -= json_size(name) + (_FILE_FIELDS_BYTES if file else 2)
        if room < 0 or len(entries) == PAGE_ENTRIES:
            return ListPage(entries, make_cursor(entries[-1][0]))
        entries.append((name, file))
    if not entries and folder and not cursor and not tree.is_mount_point(folder):
        raise tree.empty_folder(folder)
    return ListPage(entries, None)


def _entries(tree: Tree, folder: str, max_depth: int | None, after: str) -> Iterator[Entry]:
    depth = None if max_depth is None else as_prefix(folder).count("/") + max_depth
    folded = after if after.endswith("/") else None
    for path, file in tree.listing(folder, after):
        if folded and path.startswith(folded):
            continue
        if depth is None or path.count("/") < depth:
            yield path, file
        else:
            folded = "/".join(path.split("/")[:depth]) + "/"
            yield folded, None
