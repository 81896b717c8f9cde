"""Edits that match a notebook's cells as they were shown, and change only their source.

Outputs often repeat the code that printed them, so a match inside a source comes first. Failing
that, `old_string` may take in markers and outputs as context, if `new_string` keeps them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.editing.diffs import Region, shared_ends
from scopefs.vfs.editing.edits import LISTED_MATCHES, Edit, ambiguous, strings_of
from scopefs.vfs.editing.near_miss import explain_miss
from scopefs.vfs.editing.splicing import RequireSize
from scopefs.vfs.errors import InvalidArguments, NoMatch
from scopefs.vfs.formats.notebooks.cells import LEFT_OUT, Source, cells_of
from scopefs.vfs.formats.notebooks.splicing import (
    Change,
    escapes_letters,
    source_spans,
    spliced,
    value_at,
)
from scopefs.vfs.text import UTF8, Encoding


class Notebook(NamedTuple):
    data: bytes
    shown: str
    sources: list[Source]

    @classmethod
    def of(cls, data: bytes) -> "Notebook | None":
        cells = cells_of(data)
        return cells and cls(data, *cells)


class _Match(NamedTuple):
    start: int
    cell: int
    old: str
    """The part that lies in the cell's source, which it does from `offset` on."""
    offset: int
    new: str


def apply_to_cells(
    notebook: Notebook, edit: Edit, require_size: RequireSize
) -> tuple[Notebook, int, list[Region]]:
    old, new = strings_of(edit)
    matches = _matches(notebook, old, new, edit.replace_all)
    require_size(len(notebook.data) + len(matches) * (len(new) - len(old)))
    changes: dict[int, list[Change]] = defaultdict(list)
    for match in matches:
        changes[match.cell].append(_change(notebook.sources[match.cell], match))
    edited = Notebook.of(_rewritten(notebook, changes))
    assert edited is not None
    require_size(len(edited.data))
    return edited, len(matches), [_region(notebook, edited, cell) for cell in sorted(changes)]


def _matches(notebook: Notebook, old: str, new: str, replace_all: bool) -> list[_Match]:
    stride, most = (len(old), None) if replace_all else (1, LISTED_MATCHES + 1)
    matches = list(islice(_inside_sources(notebook, old, new, stride), most))
    matches = matches or list(islice(_with_context(notebook, old, new, stride), most))
    if len(matches) > 1 and not replace_all:
        raise ambiguous(notebook.shown, (match.start for match in matches))
    if matches:
        return matches
    if old in notebook.shown:
        raise NoMatch(
            "old_string is not inside one cell's source. Outputs and [markers] cannot be edited. "
            "Make one edit for each cell. To add or remove cells, write the whole notebook as JSON."
        )
    raise NoMatch(explain_miss(notebook.shown, old))


def _starts(text: str, old: str, stride: int, start: int, end: int) -> Iterator[int]:
    while (start := text.find(old, start, end)) != -1:
        check_call()
        yield start
        start += stride


def _inside_sources(notebook: Notebook, old: str, new: str, stride: int) -> Iterator[_Match]:
    for cell, (_, begin, end) in enumerate(notebook.sources):
        # A source's last line is shown with an ending, so it has to match like any other line.
        for start in _starts(notebook.shown, old, stride, begin, end + bool(old.strip("\n"))):
            if match := _in_cell(notebook, cell, start, old, new):
                yield match


def _with_context(notebook: Notebook, old: str, new: str, stride: int) -> Iterator[_Match]:
    sources = notebook.sources
    for start in _starts(notebook.shown, old, stride, 0, len(notebook.shown)):
        for cell in range(bisect_left(sources, start, key=lambda each: each.end), len(sources)):
            if sources[cell].start > start + len(old):
                break
            if match := _in_cell(notebook, cell, start, old, new):
                yield match
                break


def _in_cell(notebook: Notebook, cell: int, start: int, old: str, new: str) -> _Match | None:
    """The match, if all that it changes is in this cell's source."""
    _, begin, end = notebook.sources[cell]
    before, after = old[: max(0, begin - start)], old[end - start :]
    rest = new[len(before) :]
    if not new.startswith(before) or not (rest.endswith(after) or after == "\n"):
        return None
    inside = old[len(before) : end - start]
    if inside == rest.removesuffix(after):
        return None
    return _Match(start, cell, inside, max(0, start - begin), rest.removesuffix(after))


def _change(source: Source, match: _Match) -> Change:
    """What the old and new text share stays as it is stored."""
    head, tail = shared_ends(match.old, match.new)
    old, new = (text[head : len(text) - tail] for text in (match.old, match.new))
    embedded = f";base64,{LEFT_OUT}"
    is_retyped = LEFT_OUT in old and LEFT_OUT in new and embedded in match.new
    if is_retyped and embedded not in source.stored:
        raise InvalidArguments(
            f"The {LEFT_OUT} stands for an embedded file, which this edit would lose. "
            "Change the text before it and the text after it in separate edits."
        )
    return Change(match.offset + head, match.offset + head + len(old), new)


def _rewritten(notebook: Notebook, changes: dict[int, list[Change]]) -> bytes:
    raw = notebook.data.decode()
    spans, ascii_only = source_spans(raw), escapes_letters(raw)
    pieces: list[str] = []
    done = 0
    for cell in sorted(changes):
        (start, end), stored = spans[cell], notebook.sources[cell].stored
        value = spliced(value_at(raw, start, end), stored, changes[cell], ascii_only=ascii_only)
        pieces += raw[done:start], value
        done = end
    return Encoding(UTF8).encode("".join(pieces) + raw[done:])


def _region(before: Notebook, after: Notebook, cell: int) -> Region:
    old, new = before.sources[cell], after.sources[cell]
    head, tail = shared_ends(before.shown[old.start : old.end], after.shown[new.start : new.end])
    return Region(old.start + head, old.end - tail, new.start + head, new.end - tail)
