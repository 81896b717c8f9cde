"""OpenAI's `apply_patch`, served from a scope. A call is one operation on one file."""

from functools import partial
from typing import Literal

from pydantic import Field

from scopefs.tools import Arguments, Tool, ToolResult
from scopefs.tools.files.delete import DELETE_FILE, DeleteFile
from scopefs.tools.files.edit import reported
from scopefs.tools.files.lines import change_lines, create_new
from scopefs.tools.files.move import MOVE_FILE, MoveFile
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.vfs.changes import rehearsal
from scopefs.vfs.editing import patches
from scopefs.vfs.errors import AlreadyExists, Conflict, Error, InvalidArguments, OutcomeUnknown
from scopefs.vfs.mounts import Found
from scopefs.vfs.scope import Scope
from scopefs.vfs.writing import contents
from scopefs.vfs.writing.contents import Edited


class Operation(Arguments):
    type: Literal["create_file", "update_file", "delete_file"]
    path: str
    diff: str = ""
    move_to: str | None = Field(None, description="With update_file, the file's new path.")


def _apply(workspace: Workspace, operation: Operation) -> ToolResult:
    if operation.type == "update_file":
        return _update(workspace, operation)
    if operation.move_to:
        raise InvalidArguments("Only update_file takes move_to.")
    if operation.type == "create_file":
        return create_new(workspace, operation.path, patches.new_file_text(operation.diff))
    workspace.scope.stat(operation.path)  # Refuses a folder without speaking of `recursive`.
    return DELETE_FILE.function(workspace, DeleteFile(path=operation.path))


def _update(workspace: Workspace, operation: Operation) -> ToolResult:
    hunks, move = patches.parse_hunks(operation.diff), _checked_move(workspace, operation)
    if not patches.changes_lines(hunks):
        if move is None:
            raise InvalidArguments("The diff has no + or - line, so nothing would change.")
        return _move(workspace, move)
    edited = change_lines(workspace, operation.path, partial(patches.patched, hunks=hunks))
    result = reported(workspace, edited, "change")
    if move is None:
        return result
    try:
        moved = _move(workspace, move)
    except Error as error:
        _take_back(workspace, edited, error)
        raise
    content = {**result.content, "path": moved.content["destination"]}
    return result.replace(content=content, text=f"{result.text}\n{moved.text}")


def _checked_move(workspace: Workspace, operation: Operation) -> MoveFile | None:
    """A move that would fail does so before the patch is stored."""
    tidy = workspace.tree.tidy
    if operation.move_to is None or tidy(operation.move_to) == tidy(operation.path):
        return None
    workspace.scope.stat(operation.path)  # A folder would move with all its files.
    move = MoveFile(source=operation.path, destination=operation.move_to)
    with rehearsal():
        _move(workspace, move)
    return move


def _move(workspace: Workspace, move: MoveFile) -> ToolResult:
    try:
        return MOVE_FILE.function(workspace, move)
    except AlreadyExists:
        taken = workspace.tree.tidy(move.destination)
        raise AlreadyExists(f"{taken} exists already. Delete it, or give another path.") from None


def _take_back(workspace: Workspace, edited: Edited, cause: Error) -> None:
    """Undo a patch whose move failed after all, or raise an error that says what stands."""

    def restore(found: Found) -> bytes:
        if found.data != edited.after.data:
            raise Conflict
        return edited.before.data

    failure = OutcomeUnknown(
        f"{edited.path} was patched, and then its move failed. List the files before you try "
        f"again. The cause: {cause.message}",
        detail=cause.detail,
    )
    if isinstance(cause, OutcomeUnknown):
        raise failure
    try:
        key, _, restored = contents.update(workspace.tree, edited.path, restore)
    except Error as error:
        raise failure from error
    workspace.seen.changed(key, edited.after, restored)


APPLY_PATCH = FileTool(
    "apply_patch",
    "Apply a patch",
    "Create, update or delete one file. A new file's diff has + before every line. An update's "
    "diff has hunks in the file's order: @@, optionally with a line above the change, and then "
    "lines that start with a space (context), - or +. Context must match exactly, in one place.",
    Operation,
    _apply,
    changes_files=True,
)


def apply_patch_tool(scope: Scope) -> Tool:
    """`ResponsesTools` offers it as OpenAI's own tool. Elsewhere it is an ordinary one."""
    return APPLY_PATCH.bound_to(Workspace(scope, is_guest=True))
