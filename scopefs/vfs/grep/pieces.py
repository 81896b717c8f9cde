"""Text in short runs of whole lines.

The engine gives no positions, so a match is found by asking about each piece, and then about each
line of the few that pass. Short pieces also bound the time between two looks at the deadline.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.grep.matcher import Matcher, Span
from scopefs.vfs.sightings import Position

PIECE_LENGTH = 1 << 10
NARROWING = 16
STRIDE_LENGTH = 256 << 10
"""How much text the engine gets between two looks at the deadline, unless one line is longer."""
LONGEST_HELD_LINE = 2 << 20
OVERLAP_LENGTH = 64 << 10
"""In a line that is too long to hold, a longer match than this cannot be ruled out."""


class LineTooLong(Exception):
    """All the pieces have been given, but one line may hold a match that could not be seen."""


class Piece(NamedTuple):
    line: int
    """The number of its first line."""
    text: str
    """Without the last line's ending."""
    verdict: bool | None = None
    """False if no line matches. True for an excerpt of one very long line that does."""


def cut(text: str, length: int) -> Iterator[Piece]:
    """Pieces that end with the line that takes them past `length`."""
    line = 1
    for start, end in _spans(text, 0, _end_of(text), length):
        yield Piece(line, text[start:end])
        line += text.count("\n", start, end) + 1


def cut_where_needed(text: str, matcher: Matcher, line: int = 1) -> Iterator[Piece]:
    """All of the text, in short pieces only where there may be a match."""
    done, last = 0, _end_of(text)
    # A needle leads straight to its lines, so they need less narrowing down.
    shortest = PIECE_LENGTH * NARROWING if matcher.needle else PIECE_LENGTH
    for start, end in _likely(text, 0, last, matcher, shortest):
        if done < start:
            yield Piece(line, text[done : start - 1], False)
            line += text.count("\n", done, start)
        yield Piece(line, text[start:end])
        if end < last:
            line += text.count("\n", start, end) + 1
        done = end + 1
    if done <= last:
        yield Piece(line, text[done:last], False)


def _likely(text: str, first: int, last: int, matcher: Matcher, shortest: int) -> Iterator[Span]:
    length = min(max(shortest, (last - first) // NARROWING), STRIDE_LENGTH)
    for start, end in _spans(text, first, last, length):
        if length > shortest:
            check_call()
        if end - start == last - first:
            yield start, end
        elif not matcher.may_match(text[start:end]):
            continue
        elif length > shortest:
            yield from _likely(text, start, end, matcher, shortest)
        else:
            yield start, end


def _spans(text: str, start: int, last: int, length: int) -> Iterator[Span]:
    while (end := text.find("\n", start + length, last)) >= 0:
        yield start, end
        start = end + 1
    if start <= last:
        yield start, last


def _end_of(text: str) -> int:
    """Where the last line ends, and -1 if there is none."""
    return len(text) - (not text or text[-1] == "\n")


def cut_chunks(chunks: Iterable[tuple[Position, str]], matcher: Matcher) -> Iterator[Piece]:
    """The pieces of a file that arrives in chunks, which break off anywhere."""
    unfinished: _UnfinishedLine | None = None
    in_doubt = False
    for (line, _), text in chunks:
        unfinished = unfinished or _UnfinishedLine(line, matcher)
        head, ending, rest = text.partition("\n")
        unfinished.add(head)
        if ending:
            yield unfinished.finish()
            in_doubt |= unfinished.in_doubt
            whole = rest.rfind("\n") + 1
            yield from cut_where_needed(rest[:whole], matcher, line + 1)
            unfinished = _UnfinishedLine(line + text.count("\n"), matcher)
            unfinished.add(rest[whole:])
    if unfinished and unfinished.text:
        yield unfinished.finish()
        in_doubt |= unfinished.in_doubt
    if in_doubt:
        raise LineTooLong


class _UnfinishedLine:
    """Holds a line while it is short enough, and after that searches it in overlapping parts."""

    def __init__(self, number: int, matcher: Matcher) -> None:
        self.text = ""
        self._number = number
        self._matcher = matcher
        self._excerpt: Piece | None = None
        self.in_doubt = False

    def add(self, text: str) -> None:
        self.text += text
        if len(self.text) > LONGEST_HELD_LINE:
            self._search(ends_line=False)
            self.text = self.text[-OVERLAP_LENGTH:]

    def finish(self) -> Piece:
        if self._excerpt:
            self._search(ends_line=True)
        return self._excerpt or Piece(self._number, self.text)

    def _search(self, *, ends_line: bool) -> None:
        if self._excerpt and self._excerpt.verdict:
            return
        span = self._matcher.find(self.text, starts_line=not self._excerpt, ends_line=ends_line)
        self.in_doubt = not span and (self.in_doubt or self._matcher.may_stretch(self.text))
        if span or not self._excerpt:
            start, end = span or (0, 0)
            excerpt = self.text[max(0, start - PIECE_LENGTH) : end + PIECE_LENGTH]
            self._excerpt = Piece(self._number, excerpt, span is not None)
