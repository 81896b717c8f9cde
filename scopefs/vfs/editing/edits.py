"""Exact, literal replacements in a file's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from scopefs.vfs.call import check_call
from scopefs.vfs.editing.diffs import Region, composed
from scopefs.vfs.editing.near_miss import explain_miss
from scopefs.vfs.editing.splicing import Draft, RequireSize, with_lf
from scopefs.vfs.errors import AmbiguousMatch, Error, InvalidArguments, NoMatch

MAX_EDITS = 1000
LISTED_MATCHES = 20
TRACKED_MATCHES = 50


@dataclass(frozen=True, slots=True)
class Edit:
    old_string: str
    new_string: str
    replace_all: bool = False


@dataclass(frozen=True, slots=True)
class Revision:
    """A file's new bytes, and how the text that it shows has changed."""

    data: bytes
    replacements: int
    old_text: str
    new_text: str
    regions: list[Region]


def revise(draft: Draft, edits: Sequence[Edit], require_size: RequireSize) -> Revision:
    """Apply each edit to the result of the one before."""
    if not 0 < len(edits) <= MAX_EDITS:
        raise InvalidArguments(f"Give between 1 and {MAX_EDITS:,} edits.")
    old_text, replacements = draft.shown, 0
    regions: list[Region] = []
    for number, edit in enumerate(edits, 1):
        check_call()
        try:
            draft, count, changed = _apply(draft, edit, require_size)
        except Error as error:
            if len(edits) == 1:
                raise
            which = f"Edit {number} of {len(edits)} failed, so none was applied."
            raise type(error)(f"{which} {error.message}") from None
        replacements += count
        regions = composed(regions, changed)
    return Revision(draft.data, replacements, old_text, draft.shown, regions)


def _apply(draft: Draft, edit: Edit, require_size: RequireSize) -> tuple[Draft, int, list[Region]]:
    text, old, new = draft.shown, with_lf(edit.old_string), with_lf(edit.new_string)
    if not old:
        raise InvalidArguments("old_string is empty. Give the text to replace.")
    if old == new:
        raise InvalidArguments("old_string and new_string are the same, so nothing would change.")
    first = text.find(old)
    if first == -1:
        raise NoMatch(explain_miss(text, old))
    if not edit.replace_all and text.find(old, first + 1) != -1:
        raise _ambiguous(text, old)
    count = text.count(old, first) if edit.replace_all else 1
    if draft.is_plain:
        edited = draft.replaced_plainly(old, new, count, require_size)
    else:
        edited = draft.replaced(_starts(text, old, len(old)), old, new, require_size)
    tracked = list(islice(_starts(text, old, len(old), first), min(count, TRACKED_MATCHES)))
    return edited, count, _regions(text, tracked, count, len(old), len(new) - len(old))


def _starts(text: str, old: str, stride: int, start: int = 0) -> Iterator[int]:
    while (start := text.find(old, start)) != -1:
        yield start
        start += stride


def _regions(text: str, starts: list[int], count: int, length: int, growth: int) -> list[Region]:
    regions = [
        Region(start, start + length, start + done * growth, start + length + (done + 1) * growth)
        for done, start in enumerate(starts)
    ]
    if count > len(starts):
        rest = regions[-1]._replace(old_end=len(text), new_end=len(text) + count * growth)
        regions[-1] = rest
    return regions


def _ambiguous(text: str, old: str) -> AmbiguousMatch:
    starts = list(islice(_starts(text, old, 1), LISTED_MATCHES + 1))
    lines = dict.fromkeys(str(text.count("\n", 0, start) + 1) for start in starts[:LISTED_MATCHES])
    count = len(starts) if len(starts) <= LISTED_MATCHES else f"over {LISTED_MATCHES}"
    return AmbiguousMatch(
        f"old_string matches in {count} places, at line{'s' * (len(lines) > 1)} "
        f"{', '.join(lines)}. Include more of the text around it, or set replace_all."
    )
