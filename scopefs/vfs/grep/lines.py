"""From the pieces of one file to its matching lines."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import Piece


class Match(NamedTuple):
    path: str
    line: int
    text: str
    is_context: bool = False
    """The line does not match, but is near one that does."""


def matching_lines(pieces: Iterable[Piece], matcher: Matcher) -> Iterator[tuple[int, str]]:
    """Each one's number and text. Pieces that hold no match may be left out."""
    for first, text, verdict in pieces:
        if verdict:
            yield first, text
        elif verdict is None and matcher.may_match(text):
            yield from matcher.matching(text.split("\n"), first)


def matches_in(
    path: str, pieces: Iterable[Piece], matcher: Matcher, context: int
) -> Iterator[Match]:
    """With context, no piece may be left out."""
    if context:
        return _with_context(path, pieces, matcher, context)
    return (Match(path, number, text) for number, text in matching_lines(pieces, matcher))


def _with_context(
    path: str, pieces: Iterable[Piece], matcher: Matcher, context: int
) -> Iterator[Match]:
    earlier: deque[Piece] = deque(maxlen=context)
    given = owed = 0  # The last line that was given, and the last that a match has called for.
    for piece in pieces:
        for number, text in matching_lines([piece], matcher):
            nearby = [*earlier, piece] if number - context < piece.line else [piece]
            yield from _context(path, [piece], given + 1, min(owed, number - 1))
            yield from _context(
                path, nearby, max(given, owed, number - context - 1) + 1, number - 1
            )
            yield Match(path, number, text)
            given, owed = number, number + context
        for match in _context(path, [piece], given + 1, owed):
            yield match
            given = match.line
        earlier.append(piece)


def _context(path: str, pieces: Iterable[Piece], first: int, last: int) -> Iterator[Match]:
    """Those of the lines from `first` to `last` that the pieces hold."""
    for piece in pieces if first <= last else ():
        start = max(first, piece.line)
        count = max(0, last + 1 - piece.line)
        lines = piece.text.split("\n", count)[start - piece.line : count]
        for number, text in enumerate(lines, start):
            yield Match(path, number, text, is_context=True)
