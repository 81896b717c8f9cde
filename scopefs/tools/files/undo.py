"""`undo_file`, which a host may add to the file tools of a scope that has history."""

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import counted
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.tools.tool import Tool
from scopefs.vfs.history.differences import Difference
from scopefs.vfs.history.undoing import undo_last_change
from scopefs.vfs.scope import Scope


class UndoFile(Arguments):
    path: str


def _undo(workspace: Workspace, arguments: UndoFile) -> ToolResult:
    undone = undo_last_change(workspace.tree, arguments.path)
    text = " ".join(map(_outcome_of, undone)) or "The file is as it was before your change already."
    return ToolResult({"paths": [difference.path for difference in undone]}, text)


def _outcome_of(difference: Difference) -> str:
    if difference.size_before is None:
        return f"Removed {difference.path}, which did not exist before."
    return f"Put {difference.path} back as it was, with {counted(difference.size_before, 'byte')}."


UNDO_FILE = FileTool(
    "undo_file",
    "Undo a change",
    "Undo your last write, edit, move or deletion of one file. Call again to go further back. "
    "Refused if someone else has changed the file since.",
    UndoFile,
    _undo,
    changes_files=True,
)


def undo_tool(scope: Scope) -> Tool:
    """Lets the model undo its own last change to a file."""
    return UNDO_FILE.bound_to(Workspace(scope))
