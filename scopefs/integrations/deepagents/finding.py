"""Listing, glob and grep in deepagents' terms: absolute paths, its globs, and literal patterns."""

import re
from collections.abc import Callable

from deepagents.backends.protocol import FileInfo, GlobResult, GrepMatch, GrepResult, LsResult
from deepagents.backends.utils import InvalidGlobPatternError, compile_grep_include_glob

from scopefs.vfs import volume
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.globs import tidy_glob
from scopefs.vfs.grep.allowance import Allowance, Paused
from scopefs.vfs.grep.lines import lines_of
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.walk import Skipped, Walk
from scopefs.vfs.listing import list_page
from scopefs.vfs.paths import as_prefix
from scopefs.vfs.scope import Scope
from scopefs.vfs.tree import Tree


def ls(tree: Tree, path: str) -> LsResult:
    entries: list[FileInfo] = []
    cursor = None
    while True:
        check_call()
        page = list_page(tree, path, 1, cursor)
        entries += (_info(name, file) for name, file in page.entries)
        if not (cursor := page.cursor):
            return LsResult(entries=entries)


def glob(tree: Tree, pattern: str, path: str) -> GlobResult:
    wanted = _filter(tree, pattern)
    folder = tree.find_folder(tree.tidy_folder(path))
    skip = len(as_prefix(folder))
    files = (_info(name, file) for name, file in tree.listing(folder) if wanted(name[skip:]))
    return GlobResult(matches=list(files))


def grep(scope: Scope, pattern: str, path: str, glob: str | None, most: int | None) -> GrepResult:
    wanted = _filter(scope.tree, glob) if glob else None
    folder, path_glob = _place(scope, path, glob)
    matcher = Matcher(pattern, case_insensitive=False, literal=True)
    walk = Walk(scope.tree.inside(folder), matcher, Allowance(limited=True), 0)
    root = f"/{as_prefix(folder)}"
    matches: list[GrepMatch] = []
    truncated = False
    try:
        for name, pieces in walk.candidates(path_glob):
            if wanted and not wanted(name):
                continue
            try:
                for line, text, _ in lines_of(pieces, matcher):
                    if most is not None and len(matches) >= most:
                        return GrepResult(matches=matches, truncated=True)
                    matches.append(GrepMatch(path=root + name, line=line, text=text))
            except Skipped:
                truncated = True
    except Paused:
        truncated = True
    return GrepResult(matches=matches, truncated=truncated)


def _place(scope: Scope, path: str, glob: str | None) -> tuple[str, str | None]:
    """The folder to search, and a glob of ours that spares fetching what is not wanted."""
    tidy = scope.tree.tidy_folder(path)
    if tidy and scope.exists(tidy):
        folder, _, name = tidy.rpartition("/")
        return folder, "/" + re.sub(r"[*?\[\]{}]", r"\\\g<0>", name)
    return scope.tree.find_folder(tidy), glob


def _filter(tree: Tree, pattern: str) -> Callable[[str], bool]:
    tidy_glob(tree, pattern)  # For its limits on size.
    try:
        matches = compile_grep_include_glob(pattern)
    except InvalidGlobPatternError:
        raise InvalidArguments("The glob has too many alternatives. Use a simpler one.") from None

    def wanted(path: str) -> bool:
        check_call()
        return matches(path)

    return wanted


def _info(path: str, file: volume.FileInfo | None) -> FileInfo:
    if file is None:
        return FileInfo(path=f"/{path}", is_dir=True)
    modified = file.updated_at.isoformat()
    return FileInfo(path=f"/{path}", is_dir=False, size=file.size, modified_at=modified)
