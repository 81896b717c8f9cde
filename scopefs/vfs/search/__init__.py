"""Ranked search. Each mount is served by its host's searcher or by the built-in one.

The built-in search needs numpy, which is slow to import, so it is loaded when first used.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.hosted import ask, searcher_of
from scopefs.vfs.searchers import Hits
from scopefs.vfs.tree import Tree

__all__ = ["Hits", "search", "searcher_of", "warm"]

MAX_QUERY_CHARACTERS = 4000


def search(tree: Tree, query: str, path_glob: str | None = None, limit: int = 10) -> Hits:
    _check(query, limit)
    wanted = PathFilter(tree, path_glob)
    rankings, own = [], []
    for part in _parts(tree, wanted):
        if (searcher := searcher_of(part.mount)) is None:
            own.append(part)
        else:
            rankings.append(ask(searcher, part, query, wanted, limit))
    if own:
        from scopefs.vfs.search.builtin import search_parts

        rankings.append(search_parts(own, query, wanted, path_glob, limit))
    return rankings[0] if len(rankings) == 1 else _interleaved(rankings, limit)


def warm(tree: Tree, progress: Callable[[int, int], object] | None = None) -> None:
    from scopefs.vfs.search.warming import warm_parts

    parts = [part for part in tree.parts() if searcher_of(part.mount) is None]
    warm_parts(parts, PathFilter(tree, None), progress or (lambda done, total: None))


def _check(query: str, limit: int) -> None:
    if not query.strip():
        raise InvalidArguments("The query is empty. Give some words or a question.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InvalidArguments(
            f"A query has at most {MAX_QUERY_CHARACTERS:,} characters. Keep its key words."
        )
    if limit < 1:
        raise InvalidArguments("limit must be at least 1.")


def _parts(tree: Tree, wanted: PathFilter) -> list[Part]:
    """The visible files, with a gitignored one too if it is asked for by name."""
    parts = tree.parts(wanted.folder)
    if any(part.mount.limits.respect_gitignore for part in parts) and (
        named := wanted.named_file()
    ):
        for number, part in enumerate(parts):
            if part.mount is named.mount and named.path not in part.view.files:
                parts[number] = part._replace(view=part.view.updated({named.path: named.file}))
    return parts


def _interleaved(rankings: Sequence[Hits], limit: int) -> Hits:
    """The scores of different searchers do not compare, so their ranks stand in."""
    hits = [
        replace(hit, score=1 / rank) for ranking in rankings for rank, hit in enumerate(ranking, 1)
    ]
    return Hits(
        sorted(hits, key=lambda hit: -hit.score)[:limit],
        (gap for ranking in rankings for gap in ranking.gaps),
        (path for ranking in rankings for path in ranking.skipped),
    )
