"""The file tools, one module each: an argument model, a function, and how its result is shown."""

from scopefs.tools.files import delete, edit, glob, grep, listing, move, read, search, write
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.tool import Tool
from scopefs.vfs.scope import Scope

ALL: tuple[FileTool, ...] = (
    read.READ_FILE,
    listing.LIST_FILES,
    write.WRITE_FILE,
    delete.DELETE_FILE,
    grep.GREP,
    glob.GLOB,
    edit.EDIT_FILE,
    edit.MULTI_EDIT,
    move.MOVE_FILE,
    search.SEARCH,
)
BASIC = ("read_file", "list_files", "write_file", "delete_file", "search")


def file_tools(scope: Scope, extended: bool = True) -> list[Tool]:
    """The tools for a scope's files. A read-only scope gets none that change things."""
    workspace = Workspace(scope)
    offered = [tool for tool in ALL if not tool.changes_files] if scope.read_only else ALL
    return [tool.bound_to(workspace) for tool in offered if extended or tool.name in BASIC]
