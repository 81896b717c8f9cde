"""Scores files by BM25, partly as wholes and partly by their best passage.

Every statistic is counted at query time over the selected files alone. So a file that the scope
excludes has no effect on any score, and the files of several mounts are judged on one scale. The
clues are handled together, so that the number of numpy calls does not grow with the query.
"""

from collections.abc import Sequence

import numpy as np

from scopefs.vfs.search.postings import PASSAGE_BITS, Postings
from scopefs.vfs.search.query import Query
from scopefs.vfs.search.segments import Field, Numbers

SATURATION = 1.8
"""BM25's k1."""
LENGTH_PENALTY = 0.8
"""BM25's b."""
PASSAGE_SHARE = 0.4
PHRASE_FIRST = 1e6
"""Added when choosing what to show, so that a quoted phrase outweighs all else."""


class Evidence:
    """How often each clue occurs in each passage and each selected file of one index."""

    def __init__(self, query: Query, postings: Postings, selected: Numbers) -> None:
        self._query, self._postings = query, postings
        self.selected = selected
        found = postings.places_of(query.terms, query.sequences)
        self._places = np.concatenate(found)
        self._clue_ends = np.cumsum([len(places) for places in found])
        self._passages = self._places >> PASSAGE_BITS

        bounds = _runs(self._passages, self._clue_ends)
        self._passage = self._passages.take(bounds[:-1]).astype(np.intp)
        self._in_passage = bounds[1:] - bounds[:-1]
        ends = bounds.searchsorted(self._clue_ends)
        self._passages_per_clue = _steps(ends)

        files = postings.file_of_passage.take(self._passage)
        file_bounds = _runs(files, ends)
        files = files.take(file_bounds[:-1])
        clues = np.arange(len(found)).repeat(_steps(file_bounds.searchsorted(ends)))
        shown = selected.take(files)
        self._file, self._clue = files[shown], clues[shown]
        bounds = bounds.take(file_bounds)
        self._in_file = (bounds[1:] - bounds[:-1])[shown]

    def files_per_clue(self) -> Numbers:
        return np.bincount(self._clue, minlength=len(self._query.clues))

    def words_per_field(self) -> Numbers:
        return self.selected @ self._postings.lengths

    def scores(self, weights: Numbers, average_lengths: Numbers) -> Numbers:
        """Each file's score, which is 0 unless it is a hit."""
        postings, count = self._postings, len(self.selected)
        fields = np.array([clue.field for clue in self._query.clues])
        field = fields.take(self._clue)
        lengths = postings.lengths[self._file, field] / average_lengths.take(field)
        norms = 1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths
        gains = weights.take(self._clue) * _saturated(self._in_file, norms)
        scores = np.bincount(self._file, gains, count)

        self._weights = np.where(fields == Field.TEXT, weights, 0.0)
        gains = self._weights.repeat(self._passages_per_clue) * _saturated(self._in_passage, 1.0)
        self._passage_scores = np.bincount(self._passage, gains, len(postings.file_of_passage))
        best = np.zeros(count)
        np.maximum.at(
            best,
            postings.file_of_passage.take(self._passage),
            self._passage_scores.take(self._passage),
        )
        return ((1 - PASSAGE_SHARE) * scores + PASSAGE_SHARE * best) * self.eligible()

    @property
    def full_score(self) -> float:
        """About what a file that holds each of the query's words once scores, after `scores`."""
        return float(self._weights @ [clue.weight == 1 for clue in self._query.clues])

    def eligible(self) -> Numbers:
        """The selected files that hold every quoted phrase."""
        required = self._query.required
        if not required:
            return self.selected
        files = self._file[np.isin(self._clue, required)]
        holds_all: Numbers = np.bincount(files, minlength=len(self.selected)) == len(required)
        return holds_all

    def best_passages(self, files: Sequence[int]) -> list[list[tuple[int, int, float]]]:
        """For each file, the offset, clue and weight of every match in its best passage."""
        scores, weights = self._passage_scores, self._weights.tolist()
        for clue in self._query.required:
            start = self._clue_ends[clue - 1] if clue else 0
            scores[self._passages[start : self._clue_ends[clue]]] += PHRASE_FIRST
            weights[clue] += PHRASE_FIRST
        numbers = np.array(files, np.intp)
        firsts = self._postings.first_passages
        spans = zip(firsts[numbers].tolist(), firsts[numbers + 1].tolist(), strict=True)
        origins = {
            first + int(scores[first:end].argmax()): first << PASSAGE_BITS for first, end in spans
        }
        matches: dict[int, list[tuple[int, int, float]]] = {passage: [] for passage in origins}
        chosen = np.zeros(len(scores), bool)
        chosen[list(origins)] = True
        within = chosen.take(self._passages).nonzero()[0]
        clues = self._clue_ends.searchsorted(within, "right")
        for place, clue in zip(self._places[within].tolist(), clues.tolist(), strict=True):
            if weights[clue]:
                passage = place >> PASSAGE_BITS
                matches[passage].append((place - origins[passage], clue, weights[clue]))
        return list(matches.values())


def score(query: Query, evidence: Sequence[Evidence]) -> list[Numbers]:
    """The scores of the files behind each piece of evidence."""
    count = max(1, sum(np.count_nonzero(part.selected) for part in evidence))
    holders = sum(part.files_per_clue() for part in evidence)
    rarity = np.log1p((count - holders + 0.5) / (holders + 0.5))
    weights = rarity * [clue.weight for clue in query.clues]
    average_lengths = np.maximum(sum(part.words_per_field() for part in evidence), 1) / count
    return [part.scores(weights, average_lengths) for part in evidence]


def _saturated(counts: Numbers, norms: Numbers | float) -> Numbers:
    return counts * (SATURATION + 1) / (counts + SATURATION * norms)


def _runs(values: Numbers, breaks: Numbers) -> Numbers:
    """The bounds of the runs of equal values. A run also ends at each break."""
    differs = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:-1])
    differs[breaks] = True
    return differs.nonzero()[0]


def _steps(ends: Numbers) -> Numbers:
    steps = ends.copy()
    steps[1:] -= ends[:-1]
    return steps
