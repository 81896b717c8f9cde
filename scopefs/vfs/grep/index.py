"""The cached text of one view, cut into pieces and indexed, so that a grep reads little of it.

An index never changes. Files that change after it was built are left to the plain search.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, groupby
from operator import attrgetter
from typing import NamedTuple

from scopefs.vfs.call import check_call
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.grep.allowance import Place
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import PIECE_LENGTH, Piece, cut
from scopefs.vfs.grep.trigrams import ROWS, Trigrams
from scopefs.vfs.texts import weight_of
from scopefs.vfs.views import View

LONGEST_PIECE = 8 << 10
"""A file with longer lines is left out, so that counting pieces bounds the work."""
PIECES_AT_ONCE = 128
PIECE_BYTES = ROWS // 8

_LINE = attrgetter("line")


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

    def search(
        self, matcher: Matcher, wanted: PathFilter, low: Place, high: str, context: int
    ) -> Iterator[tuple[str, list[Piece]]]:
        """Each file from `low` up to `high` that may match, with the pieces that are needed."""
        path, line = low
        start, end = self._piece_at(path, line - context), bisect_left(self._paths, high)
        numbers = self._trigrams.candidates(matcher.needs, start, end)
        path_of = self._paths.__getitem__
        if not wanted.everything:
            selected = set(wanted.select(list(dict.fromkeys(map(path_of, numbers)))))
            numbers = [number for number in numbers if path_of(number) in selected]
        piece_of = self._pieces.__getitem__
        sifted = chain.from_iterable(self._sifted(numbers, matcher))
        for path, passed in groupby(sifted, path_of):
            needed: Iterator[int] = passed
            if context:
                needed = self._with_neighbours(path, needed, context)
            yield path, list(map(piece_of, needed))

    def _piece_at(self, path: str, line: int) -> int:
        """The number of the piece that holds this line, or else of the next."""
        start, end = bisect_left(self._paths, path), bisect_right(self._paths, path)
        return max(start, bisect_right(self._pieces, line, start, end, key=_LINE) - 1)

    def _with_neighbours(self, path: str, numbers: Iterable[int], context: int) -> Iterator[int]:
        start, end = bisect_left(self._paths, path), bisect_right(self._paths, path)
        for number in numbers:
            line, text, _ = self._pieces[number]
            first, last = line - context, line + text.count("\n") + context
            start = max(start, bisect_right(self._pieces, first, start, end, key=_LINE) - 1)
            stop = bisect_right(self._pieces, last, start, end, key=_LINE)
            yield from range(start, stop)
            start = stop

    def _sifted(self, numbers: Sequence[int], matcher: Matcher) -> Iterator[Iterable[int]]:
        """Those that may match, in lazy runs: a full page stops the work at once."""
        for start in range(0, len(numbers), PIECES_AT_ONCE):
            check_call()
            batch = numbers[start : start + PIECES_AT_ONCE]
            if start:  # Whatever it holds, so that the caller gets a chance to pause.
                yield batch[:1]
                batch = batch[1:]
            yield compress(batch, map(matcher.may_match, map(self._texts.__getitem__, batch)))
