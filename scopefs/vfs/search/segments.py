"""A segment: where each term occurs in some texts, as four flat arrays that never change."""

import enum
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from scopefs.vfs.search.terms import parts_of, terms_of
from scopefs.vfs.search.words import pieces_of, words_of

Numbers = NDArray[Any]
Terms = TypeVar("Terms", int, Numbers)


class Field(enum.IntEnum):
    TEXT = 0
    TITLE = 1
    PATH = 2


def in_field(terms: Terms, fields: Terms) -> Terms:
    """Each field has terms of its own. Any change to a hash gives another as good."""
    return terms ^ fields


class Occurrences(NamedTuple):
    places: Numbers
    """Where the word starts, in rising order."""
    ordinals: Numbers
    """The word's number, modulo 256: enough to tell whether a nearby word is the next one."""


class Segment(NamedTuple):
    terms: Numbers
    """Sorted. The occurrences of `terms[n]` lie between `bounds[n]` and `bounds[n + 1]`."""
    bounds: Numbers
    places: Numbers
    ordinals: Numbers

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self)

    def find(self, terms: Numbers) -> dict[int, Occurrences]:
        starts = self.bounds[self.terms.searchsorted(terms)].tolist()
        ends = self.bounds[self.terms.searchsorted(terms, "right")].tolist()
        return {
            term: Occurrences(self.places[start:end], self.ordinals[start:end])
            for term, start, end in zip(terms.tolist(), starts, ends, strict=True)
            if start < end
        }

    def keeping(self, kept: Numbers) -> "Segment":
        """Only the occurrences that the mask marks."""
        counts = np.add.reduceat(kept, self.bounds[:-1], dtype=np.int64)
        left = counts > 0
        return Segment(
            self.terms[left], _bounds(counts[left]), self.places[kept], self.ordinals[kept]
        )

    def only(self, terms: Numbers) -> "Segment":
        return self.keeping(np.isin(self.terms, terms).repeat(np.diff(self.bounds)))


def merged(segments: Sequence[Segment]) -> Segment:
    """One segment from several, of which each has later places than the one before."""
    terms = np.concatenate([segment.terms for segment in segments])
    counts = np.concatenate([np.diff(segment.bounds) for segment in segments])
    order = terms.argsort(kind="stable")
    targets = np.empty(len(terms), np.int64)
    bounds = _bounds(counts[order])
    targets[order] = bounds[:-1]
    places, ordinals = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.uint8)
    first = 0
    for segment in segments:
        own = slice(first, first := first + len(segment.terms))
        where = _ranges(targets[own], counts[own])
        places[where], ordinals[where] = segment.places, segment.ordinals
    terms = terms[order]
    firsts = _run_starts(terms)
    return Segment(terms[firsts], np.append(bounds[firsts], bounds[-1]), places, ordinals)


def segments_of(
    texts: Sequence[str], places: Numbers, fields: Numbers
) -> tuple[list[Segment], Numbers]:
    """Index texts, each of which starts at a place and is of a field, and count their words."""
    text_starts = _bounds(np.array([len(text) + 1 for text in texts])).astype(np.int64)
    shifts = places - text_starts[:-1]
    segments, lengths = [], np.zeros(len(texts), np.int64)
    for start, piece in pieces_of(" ".join(texts)):
        words, offsets = words_of(piece)
        if not words:
            continue
        offsets += start
        counts = np.diff(offsets.searchsorted(text_starts))
        ordinals = (np.arange(len(words)) + lengths.sum()).astype(np.uint8)
        occurrences = Occurrences((offsets + shifts.repeat(counts)).astype(np.uint32), ordinals)
        segments.append(_inverted(words, fields.repeat(counts), occurrences))
        lengths += counts
    return segments, lengths


def _inverted(words: list[str], fields: Numbers, occurrences: Occurrences) -> Segment:
    # Only distinct words are stemmed and split, and all else is done on their numbers.
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(numbering.__getitem__, words), np.int64, len(words))
    forms = [(word, *parts_of(word)) for word in numbering]
    stems = np.array(terms_of(chain.from_iterable(forms)), np.int64)
    stems, stem_of_form = np.unique(stems, return_inverse=True)
    form_counts = np.fromiter(map(len, forms), np.int64, len(forms))
    repeats = form_counts[numbers]
    form = _ranges(_bounds(form_counts)[numbers], repeats)
    word = np.arange(len(words)).repeat(repeats)
    # One plain sort orders by term and then by place.
    keys = (stem_of_form[form] * len(Field) + fields[word]) << 32 | word
    keys.sort()
    word, keys = keys & 0xFFFFFFFF, keys >> 32
    firsts = _run_starts(keys)
    stem, field = np.divmod(keys[firsts], len(Field))
    terms, counts = in_field(stems[stem], field), np.diff(firsts, append=len(keys))
    order = terms.argsort()
    word = word[_ranges(firsts[order], counts[order])]
    return Segment(
        terms[order], _bounds(counts[order]), occurrences.places[word], occurrences.ordinals[word]
    )


def _run_starts(values: Numbers) -> Numbers:
    """Where each run of equal values starts."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs.nonzero()[0]


def _bounds(counts: Numbers) -> Numbers:
    bounds = np.zeros(len(counts) + 1, np.int32)
    counts.cumsum(out=bounds[1:])
    return bounds


def _ranges(starts: Numbers, counts: Numbers) -> Numbers:
    """`range(start, start + count)` for each pair, one after the other."""
    bounds = _bounds(counts)
    ranges: Numbers = (starts - bounds[:-1]).repeat(counts) + np.arange(bounds[-1])
    return ranges
