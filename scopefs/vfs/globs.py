"""Globs: the dialect of the `glob` tool, and of `path_glob` in grep and search.

Most globs need neither wcmatch nor regex, so those are imported when one does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.errors import InvalidArguments, InvalidPath, NotAllowed, PathConflict
from scopefs.vfs.mounts import Found
from scopefs.vfs.paths import appearance, is_tidy, plain_folder_above
from scopefs.vfs.tree import Tree

MAX_GLOB_LENGTH = 2000
MAX_ALTERNATIVES = 256
MAX_EXPRESSION_LENGTH = 100_000
MAX_BRACES = 64
SECONDS_PER_PATH = 0.25
SLICE_PATHS = 1024

_SPECIAL = re.compile(r"[*?\[{\\]")
_LEADING = re.compile(r"^(?:\.?/)+")
_TOKEN = re.compile(r"\\.|\[[^/\[\]{}]+\]|[()|\[]", re.DOTALL)
_GLUED_GLOBSTAR = re.compile(r"(?<![^/])\*\*+(?=[^/*])")
_SIMPLE = re.compile(r"((?:[^*?\[{\\/]+/)*)(\*\*/)?([^*?\[{\\/]*)\*([^*?\[{\\/]*)")
_ONE_CHOICE = re.compile(r"([^\[{}\\$]*)\{([^\[{}\\]*,[^\[{}\\]*)\}([^\[{}\\]*)")
_NOT_PLAIN = re.compile(r"[\[{\\].*|[*?/]|[^!-~]", re.DOTALL)

Select = Callable[[Sequence[str]], list[str]]


class Glob:
    def __init__(self, pattern: str) -> None:
        self.folder = _folder_of(pattern)
        """Every match lies inside this."""
        self.select = _quick(pattern)
        """Gives those of the paths that match, in the same order."""

    def matches(self, paths: Sequence[str]) -> Iterator[str]:
        """The same, a slice at a time, so that a page does not pay for those after it."""
        for start in range(0, len(paths), SLICE_PATHS):
            yield from self.select(paths[start : start + SLICE_PATHS])


class PathFilter:
    """A `path_glob`. With no slash it matches names at any depth, and a folder means its files."""

    def __init__(self, tree: Tree, path_glob: str | None) -> None:
        pattern = tidy_glob(tree, path_glob or "").removesuffix("/")
        self.everything = pattern in ("", ".", "*", "**", "**/*")
        self._tree = tree
        self._given = path_glob or ""
        self._pattern = pattern
        self._anchored = "/" in self._given.removesuffix("/")
        self.is_one_path = self._anchored and not _SPECIAL.search(pattern)
        """If there is a `named_file`, nothing else can match."""
        self.folder = _folder_of(f"{pattern}/*") if self._anchored else ""
        """Every match lies inside this, unless it is the `named_file`."""
        if self.folder == pattern:
            self.folder = plain_folder_above(pattern)

    def select(self, paths: Sequence[str]) -> Sequence[str]:
        if self.everything:
            return paths
        pattern = self._pattern if self._anchored else f"**/{self._pattern}"
        files = _compiled(pattern).select(paths)
        if pattern.endswith("*") and self._anchored:
            return files  # As in `docs/*`, which asks for one level.
        in_folders = _compiled(f"{pattern}/**/*").select(paths) if self._may_be_folder() else []
        return sorted({*files, *in_folders}) if in_folders else files

    def _may_be_folder(self) -> bool:
        """`*.md` asks for files, and not for all that a folder called notes.md holds."""
        return self._given.endswith("/") or not re.search(r"[*?]", self._pattern.rpartition("/")[2])

    def named_file(self) -> Found | None:
        """The file whose very path this is. It is meant even if it is large or gitignored."""
        if self.everything or "*" in self._pattern:
            return None
        try:
            found = self._tree.find(self._tree.tidy(re.sub(r"\\(.)", r"\1", self._pattern)))
        except (InvalidPath, NotAllowed, PathConflict):
            return None
        return found if found.file else None


def tidy_glob(tree: Tree, pattern: str) -> str:
    if len(pattern) > MAX_GLOB_LENGTH or pattern.count("{") > MAX_BRACES:
        raise InvalidArguments(
            f"A glob has at most {MAX_GLOB_LENGTH:,} characters and {MAX_BRACES} pairs of braces. "
            "Use a shorter one."
        )
    pattern = _LEADING.sub("", re.sub("//+", "/", tree.relative(pattern)))
    if ".." in pattern.split("/"):
        raise InvalidPath("A glob cannot hold '..'. Give it from the root, such as docs/**/*.md.")
    return appearance(_GLUED_GLOBSTAR.sub("**/*", pattern))


def glob(tree: Tree, pattern: str, after: str = "", limit: int | None = None) -> list[str]:
    """The first `limit` visible paths that match and sort beyond `after`."""
    tidied = tidy_glob(tree, pattern)
    if not tidied:
        raise InvalidArguments("The pattern is empty. Use ** to match every file.")
    compiled = _compiled(f"{tidied}**" if tidied.endswith("/") else tidied)
    runs = [part.view.inside(compiled.folder, after) for part in tree.parts(compiled.folder)]
    return sorted(path for run in runs for path in islice(compiled.matches(run), limit))[:limit]


_compiled = lru_cache(maxsize=256)(Glob)


def _folder_of(pattern: str) -> str:
    folder = plain_folder_above(_SPECIAL.split(pattern)[0])
    return folder if folder and is_tidy(folder) else ""


def _quick(pattern: str) -> Select:
    """Gives what `_general` does, which takes microseconds for each path, but seldom asks it."""
    variants = _variants(pattern)
    simple = list(filter(None, map(_simple, variants)))
    if len(simple) == len(variants):
        return simple[0] if len(simple) == 1 else partial(_any_of, simple)
    general = _general(pattern)
    needed = (max(_NOT_PLAIN.split(variant), key=len) for variant in variants)
    holds = re.compile("|".join(map(re.escape, needed))).search
    # A name that is not ASCII may only look as if it held the text.
    return lambda paths: general([path for path in paths if holds(path) or not path.isascii()])


def _variants(pattern: str) -> list[str]:
    """A glob with one plain pair of braces, written out."""
    choice = _ONE_CHOICE.fullmatch(pattern)
    if choice is None or pattern.count(",") >= MAX_ALTERNATIVES:
        return [pattern]
    return [choice[1] + option + choice[3] for option in choice[2].split(",")]


def _any_of(selects: list[Select], paths: Sequence[str]) -> list[str]:
    chosen = {path for select in selects for path in select(paths)}
    return [path for path in paths if path in chosen]


def _simple(pattern: str) -> Select | None:
    """Most globs have one star in their last segment, and need no expression compiled."""
    parts = _SIMPLE.fullmatch(pattern)
    if parts is None or not pattern.isascii() or " " in pattern:
        return None
    prefix, any_depth, head, tail = parts.groups()

    def select(paths: Sequence[str]) -> list[str]:
        return [
            path
            for path in paths
            if head in path
            and path.endswith(tail)
            and path.startswith(prefix)
            and path.startswith(head, name := path.rfind("/") + 1)
            and (any_depth or name == len(prefix))
            and len(path) - name >= len(head) + len(tail)
        ]

    return select


def _general(pattern: str) -> Select:
    import regex

    expressions = _translated(pattern)
    matches = regex.compile("|".join(expressions), cache_pattern=False).match

    def select(paths: Sequence[str]) -> list[str]:
        try:
            return [
                path
                for path in paths
                if matches(appearance(path), timeout=time_left(SECONDS_PER_PATH))
            ]
        except TimeoutError:
            check_call()
            raise InvalidArguments("The glob has too many stars. Use a simpler one.") from None

    return select


def _translated(pattern: str) -> list[str]:
    from wcmatch._wcparse import PatternLimitException
    from wcmatch.glob import BRACE, CASE, DOTGLOB, EXTGLOB, FORCEUNIX, GLOBSTAR, translate

    flags = GLOBSTAR | DOTGLOB | BRACE | EXTGLOB | FORCEUNIX | CASE
    too_many = InvalidArguments(f"The glob has over {MAX_ALTERNATIVES} alternatives. Use fewer.")
    try:
        expressions, _ = translate(
            _TOKEN.sub(_in_wcmatch_dialect, pattern), flags=flags, limit=MAX_ALTERNATIVES
        )
    except PatternLimitException:
        raise too_many from None
    if sum(map(len, expressions)) > MAX_EXPRESSION_LENGTH:
        raise too_many
    return expressions or ["(?!)"]


def _in_wcmatch_dialect(token: re.Match[str]) -> str:
    """Brackets match as a class or as themselves, and parentheses are plain."""
    from wcmatch.glob import escape

    text = token[0]
    if text[0] == "\\":
        return text
    if len(text) == 1:
        return f"\\{text}"
    return f"@({text}|{escape(text, unix=True)})"
