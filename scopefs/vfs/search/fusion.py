"""Blends ranking by meaning into ranking by words, which carry on alone if the embedder fails."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from scopefs.vfs.errors import Cancelled, Timeout
from scopefs.vfs.search.allowance import Allowance, in_time
from scopefs.vfs.search.coverage import Coverage
from scopefs.vfs.search.meanings import Meanings
from scopefs.vfs.search.ranking import Evidence
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.vectors import embedded
from scopefs.vfs.searchers import Embedder

MEANING_SHARE = 0.45
CONVINCING_SHARE = 0.7
EMBEDDING_TIME_SHARE = 0.5
MANY_FILES = 50
"""Among this many files, the middling one is taken to be unrelated to the query."""

FAILED = "Ranking by meaning failed, so some files were ranked by words alone."
OUT_OF_TIME = "Time ran out, so some files were ranked by words alone. Searching again goes on."
NO_ROOM = "There are too many files to rank them all by meaning, so some were ranked by words."

logger = logging.getLogger("scopefs")


class Fusion:
    def __init__(self, query: str) -> None:
        self.gaps: list[str] = []
        self.meanings: dict[Coverage, Meanings] = {}
        self._query = query
        self._allowance = Allowance(EMBEDDING_TIME_SHARE)
        self._query_vectors: dict[int, Numbers] = {}

    def scores(
        self,
        coverages: Sequence[Coverage],
        by_words: Sequence[Numbers],
        evidence: Sequence[Evidence],
    ) -> list[Numbers]:
        """Scores from 0 to 1. A file that has no vector is taken to mean what its words say."""
        cosines = np.concatenate(list(map(self._similarities, coverages, by_words)))
        words = np.concatenate(by_words)
        # If even the best file holds few of the words, they are weak evidence beside meaning.
        words = words / max(words.max(initial=0), CONVINCING_SHARE * evidence[0].full_score)
        known = ~np.isnan(cosines) & np.concatenate([found.eligible() for found in evidence])
        meaning = words.copy()
        meaning[known] = _stretched(cosines[known])
        fused = (1 - MEANING_SHARE) * words + MEANING_SHARE * meaning
        return np.split(fused, np.cumsum([len(scores) for scores in by_words])[:-1])

    def _similarities(self, coverage: Coverage, by_words: Numbers) -> Numbers:
        embed = coverage.part.mount.drive.state.embed
        if embed is not None and coverage.selected.any():
            with self._gap_if_it_fails():
                query = self._query_vector(embed)
                meanings = self.meanings[coverage] = Meanings(coverage, embed)
                if meanings.missing:
                    self._build(meanings, by_words)
                return meanings.similarities(query)
        return np.full(len(by_words), np.nan)

    def _query_vector(self, embed: Embedder) -> Numbers:
        if id(embed) not in self._query_vectors:
            with self._allowance.call():
                vectors = in_time(partial(embedded, embed, [self._query]))
            self._query_vectors[id(embed)] = vectors[0]
        return self._query_vectors[id(embed)]

    def _build(self, meanings: Meanings, by_words: Numbers) -> None:
        with self._gap_if_it_fails(), self._allowance.call():
            # The likeliest files go first, in case there is no time for all.
            meanings.build(sorted(meanings.missing, key=lambda number: -by_words[number]))
            if meanings.ran_out_of_room:
                self.gaps.append(NO_ROOM)

    @contextmanager
    def _gap_if_it_fails(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except Timeout:
            self.gaps.append(OUT_OF_TIME)
        except Exception:
            logger.exception("The embedder failed")
            self.gaps.append(FAILED)


def _stretched(cosines: Numbers) -> Numbers:
    """From 0 for an unrelated file to 1 for the nearest, since every model has its own range."""
    floor = max(0.0, np.median(cosines)) if len(cosines) >= MANY_FILES else 0.0
    above: Numbers = np.maximum(cosines - floor, 0)
    return above / (above.max(initial=0) or 1)
