"""The built-in search: cover the files, score them, and show the best."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from scopefs.vfs.call import check_call
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.allowance import Allowance
from scopefs.vfs.search.coverage import Coverage, is_failure
from scopefs.vfs.search.fusion import Fusion
from scopefs.vfs.search.meanings import Meanings
from scopefs.vfs.search.postings import Postings
from scopefs.vfs.search.query import Query
from scopefs.vfs.search.ranking import Evidence, score
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.snippets import Excerpt, excerpt_at, excerpt_of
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
    skipped = {path for coverage in coverages for path in coverage.skipped}
    for coverage, found, best in zip(
        coverages, evidence, _best(coverages, scores, limit), strict=True
    ):
        for number, excerpt in _excerpts(
            query, coverage, found, list(best), meanings.get(coverage)
        ):
            path = coverage.path_of(number)
            if excerpt is None:
                skipped.add(path)
            else:
                hits.append(Hit(path, excerpt.line, excerpt.snippet, best[number], excerpt.words))
    hits.sort(key=lambda hit: (-hit.score, hit.path))
    return Hits(hits, gaps, skipped)


def warm_parts(
    parts: Sequence[Part], wanted: PathFilter, progress: Callable[[int, int], object]
) -> None:
    """With an embedder, a file counts as done when it is embedded too."""
    total, done = sum(len(part.view.files) for part in parts), 0

    def advance(files: int) -> None:
        nonlocal done
        if files:
            done += files
            progress(done, total)

    progress(done, total)
    for part in parts:
        end = done + len(part.view.files)
        coverage, embed = Coverage(part, wanted, None), part.mount.drive.state.embed
        coverage.build(Allowance(1), advance if embed is None else bool)
        if embed is not None:
            meanings = Meanings(coverage, embed)
            meanings.build(meanings.missing, advance)
        check_call()
        advance(end - done)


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


def _excerpts(
    query: Query,
    coverage: Coverage,
    evidence: Evidence,
    numbers: list[int],
    meanings: Meanings | None,
) -> Iterator[tuple[int, Excerpt | None]]:
    """What to show of each file that is still a hit, or None if it cannot be read now."""
    if not numbers:
        return
    loaded = coverage.load([coverage.path_of(number) for number in numbers])
    passages = evidence.best_passages(numbers)
    for number, matches, (entry, text) in zip(numbers, passages, loaded, strict=True):
        if not isinstance(text, str):
            if is_failure(text):
                yield number, None
        elif entry != coverage.entries[number]:
            if fresh := _matches_in(query, entry.name, text):
                yield number, excerpt_of(text, fresh, query)
        elif matches:
            yield number, excerpt_of(text, matches, query)
        else:
            yield number, excerpt_at(text, meanings.nearest_offset(number) if meanings else 0)


def _matches_in(query: Query, name: str, text: str) -> list[tuple[int, int, float]]:
    """For a file that changed between being scored and being shown."""
    evidence = Evidence(query, Postings().adding([(name, text)]), np.ones(1, bool))
    return evidence.best_passages([0])[0] if score(query, [evidence])[0].any() else []
