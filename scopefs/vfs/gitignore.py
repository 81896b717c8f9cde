"""Gitignore-style patterns, for `deny` and for real .gitignore files.

As in git, the last pattern that matches decides, and nothing inside an excluded folder can be
brought back. So a path is judged one level at a time.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from scopefs.vfs.paths import ancestors, as_prefix, name_of, parent_of

GITIGNORE = ".gitignore"

_TRAILING_SPACES = re.compile(r"(?<![\\ ]) +$")


class _Pattern(NamedTuple):
    expression: re.Pattern[str]
    anchored: bool
    """It speaks of the whole path, and not of a name at any depth."""
    excludes: bool
    folders_only: bool


def _parse(line: str) -> _Pattern | None:
    line = _TRAILING_SPACES.sub("", line)
    body = line.removeprefix("!").rstrip("/")
    if not body.strip("/") or line.startswith("#"):
        return None
    from wcmatch import glob  # Slow to import, and many programs have no patterns.

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.CASE
    (expression,), _ = glob.translate(body.lstrip("/"), flags=flags)
    return _Pattern(re.compile(expression), "/" in body, line[0] != "!", line[-1] == "/")


def _any_of(patterns: Iterable[_Pattern]) -> re.Pattern[str]:
    return re.compile("|".join(pattern.expression.pattern for pattern in patterns) or "(?!)")


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        self._last_first = [pattern for pattern in map(_parse, lines) if pattern][::-1]
        self._any_path = _any_of(pattern for pattern in self._last_first if pattern.anchored)
        self._any_name = _any_of(pattern for pattern in self._last_first if not pattern.anchored)

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Whether this very entry is excluded, or None if no pattern speaks of it."""
        name = name_of(path)
        if not (self._any_name.match(name) or self._any_path.match(path)):
            return None  # As for nearly every path of a listing.
        for expression, anchored, excludes, folders_only in self._last_first:
            if (is_folder or not folders_only) and expression.match(path if anchored else name):
                return excludes
        return None


class IgnoreFiles:
    """What a tree's .gitignore files say. Each is read once, so make a new one after a change."""

    def __init__(self, read: Callable[[str], str]) -> None:
        """`read` gives a file's text, or "" if there is no such file."""
        self._patterns = cache(lambda at: Patterns(read(as_prefix(at) + GITIGNORE).split("\n")))
        self._folders = {"": False}

    def ignores_file(self, path: str) -> bool:
        return self.ignores_folder(parent_of(path)) or self._verdict(path, is_folder=False)

    def ignores_folder(self, path: str) -> bool:
        if path not in self._folders:
            inherited = self.ignores_folder(parent_of(path))
            self._folders[path] = inherited or self._verdict(path, is_folder=True)
        return self._folders[path]

    def _verdict(self, path: str, *, is_folder: bool) -> bool:
        for folder in reversed(["", *ancestors(path)]):
            below = path[len(as_prefix(folder)) :]
            verdict = self._patterns(folder).verdict(below, is_folder=is_folder)
            if verdict is not None:
                return verdict
        return False
