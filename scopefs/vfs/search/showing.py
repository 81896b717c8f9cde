"""Turns one mount's best files into hits, from their text as it is now."""

from collections.abc import Iterator

import numpy as np

from scopefs.vfs.search.coverage import Coverage
from scopefs.vfs.search.meanings import Meanings
from scopefs.vfs.search.postings import Postings
from scopefs.vfs.search.query import Query
from scopefs.vfs.search.ranking import Evidence, score
from scopefs.vfs.search.snippets import excerpt_at, excerpt_of
from scopefs.vfs.searchers import Hit


def hits_of(
    best: dict[int, float],
    query: Query,
    coverage: Coverage,
    evidence: Evidence,
    meanings: Meanings | None,
) -> Iterator[Hit]:
    """`best` has the files' scores by their numbers. One that cannot be read now is skipped."""
    if not best:
        return
    paths = [coverage.path_of(number) for number in best]
    found = zip(best, paths, evidence.best_passages(list(best)), coverage.load(paths), strict=True)
    for number, path, matches, (entry, text) in found:
        if not isinstance(text, str):
            coverage.note_failure(path, text)
            continue
        changed = entry != coverage.entries[number]
        if changed and not (matches := _matches_in(query, entry.name, text)):
            continue
        if matches:
            excerpt = excerpt_of(text, matches, query)
        else:
            excerpt = excerpt_at(text, meanings.nearest_offset(number) if meanings else 0)
        yield Hit(path, excerpt.line, excerpt.snippet, best[number], excerpt.words)


def _matches_in(query: Query, name: str, text: str) -> list[tuple[int, int, float]]:
    """For a file that changed between being scored and being shown."""
    evidence = Evidence(query, Postings().adding([(name, text)]), np.ones(1, bool))
    return evidence.best_passages([0])[0] if score(query, [evidence])[0].any() else []
