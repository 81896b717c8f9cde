"""From the pieces of one file to its matching lines."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator

from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import Piece

Line = tuple[int, str, bool]
"""Its number, its text, and whether it is only context."""


def lines_of(pieces: Iterable[Piece], matcher: Matcher, context: int = 0) -> Iterator[Line]:
    """Pieces that hold neither a match nor its context may be left out."""
    return _with_context(pieces, matcher, context) if context else _matching(pieces, matcher)


def _matching(pieces: Iterable[Piece], matcher: Matcher) -> Iterator[Line]:
    needle = matcher.needle
    for first, text, verdict in pieces:
        if verdict:
            yield first, text, False
        elif verdict is None and matcher.may_match(text):
            lines, index = text.split("\n"), -1
            likely = [line for line in lines if needle in line] if needle else lines
            for line in filter(matcher.may_match, likely):
                index = lines.index(line, index + 1)
                if matcher.is_exact or matcher.confirms(line):
                    yield first + index, line, False


def _with_context(pieces: Iterable[Piece], matcher: Matcher, context: int) -> Iterator[Line]:
    earlier: deque[Piece] = deque(maxlen=context)
    given = owed = 0  # The last line that was given, and the last that a match has called for.
    for piece in pieces:
        for number, text, _ in _matching([piece], matcher):
            yield from _context([piece], given + 1, min(owed, number - 1))
            yield from _context([*earlier, piece], max(owed + 1, number - context), number - 1)
            yield number, text, False
            given, owed = number, number + context
        for line in _context([piece], given + 1, owed):
            yield line
            given = line[0]
        earlier.append(piece)


def _context(pieces: list[Piece], first: int, last: int) -> Iterator[Line]:
    """Those of the lines from `first` to `last` that the pieces hold."""
    if first > last:
        return
    holder = bisect_right(pieces, first, key=lambda piece: piece.line) - 1
    for piece in pieces[max(0, holder) :]:
        start, count = max(first, piece.line), max(0, last + 1 - piece.line)
        lines = piece.text.split("\n", count)[start - piece.line : count]
        for number, text in enumerate(lines, start):
            yield number, text, True
