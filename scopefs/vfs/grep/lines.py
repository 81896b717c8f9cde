"""From the pieces of one file to its matching lines."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress, count

from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import Piece

Line = tuple[int, str, bool]
"""Its number, its text, and whether it is only context."""


def lines_of(pieces: Iterable[Piece], matcher: Matcher, context: int = 0) -> Iterator[Line]:
    """Pieces that hold neither a match nor its context may be left out."""
    return _with_context(pieces, matcher, context) if context else _matching(pieces, matcher)


def count_of(pieces: Iterable[Piece], matcher: Matcher) -> int:
    """How many lines match. With no numbers to give, no Python runs for each line."""
    total = 0
    for _, text, verdict in pieces:
        if verdict is None:
            likely = filter(matcher.may_match, text.split("\n"))
            total += len(list(likely)) if matcher.is_exact else sum(map(matcher.confirms, likely))
        else:
            total += verdict
    return total


def _matching(pieces: Iterable[Piece], matcher: Matcher) -> Iterator[Line]:
    needle, may_match, is_exact = matcher.needle, matcher.may_match, matcher.is_exact
    varies = matcher.clues and not needle
    for number, text, verdict in pieces:
        if verdict is not None:
            if verdict:
                yield number, text, False
            continue
        haystack = text
        if varies:
            needle, haystack = matcher.needle_for(text)
        if needle:
            counted = end = 0
            while (found := haystack.find(needle, end)) >= 0:
                start = text.rfind("\n", 0, found) + 1
                if (end := text.find("\n", found)) < 0:
                    end = len(text)
                if may_match(line := text[start:end]) and (is_exact or matcher.confirms(line)):
                    number += text.count("\n", counted, start)
                    counted = start
                    yield number, line, False
        else:
            lines = text.split("\n")
            for index in compress(count(), map(may_match, lines)):
                if is_exact or matcher.confirms(lines[index]):
                    yield number + index, lines[index], False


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
        start, end = max(first, piece.line), max(0, last + 1 - piece.line)
        lines = piece.text.split("\n", end)[start - piece.line : end]
        for number, text in enumerate(lines, start):
            yield number, text, True
