"""Finds the lines that match a pattern.

`syntax` reads the pattern and `matcher` compiles it. `walk` goes through the files and gives their
text as `pieces`, in which `lines` finds the matches. All of it is lazy, so a reader that stops
also stops the work. Text that is searched often gets an `index`, when its `corpus` sees fit.
"""

from typing import NamedTuple

from scopefs.vfs.display import block, hit_row
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.grep.allowance import Allowance
from scopefs.vfs.grep.corpus import prepare
from scopefs.vfs.grep.lines import lines_of
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.walk import Skipped, Walk
from scopefs.vfs.tree import Tree

__all__ = ["Match", "Matcher", "Matches", "grep", "prepare"]


class Match(NamedTuple):
    path: str
    line: int
    text: str
    is_context: bool = False
    """The line does not match, but is near one that does."""


class Matches(list[Match]):
    def __init__(self, matcher: Matcher) -> None:
        self.skipped: list[str] = []
        """The files that were too large or could not be read."""
        self.spans = matcher.spans
        """Gives the start and end of each match in a line's text."""

    def _repr_html_(self) -> str:
        rows = (
            hit_row(f"{path}-{line}-" if is_context else f"{path}:{line}:", text, self.spans(text))
            for path, line, text, is_context in self
        )
        return block(rows if self else ["No matches."])


def grep(
    tree: Tree,
    pattern: str,
    path_glob: str | None = None,
    *,
    case_insensitive: bool = False,
    literal: bool = False,
    context: int = 0,
) -> Matches:
    if context < 0:
        raise InvalidArguments("context cannot be negative.")
    matcher = Matcher(pattern, case_insensitive=case_insensitive, literal=literal)
    matches = Matches(matcher)
    for path, pieces in Walk(tree, matcher, Allowance(limited=False), context).candidates(
        path_glob
    ):
        try:
            matches.extend(Match(path, *line) for line in lines_of(pieces, matcher, context))
        except Skipped:
            matches.skipped.append(path)
    return matches
