"""The built-in search: cover the files, score them, and show the best."""

import math
from collections.abc import Sequence

import numpy as np

from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.allowance import Allowance
from scopefs.vfs.search.coverage import Coverage
from scopefs.vfs.search.fusion import Fusion
from scopefs.vfs.search.meanings import Meanings
from scopefs.vfs.search.query import Query
from scopefs.vfs.search.ranking import Evidence, score
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.showing import hits_of
from scopefs.vfs.searchers import Hit, Hits

INDEXING_TIME_SHARE = 0.75
SCORE_DIGITS = 7


def search_parts(
    parts: Sequence[Part], text: str, wanted: PathFilter, path_glob: str | None, limit: int
) -> Hits:
    query = Query(text)
    if not query.clues:
        return Hits()
    coverages = [Coverage(part, wanted, path_glob) for part in parts]
    gaps = _cover(coverages, query)
    evidence = [Evidence(query, coverage.postings, coverage.selected) for coverage in coverages]
    scores = score(query, evidence)
    meanings: dict[Coverage, Meanings] = {}
    if any(part.mount.drive.state.embed is not None for part in parts):
        fusion = Fusion(text)
        scores = fusion.scores(coverages, scores, evidence)
        gaps, meanings = gaps + fusion.gaps, fusion.meanings
    hits: list[Hit] = []
    shares = _best(coverages, scores, limit)
    for best, coverage, found in zip(shares, coverages, evidence, strict=True):
        hits += hits_of(best, query, coverage, found, meanings.get(coverage))
    hits.sort(key=lambda hit: (-hit.score, hit.path))
    return Hits(hits, gaps, (path for coverage in coverages for path in coverage.skipped))


def _cover(coverages: Sequence[Coverage], query: Query) -> list[str]:
    """Index what is missing, and say so if some is left."""
    if not any(coverage.missing for coverage in coverages):
        return []
    allowance = Allowance(INDEXING_TIME_SHARE)
    # A tenant's few files should not wait for a large mount.
    for coverage in sorted(coverages, key=lambda coverage: len(coverage.missing)):
        coverage.build(allowance)
        coverage.finish(allowance, query.terms)
    left = sum(len(coverage.missing) for coverage in coverages)
    if not left:
        return []
    searched = sum(np.count_nonzero(coverage.selected) for coverage in coverages)
    covered = f"Time ran out, so this covers only {searched:,} of {searched + left:,} files."
    if any(coverage.ran_out_of_room for coverage in coverages):
        return [f"{covered} They are too many to search at once, so narrow it with path_glob."]
    return [f"{covered} Search again to cover more, or narrow it with path_glob."]


def _best(
    coverages: Sequence[Coverage], scores: Sequence[Numbers], limit: int
) -> list[dict[int, float]]:
    """Each mount's share of the best files, with their scores. Ties go by path."""
    # Scores are rounded, so that the order of additions never decides a tie.
    highest = max(of_files.max(initial=0) for of_files in scores)
    digits = SCORE_DIGITS - math.ceil(math.log10(highest or 1))
    leaders = []
    for mount, (coverage, of_files) in enumerate(zip(coverages, scores, strict=True)):
        numbers = (of_files > 0).nonzero()[0]
        values = of_files[numbers].round(digits)
        if len(numbers) > limit:
            leading = values >= np.partition(values, -limit)[-limit]
            numbers, values = numbers[leading], values[leading]
        leaders += [
            (-value, coverage.path_of(number), mount, number)
            for number, value in zip(numbers.tolist(), values.tolist(), strict=True)
        ]
    shares: list[dict[int, float]] = [{} for _ in coverages]
    for value, _, mount, number in sorted(leaders)[:limit]:
        shares[mount][number] = -value
    return shares
