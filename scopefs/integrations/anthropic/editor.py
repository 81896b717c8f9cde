"""Anthropic's text editor tool, served from a scope. Each command is one of our file tools."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pydantic import Field

from scopefs.tools import Arguments, Tool, ToolResult
from scopefs.tools.files.edit import EDIT_FILE, EditFile, reported
from scopefs.tools.files.lines import change_lines
from scopefs.tools.files.listing import LIST_FILES, ListFiles
from scopefs.tools.files.read import READ_FILE, ReadFile
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.files.write import WRITE_FILE, WriteFile
from scopefs.vfs.editing.patches import inserted
from scopefs.vfs.errors import Error, InvalidArguments, PathConflict
from scopefs.vfs.pages import PAGE_LINES
from scopefs.vfs.scope import Scope

FOLDER_LEVELS = 2
TO_THE_END = -1

Commands = Mapping[str, Callable[[Workspace, Any], ToolResult]]

_NEEDED = {
    "create": ("path", "file_text"),
    "str_replace": ("path", "old_str"),
    "insert": ("path", "insert_line", "insert_text"),
    "rename": ("old_path", "new_path"),
}
_OWN_WORDS = {
    "old_string": "old_str",
    "new_string": "new_str",
    ", or set replace_all": "",
    ", or set overwrite": "",
}


class Command(Arguments):
    """A text has a default so that an empty one counts as given. `_NEEDED` says what must be."""

    command: str
    path: str = ""
    view_range: list[int] | None = Field(
        None, min_length=2, max_length=2, description="First and last line; -1 for the end."
    )
    file_text: str = ""
    old_str: str = ""
    new_str: str = ""
    insert_line: int = Field(0, description="The line to insert after; 0 for the top.")
    insert_text: str = ""
    # Not in Anthropic's schema, but a view that was cut tells the model to go on with them.
    offset: int | None = None
    column: int = 1
    cursor: str | None = None


class EditorCommand(Command):
    command: Literal["view", "create", "str_replace", "insert"]


def view(workspace: Workspace, command: Command) -> ToolResult:
    if workspace.tree.tidy_folder(command.path):
        with suppress(PathConflict):
            return READ_FILE.function(workspace, _page(command))
    folder = ListFiles(path=command.path, max_depth=FOLDER_LEVELS, cursor=command.cursor)
    return LIST_FILES.function(workspace, folder)


def _page(command: Command) -> ReadFile:
    first, last = command.view_range or (1, TO_THE_END)
    first = command.offset or first or 1
    if first < 1 or (last != TO_THE_END and last < first):
        raise InvalidArguments("view_range is the first line, from 1, and then the last or -1.")
    limit = PAGE_LINES if last == TO_THE_END else last - first + 1
    return ReadFile(path=command.path, offset=first, limit=limit, column=command.column)


def _create(workspace: Workspace, command: Command) -> ToolResult:
    write = WriteFile(path=command.path, content=command.file_text, content_type=None, append=False)
    return WRITE_FILE.function(workspace, write)


def _str_replace(workspace: Workspace, command: Command) -> ToolResult:
    edit = EditFile(path=command.path, old_string=command.old_str, new_string=command.new_str)
    return EDIT_FILE.function(workspace, edit)


def _insert(workspace: Workspace, command: Command) -> ToolResult:
    insert = partial(inserted, after_line=command.insert_line, text=command.insert_text)
    return reported(workspace, change_lines(workspace, command.path, insert), "insertion")


COMMANDS: Commands = {
    "view": view,
    "create": _create,
    "str_replace": _str_replace,
    "insert": _insert,
}


def _require_arguments(command: Command) -> None:
    needed = _NEEDED.get(command.command, ("path",))
    if missing := [name for name in needed if name not in command.model_fields_set]:
        raise InvalidArguments(f"The command {command.command} needs {' and '.join(missing)}.")


def perform(commands: Commands, workspace: Workspace, command: Command) -> ToolResult:
    _require_arguments(command)
    try:
        return commands[command.command](workspace, command)
    except Error as error:
        advice, newline, quoted = error.message.partition("\n")
        for ours, theirs in _OWN_WORDS.items():
            advice = advice.replace(ours, theirs)
        raise type(error)(advice + newline + quoted, detail=error.detail) from error.__cause__


def served(tool: FileTool, scope: Scope) -> Tool:
    """A read-only scope refuses every command but `view`, so there the tool only reads."""
    workspace = Workspace(scope, is_guest=True)
    return replace(tool, changes_files=not scope.read_only).bound_to(workspace)


TEXT_EDITOR = FileTool(
    "str_replace_based_edit_tool",
    "View or edit a file",
    "View a file or folder, create a file from file_text, replace the one occurrence of old_str "
    "with new_str, or insert insert_text after insert_line. Every command takes a path.",
    EditorCommand,
    partial(perform, COMMANDS),
)


def text_editor_tool(scope: Scope) -> Tool:
    """`AnthropicTools` offers it as Anthropic's own tool. Elsewhere it is an ordinary one."""
    return served(TEXT_EDITOR, scope)
