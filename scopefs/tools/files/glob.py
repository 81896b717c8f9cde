"""`glob`."""

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import counted, how_to_go_on, paging_fields
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.cursors import make_cursor, parse_cursor
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.globs import glob, tidy_glob
from scopefs.vfs.pages import fitting
from scopefs.vfs.tree import Tree

PAGE_PATHS = 500


class Glob(Arguments):
    pattern: str
    cursor: str | None = None


def _glob(workspace: Workspace, arguments: Glob) -> ToolResult:
    after, _ = parse_cursor(arguments.cursor)
    found = glob(workspace.tree, arguments.pattern, after, PAGE_PATHS + 1)
    paths = found[: fitting(found[:PAGE_PATHS])]
    cursor = make_cursor(paths[-1]) if len(paths) < len(found) else None
    text = "\n".join(paths + how_to_go_on(cursor)) or _why_none(workspace.tree, arguments)
    return ToolResult({"paths": paths, **paging_fields(cursor)}, text)


def _why_none(tree: Tree, arguments: Glob) -> str:
    if arguments.cursor:
        return "No more files match."
    pattern = tidy_glob(tree, arguments.pattern)
    for wider in (f"**/{pattern}", f"{pattern.removesuffix('/')}/**"):
        try:
            if count := len(glob(tree, wider)):
                return f"No files match, but {wider} matches {counted(count, 'file')}."
        except InvalidArguments:
            break  # The pattern was at its limit already.
    return "No files match."


GLOB = FileTool(
    "glob",
    "Find files by name",
    "Find files by path. * and ? stay within a folder, ** crosses folders, and {a,b} gives "
    "alternatives, as in **/*.{md,txt}.",
    Glob,
    _glob,
)
