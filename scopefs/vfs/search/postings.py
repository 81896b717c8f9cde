"""An unchanging inverted index of numbered files. A change makes a new one that shares the rest.

All files lie on one line of *places*, a place to a character, and each starts on a passage
boundary. So a word's place gives its passage by a shift, and its offset by a subtraction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scopefs.vfs.call import check_call
from scopefs.vfs.search.segments import Field, Numbers, Occurrences, Segment, merged, segments_of
from scopefs.vfs.search.titles import title_of

PASSAGE_BITS = 10
MAX_PLACES = 1 << 31
"""Places have 32 bits, so this leaves room for the batch that passes it."""
NEIGHBOURHOOD = 256
"""Words of a phrase start fewer characters apart than this, and those of two files never do."""
MERGE_RATIO = 4
LARGEST_MERGE = 8 << 20
"""In occurrences. It bounds the time and the spare memory that one merge takes."""
SEGMENT_BYTES = 600


class Postings(NamedTuple):
    segments: tuple[Segment, ...] = ()
    first_passages: Numbers = np.zeros(1, np.int64)
    """Of each file, and then of the next one to come."""
    file_of_passage: Numbers = np.zeros(0, np.int32)
    lengths: Numbers = np.zeros((0, len(Field)), np.int64)
    """In words, by file and field."""

    @property
    def size(self) -> int:
        tables = self.first_passages.nbytes + self.file_of_passage.nbytes + self.lengths.nbytes
        return tables + sum(SEGMENT_BYTES + segment.size for segment in self.segments)

    @property
    def is_full(self) -> bool:
        return len(self.file_of_passage) << PASSAGE_BITS > MAX_PLACES

    def adding(self, files: Sequence[tuple[str, str]], only: Numbers | None = None) -> "Postings":
        """With these paths and texts as the next files. `only` keeps just those terms of them."""
        texts = [field for path, text in files for field in (text, title_of(text), path)]
        spans = [
            ((max(len(path), len(text)) + NEIGHBOURHOOD) >> PASSAGE_BITS) + 1
            for path, text in files
        ]
        first_passages = np.append(self.first_passages, self.first_passages[-1] + np.cumsum(spans))
        numbers = np.arange(len(self.lengths), len(self.lengths) + len(files), dtype=np.int32)
        places = (first_passages[numbers] << PASSAGE_BITS).repeat(len(Field))
        added, lengths = segments_of(texts, places, np.arange(len(texts)) % len(Field))
        if only is not None:
            added = [segment.only(only) for segment in added]
        return Postings(
            _tiered(self.segments, added),
            first_passages,
            np.append(self.file_of_passage, numbers.repeat(spans)),
            np.concatenate([self.lengths, lengths.reshape(-1, len(Field))]),
        )

    def keeping(self, kept: Numbers) -> "Postings":
        """Only the files that the mask marks, numbered anew."""
        spans = np.diff(self.first_passages)[kept]
        kept_passages = kept[self.file_of_passage]
        shifts = ((~kept_passages).cumsum() << PASSAGE_BITS).astype(np.uint32)
        segments = []
        for segment in self.segments:
            left = segment.keeping(kept_passages[segment.places >> PASSAGE_BITS])
            segments.append(left._replace(places=left.places - shifts[left.places >> PASSAGE_BITS]))
        return Postings(
            _tiered((), segments),
            np.append(0, spans.cumsum()),
            np.arange(len(spans), dtype=np.int32).repeat(spans),
            self.lengths[kept],
        )

    def places_of(self, terms: Numbers, sequences: Sequence[Sequence[int]]) -> list[Numbers]:
        """Where each sequence of the terms starts."""
        runs: dict[int, list[Occurrences]] = {}
        for segment in self.segments:
            for term, occurrences in segment.find(terms).items():
                runs.setdefault(term, []).append(occurrences)
        found = {term: _joined(pieces) for term, pieces in runs.items()}
        return [_starts([found.get(term, _NOWHERE) for term in terms]) for terms in sequences]


_NOWHERE = Occurrences(np.zeros(0, np.uint32), np.zeros(0, np.uint8))


def _tiered(settled: Sequence[Segment], added: Sequence[Segment]) -> tuple[Segment, ...]:
    """Merge so that each segment is much smaller than the one before. Then there are few, and an
    edit seldom touches a large one."""
    segments = [*settled, *(segment for segment in added if len(segment.places))]
    tiers: list[list[Segment]] = []
    size = 0
    for segment in reversed(segments):
        more = len(segment.places)
        if tiers and more < size * MERGE_RATIO and size + more <= LARGEST_MERGE:
            tiers[0].insert(0, segment)
            size += more
        else:
            tiers.insert(0, [segment])
            size = more
    return tuple(tier[0] if len(tier) == 1 else merged(tier) for tier in tiers)


def _joined(pieces: list[Occurrences]) -> Occurrences:
    if len(pieces) == 1:
        return pieces[0]
    return Occurrences(*map(np.concatenate, zip(*pieces, strict=True)))


def _starts(words: list[Occurrences]) -> Numbers:
    """The places at which the words follow one another."""
    if len(words) == 1:
        return words[0].places
    if not all(len(word.places) for word in words):
        return _NOWHERE.places
    # Work outwards from the rarest word, so that a common one is only ever probed.
    rarest = min(range(len(words)), key=lambda number: len(words[number].places))
    starts = words[rarest].places
    last = words[rarest]
    for word in words[rarest + 1 :]:
        last, kept = _beside(last, word, 1)
        starts = starts[kept]
    if not rarest:
        return starts
    first = words[rarest]
    first = Occurrences(starts, first.ordinals[first.places.searchsorted(starts)])
    for word in reversed(words[:rarest]):
        first, _ = _beside(first, word, -1)
    return first.places


def _beside(known: Occurrences, word: Occurrences, step: int) -> tuple[Occurrences, Numbers]:
    """The occurrences of `word` just after or before known ones, and which of those have one."""
    check_call()
    if step > 0:
        nearest = word.places.searchsorted(known.places, "right")
    else:
        nearest = word.places.searchsorted(known.places) - 1
    places = word.places.take(nearest, mode="clip")
    ordinals = word.ordinals.take(nearest, mode="clip")
    # Unsigned, so a word on the wrong side seems very far away.
    distances = places - known.places if step > 0 else known.places - places
    kept = (distances < NEIGHBOURHOOD) & (ordinals - known.ordinals == step % 256)
    return Occurrences(places[kept], ordinals[kept]), kept
