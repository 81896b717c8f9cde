"""Exact, literal replacements in a file's text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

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


class Revisable(Protocol):
    @property
    def data(self) -> bytes: ...
    @property
    def shown(self) -> str: ...


D = TypeVar("D", bound=Revisable)


def revise(draft: Draft, edits: Sequence[Edit], require_size: RequireSize) -> Revision:
    return revise_by(_apply, draft, edits, require_size)


def revise_by(
    apply: Callable[[D, Edit, RequireSize], tuple[D, int, list[Region]]],
    draft: D,
    edits: Sequence[Edit],
    require_size: RequireSize,
) -> Revision:
    """Apply each edit to the result of the one before."""
    if not 0 < len(edits) <= MAX_EDITS:
        raise InvalidArguments(f"Give between 1 and {MAX_EDITS:,} edits.")
    old_text, replacements = draft.shown, 0
    regions: list[Region] = []
    for number, edit in enumerate(edits, 1):
        check_call()
        try:
            draft, count, changed = apply(draft, edit, require_size)
        except Error as error:
            if len(edits) == 1:
                raise
            which = f"Edit {number} of {len(edits)} failed, so none was applied."
            raise type(error)(f"{which} {error.message}") from None
        replacements += count
        regions = composed(regions, changed)
    return Revision(draft.data, replacements, old_text, draft.shown, regions)


def strings_of(edit: Edit) -> tuple[str, str]:
    old, new = with_lf(edit.old_string), with_lf(edit.new_string)
    if not old:
        raise InvalidArguments("old_string is empty. Give the text to replace.")
    if old == new:
        raise InvalidArguments("old_string and new_string are the same, so nothing would change.")
    return old, new


def _apply(draft: Draft, edit: Edit, require_size: RequireSize) -> tuple[Draft, int, list[Region]]:
    text, (old, new) = draft.shown, strings_of(edit)
    first = text.find(old)
    if first == -1:
        raise NoMatch(explain_miss(text, old))
    if not edit.replace_all and text.find(old, first + 1) != -1:
        raise ambiguous(text, _starts(text, old, 1))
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


def ambiguous(text: str, matches: Iterable[int]) -> AmbiguousMatch:
    starts = list(islice(matches, LISTED_MATCHES + 1))
    lines = dict.fromkeys(str(text.count("\n", 0, start) + 1) for start in starts[:LISTED_MATCHES])
    count = len(starts) if len(starts) <= LISTED_MATCHES else f"over {LISTED_MATCHES}"
    return AmbiguousMatch(
        f"old_string matches in {count} places, at line{'s' * (len(lines) > 1)} "
        f"{', '.join(lines)}. Include more of the text around it, or set replace_all."
    )
