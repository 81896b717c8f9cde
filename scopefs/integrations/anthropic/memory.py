"""Anthropic's memory tool: the text editor, with delete and rename, kept to one folder."""

from typing import Literal

from scopefs.integrations.anthropic import editor
from scopefs.tools import Tool, ToolResult
from scopefs.tools.files.delete import DELETE_FILE, DeleteFile
from scopefs.tools.files.lines import create_new
from scopefs.tools.files.move import MOVE_FILE, MoveFile
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.vfs.errors import NotAllowed, NotFound
from scopefs.vfs.paths import tidy_folder
from scopefs.vfs.scope import Scope

FOLDER = "memories"

_PATHS = {"path", "old_path", "new_path"}


class MemoryCommand(editor.Command):
    command: Literal["view", "create", "str_replace", "insert", "delete", "rename"]
    old_path: str | None = None
    new_path: str | None = None


def _remember(workspace: Workspace, command: MemoryCommand) -> ToolResult:
    given = _PATHS & command.model_fields_set
    paths = {name: _inside(getattr(command, name), command.command) for name in sorted(given)}
    return editor.perform(_COMMANDS, workspace, command.model_copy(update=paths))


def _inside(path: str, command: str) -> str:
    tidy = tidy_folder(path)
    if tidy.startswith(f"{FOLDER}/") or (tidy == FOLDER and command == "view"):
        return tidy
    raise NotAllowed(f"Give a path inside /{FOLDER}, such as /{FOLDER}/notes.md.")


def _view(workspace: Workspace, command: MemoryCommand) -> ToolResult:
    try:
        return editor.view(workspace, command)
    except (NotFound, NotAllowed):
        if command.path != FOLDER or not workspace.tree.shows_folder(FOLDER):
            raise
    # A conversation opens with this view, and the folder exists only through its files.
    nothing = {"files": [], "directories": [], "truncated": False}
    return ToolResult(nothing, f"/{FOLDER} is empty.")


def _create(workspace: Workspace, command: MemoryCommand) -> ToolResult:
    """What an earlier conversation saved is never replaced unseen."""
    return create_new(workspace, command.path, command.file_text)


def _delete(workspace: Workspace, command: MemoryCommand) -> ToolResult:
    return DELETE_FILE.function(workspace, DeleteFile(path=command.path, recursive=True))


def _rename(workspace: Workspace, command: MemoryCommand) -> ToolResult:
    assert command.old_path and command.new_path
    move = MoveFile(source=command.old_path, destination=command.new_path)
    return MOVE_FILE.function(workspace, move)


_COMMANDS: editor.Commands = {
    **editor.COMMANDS,
    "view": _view,
    "create": _create,
    "delete": _delete,
    "rename": _rename,
}

MEMORY = FileTool(
    "memory",
    "Use the memory",
    f"Notes that last between conversations, as files in /{FOLDER}. View that folder before you "
    "start. create takes file_text, str_replace old_str and new_str, insert insert_line and "
    "insert_text, and rename old_path and new_path in place of path.",
    MemoryCommand,
    _remember,
)


def memory_tool(scope: Scope) -> Tool:
    """The model's `/memories` is the scope's folder `memories`, and it reaches nothing else."""
    # Excluded as well as checked, so that no link or hint leads out of the folder.
    return editor.served(MEMORY, scope.restrict(deny=["/*", f"!/{FOLDER}/"]))
