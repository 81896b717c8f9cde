"""The cached text of one view, cut into pieces and indexed, so that a grep reads little of it.

An index never changes. Files that change after it was built are left to the plain search.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import compress, groupby
from typing import NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import PIECE_LENGTH, Piece, cut
from scopefs.vfs.grep.trigrams import ROWS, Trigrams
from scopefs.vfs.texts import weight_of
from scopefs.vfs.views import View

LONGEST_PIECE = 8 << 10
"""A file with longer lines is left out, so that counting pieces bounds the work."""
PIECES_AT_ONCE = 128
PIECE_BYTES = ROWS // 8


class Remainder(NamedTuple):
    """What an index does not cover of one view."""

    view: View
    outdated: frozenset[str]
    """Paths about which the index may be wrong or silent."""
    paths: list[str]
    """Those of them that the view has, sorted."""


class Index:
    def __init__(self, view: View, texts: Mapping[str, str]) -> None:
        """`texts` is by path, in order, and at the view's versions."""
        self._paths: list[str] = []
        self._pieces: list[Piece] = []
        left_out = set(view.files)
        for path, text in texts.items():
            pieces = list(cut(text, PIECE_LENGTH))
            if all(len(piece.text) <= LONGEST_PIECE for piece in pieces):
                self._paths += [path] * len(pieces)
                self._pieces += pieces
                left_out.remove(path)
        self._texts = [piece.text for piece in self._pieces]
        self._trigrams = Trigrams(self._texts)
        self._remainder = Remainder(view, frozenset(left_out), sorted(left_out))
        self.weight = sum(map(weight_of, self._texts)) + len(self._texts) * PIECE_BYTES

    def remainder(self, view: View) -> Remainder:
        known = self._remainder
        if known.view is not view:
            outdated = known.outdated | view.changes_since(known.view)
            paths = sorted(filter(view.files.__contains__, outdated))
            known = self._remainder = Remainder(view, outdated, paths)
        return known

    def pieces_of(self, path: str) -> Sequence[Piece]:
        return self._pieces[bisect_left(self._paths, path) : bisect_right(self._paths, path)]

    def search(
        self, matcher: Matcher, low: str, high: str, among: Container[str] | None
    ) -> Iterator[tuple[str, list[Piece]]]:
        """Each file from `low` up to `high` that may match, with those of its pieces that may."""
        start, end = bisect_left(self._paths, low), bisect_left(self._paths, high)
        numbers = self._trigrams.candidates(matcher.needs, start, end)
        if among is not None:
            numbers = [number for number in numbers if self._paths[number] in among]
        for path, passed in groupby(self._sifted(numbers, matcher), self._paths.__getitem__):
            yield path, list(map(self._pieces.__getitem__, passed))

    def _sifted(self, numbers: Sequence[int], matcher: Matcher) -> Iterator[int]:
        for start in range(0, len(numbers), PIECES_AT_ONCE):
            check_call()
            batch = numbers[start : start + PIECES_AT_ONCE]
            passes = list(map(matcher.may_match, map(self._texts.__getitem__, batch)))
            passes[0] |= start > 0  # Whatever it holds, so that the caller gets a chance to pause.
            yield from compress(batch, passes)
