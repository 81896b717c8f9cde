"""Suggests what a model meant by a path that names nothing. Only visible files are considered."""

import math
import time
from difflib import get_close_matches
from itertools import islice

from scopefs.vfs.call import Call, time_left
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.paths import name_of, parent_of
from scopefs.vfs.tree import Tree

MAX_SUGGESTIONS = 3
HINT_SECONDS = 0.5
COMPARED_NEIGHBOURS = 500
LIKENESS = 0.75


def briefly() -> Call:
    """A time limit for finding a hint, which is not worth listing a large bucket or a cold disk."""
    return Call(deadline=time.monotonic() + min(HINT_SECONDS, time_left(math.inf) / 2))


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
    with briefly():
        views = [part.view for part in tree.parts()]
    endings = (other for view in views for other in view.paths if other.casefold().endswith(name))
    if namesakes := [each for each in endings if name_of(each).casefold() == name and each != path]:
        return sorted(namesakes, key=lambda other: parent_of(other) != folder)[:MAX_SUGGESTIONS]
    inside = (other for view in views for other in view.inside(folder))
    beside = (other for other in inside if other.find("/", len(folder) + 1) < 0 and other != path)
    neighbours = {name_of(other).casefold(): other for other in islice(beside, COMPARED_NEIGHBOURS)}
    alike = get_close_matches(name, neighbours, MAX_SUGGESTIONS, LIKENESS)
    return [neighbours[other] for other in alike]
