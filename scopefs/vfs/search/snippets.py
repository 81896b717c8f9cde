"""Turns the matches in a passage into what a hit shows: a line, a snippet and its matched words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scopefs.vfs.search.query import Query
from scopefs.vfs.search.words import end_of_word, is_unspaced

SNIPPET_CHARACTERS = 200
LEAD_CHARACTERS = 50
STRETCH_CHARACTERS = 120
"""A long line is judged in stretches of this length, each of which fits in a snippet."""

_RULE = r"[-=~^*+]{3,}"
"""It underlines a heading, or rules a table."""
_RULED_LINE = re.compile(rf"\n{_RULE}$", re.MULTILINE)
_PARAGRAPH_END = re.compile(rf"\n(?:\n|###|{_RULE})")
# Also a line that stands alone and is no statement, such as a question or a label.
_HEADINGS = re.compile(rf"(?:.+\n{_RULE}\n+|#+ .*\n+|.*[^.。\n]\n\n+)*")


class Excerpt(NamedTuple):
    line: int
    snippet: str
    words: tuple[str, ...]


def excerpt_of(text: str, matches: Sequence[tuple[int, int, float]], query: Query) -> Excerpt:
    """Show the line that matches best. Each match is an offset, a clue's number and a weight."""
    matches = sorted(matches)
    start, end = _extent(text, _best_offset(text, matches))
    words = {
        _matched(text, offset, query.clues[clue].words): None
        for offset, clue, _ in matches
        if start <= offset < end
    }
    return _excerpt(text, start, end, tuple(words))


def excerpt_at(text: str, offset: int) -> Excerpt:
    """Show the text from `offset` on, where no word of the query leads the way."""
    ahead = text[offset : offset + SNIPPET_CHARACTERS]
    return _excerpt(text, *_extent(text, offset + len(ahead) - len(ahead.lstrip())), ())


def _excerpt(text: str, start: int, end: int, words: tuple[str, ...]) -> Excerpt:
    snippet = " ".join(_RULED_LINE.sub("", text[start:end]).split())
    before = "…" if start and text[start - 1] != "\n" else ""
    after = "…" if end < len(text) and text[end] != "\n" else ""
    shown = tuple([word for word in words if word in snippet])
    return Excerpt(text.count("\n", 0, start) + 1, f"{before}{snippet}{after}", shown)


def _best_offset(text: str, matches: Sequence[tuple[int, int, float]]) -> int:
    """The first match of the stretch whose distinct clues weigh most."""
    best, most, first, end, total = 0, 0.0, 0, -1, 0.0
    seen: set[int] = set()
    for offset, clue, weight in matches:
        if offset >= end:
            first, total, seen = offset, 0.0, set()
            if (end := text.find("\n", offset, offset + STRETCH_CHARACTERS)) < 0:
                end = offset + STRETCH_CHARACTERS
        if clue not in seen:
            seen.add(clue)
            total += weight
            if total > most:
                best, most = first, total
    return best


def _extent(text: str, offset: int) -> tuple[int, int]:
    """From the line's start, or a little before `offset`, to the paragraph's end at most.

    A heading answers nothing by itself, so the paragraph below it comes along.
    """
    earliest = max(0, offset - (SNIPPET_CHARACTERS - STRETCH_CHARACTERS))
    start = text.rfind("\n", earliest, offset) + 1
    if earliest and not start:
        start = text.find(" ", offset - LEAD_CHARACTERS, offset) + 1 or offset - LEAD_CHARACTERS
    end, matches_end = start + SNIPPET_CHARACTERS, offset + STRETCH_CHARACTERS
    if headings := _HEADINGS.match(text, start, end):
        offset = max(offset, headings.end())
        end += sum(map(len, _RULED_LINE.findall(headings[0])))  # These are not shown.
    if paragraph_end := _PARAGRAPH_END.search(text, offset, end + 2):
        return start, paragraph_end.start()
    if end >= len(text):
        return start, len(text)
    if (line_end := text.rfind("\n", offset, end + 1)) >= 0:
        return start, line_end
    space = text.rfind(" ", matches_end, end + 1)
    return start, end if space < 0 else space


def _matched(text: str, offset: int, words: tuple[str, ...]) -> str:
    end = end_of_word(text, offset)
    for word in words[1:]:
        if not is_unspaced(word):
            break
        end = end_of_word(text, end)
    return text[offset:end]
