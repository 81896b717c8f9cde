"""Changes to whole lines: a V4A diff, which finds its place by context, or an insertion.

In V4A each hunk opens with `@@`, which may name a line above it, such as a function's. Its lines
start with a space, `-` or `+`. Hunks come in the file's order, and have no line numbers.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.editing.diffs import Region
from scopefs.vfs.editing.edits import Revision
from scopefs.vfs.editing.locating import Lines, lines_of
from scopefs.vfs.editing.splicing import Draft, with_lf
from scopefs.vfs.errors import Error, InvalidArguments, NoMatch

SHOWN_CHARACTERS = 80

_END_OF_FILE = "*** End of File"
_END_OF_PATCH = "*** End Patch"
_LINE_NUMBERS = re.compile(r" ?-\d+(,\d+)? \+\d+(,\d+)? @@")
"""The header of a unified diff. Models miscount, so its numbers are not used."""


@dataclass(slots=True)
class Hunk:
    headers: list[str] = field(default_factory=list)
    """The lines that it lies below, from the outermost in."""
    rows: list[str] = field(default_factory=list)
    """Each with its mark. A blank line of context may have lost its own."""
    at_end: bool = False


class _Change(NamedTuple):
    """`lines` take the place of those from `start` up to `stop`, counted from 0."""

    start: int
    stop: int
    lines: list[str]


def new_file_text(diff: str) -> str:
    """The text of a diff that creates a file, with every line ended."""
    rows = _rows(diff)
    for number, row in enumerate(rows, 1):
        if not row.startswith("+"):
            raise _bad_row(number, row, "Start every line of a new file with +, blank ones too.")
    return "".join(f"{row[1:]}\n" for row in rows)


def parse_hunks(diff: str) -> list[Hunk]:
    hunks = [Hunk()]
    for number, row in enumerate(_rows(diff), 1):
        hunk = hunks[-1]
        if row.startswith("@@"):
            if hunk.rows:
                hunks.append(Hunk())
            header = row[2:].strip().removesuffix("@@").rstrip()
            if header.strip("@") and not _LINE_NUMBERS.match(row, 2):
                hunks[-1].headers.append(header)
        elif row == _END_OF_FILE:
            hunk.at_end = True
        elif row[:1] not in " +-":
            advice = "Start each line with @@, a space, - or +, and give one file's hunks only."
            raise _bad_row(number, row, advice)
        elif hunk.at_end and row:
            raise _bad_row(number, row, f"Nothing can follow {_END_OF_FILE}.")
        elif not hunk.at_end:
            hunk.rows.append(row)
    for hunk in hunks:
        if not hunk.at_end:
            _drop_blank_end(hunk.rows)  # These may only set it apart from the next.
    return [hunk for hunk in hunks if hunk.rows]


def changes_lines(hunks: list[Hunk]) -> bool:
    return any(row.startswith(("+", "-")) for hunk in hunks for row in hunk.rows)


def patched(draft: Draft, hunks: list[Hunk]) -> Revision:
    lines, changes, done = Lines(draft.shown), list[_Change](), 0
    for number, hunk in enumerate(hunks, 1):
        check_call()
        old = [row[1:] for row in hunk.rows if not row.startswith("+")]
        try:
            start = _start_of(hunk, old, lines, done)
        except Error as error:
            which = f"Hunk {number} of {len(hunks)} failed, so nothing was changed."
            raise type(error)(f"{which} {error.message}") from None
        changes += _changes(hunk, start)
        done = min(start + len(old), len(lines))
    return _revision(draft, lines, changes)


def inserted(draft: Draft, after_line: int, text: str) -> Revision:
    """`text` as whole lines. After line 0 is at the top."""
    lines = Lines(draft.shown)
    if not 0 <= after_line <= len(lines):
        raise InvalidArguments(
            f"There is no line {after_line} to insert after. Give one from 0 to {len(lines)}."
        )
    added = lines_of(with_lf(text)) or [""]
    return _revision(draft, lines, [_Change(after_line, after_line, added)])


def _rows(diff: str) -> list[str]:
    rows = with_lf(diff).split("\n")
    _drop_blank_end(rows)
    return rows[:-1] if rows[-1:] == [_END_OF_PATCH] else rows


def _drop_blank_end(rows: list[str]) -> None:
    while rows and not rows[-1]:
        rows.pop()


def _bad_row(number: int, row: str, advice: str) -> InvalidArguments:
    shown = row[:SHOWN_CHARACTERS]
    return InvalidArguments(f"Line {number} of the diff is not valid: {shown!r}. {advice}")


def _start_of(hunk: Hunk, old: list[str], lines: Lines, done: int) -> int:
    try:
        return lines.locate(old, hunk.headers, done, at_end=hunk.at_end)
    except NoMatch:
        # OpenAI's own patcher sees a blank line after the last line ending, so it can be context.
        if hunk.rows[-1] in ("", " "):
            with suppress(NoMatch):
                return lines.locate(old[:-1], hunk.headers, done, at_end=True)
        raise


def _changes(hunk: Hunk, line: int) -> Iterator[_Change]:
    for is_change, neighbours in groupby(hunk.rows, lambda row: row.startswith(("+", "-"))):
        rows = list(neighbours)
        added = [row[1:] for row in rows if row.startswith("+")]
        start, line = line, line + len(rows) - len(added)
        if is_change:
            yield _Change(start, line, added)


def _joined(changes: list[_Change]) -> list[_Change]:
    """Changes that touch become one, so that only the last can reach the end of the file."""
    joined: list[_Change] = []
    for change in changes:
        if joined and joined[-1].stop == change.start:
            joined[-1].lines.extend(change.lines)
            joined[-1] = joined[-1]._replace(stop=change.stop)
        else:
            joined.append(change)
    return joined


def _stretch(shown: str, lines: Lines, change: _Change) -> tuple[int, int, str]:
    """The characters to replace, and with what. A file with no final line ending gains none."""
    begin, end = lines.offsets[change.start], lines.offsets[change.stop]
    if end <= len(shown):
        return begin, end, "".join(f"{line}\n" for line in change.lines)
    if begin == 0:
        return 0, len(shown), "\n".join(change.lines)
    return begin - 1, len(shown), "".join(f"\n{line}" for line in change.lines)


def _revision(draft: Draft, lines: Lines, changes: list[_Change]) -> Revision:
    stretches = [_stretch(draft.shown, lines, change) for change in _joined(changes)]
    regions, growth = [], 0
    for begin, end, new in stretches:
        regions.append(Region(begin, end, begin + growth, begin + growth + len(new)))
        growth += regions[-1].growth
    changed = draft.spliced(stretches)
    return Revision(changed.data, len(stretches), draft.shown, changed.shown, regions)
