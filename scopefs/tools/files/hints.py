"""Suggests what a model meant by a path that names nothing. Only visible files are considered."""

from difflib import get_close_matches
from itertools import islice

from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.paths import name_of, parent_of
from scopefs.vfs.tree import Tree

MAX_SUGGESTIONS = 3
COMPARED_FILES = 20_000
COMPARED_NEIGHBOURS = 500
LIKENESS = 0.75


def with_similar_paths(error: NotFound, tree: Tree, path: str) -> NotFound:
    try:
        similar = _similar(tree, tree.tidy(path))
    except Error:
        similar = []
    advice = f"Did you mean {' or '.join(similar)}?" if similar else "List the files to find it."
    return NotFound(f"{error.message} {advice}", detail=error.detail)


def _similar(tree: Tree, path: str) -> list[str]:
    """The same name in another folder or letter case, or else a like name in the same folder."""
    name, folder = name_of(path).casefold(), parent_of(path)
    paths = [other for other, _ in islice(tree.listing(), COMPARED_FILES) if other != path]
    if namesakes := [other for other in paths if name_of(other).casefold() == name]:
        return sorted(namesakes, key=lambda other: parent_of(other) != folder)[:MAX_SUGGESTIONS]
    beside = (other for other in paths if parent_of(other) == folder)
    neighbours = {name_of(other).casefold(): other for other in islice(beside, COMPARED_NEIGHBOURS)}
    alike = get_close_matches(name, neighbours, MAX_SUGGESTIONS, LIKENESS)
    return [neighbours[other] for other in alike]
