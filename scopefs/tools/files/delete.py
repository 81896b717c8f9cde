"""`delete_file`."""

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import extent, left_behind
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult


class DeleteFile(Arguments):
    path: str
    recursive: bool = False


def _delete(workspace: Workspace, arguments: DeleteFile) -> ToolResult:
    deleted = workspace.scope.delete(arguments.path, arguments.recursive)
    for path in deleted.paths:
        workspace.seen.deleted(path)
    return ToolResult({"path": deleted.path}, f"Deleted {extent(deleted)}.{left_behind(deleted)}")


DELETE_FILE = FileTool(
    "delete_file",
    "Delete a file",
    "Delete a file or, with recursive, a folder and its files.",
    DeleteFile,
    _delete,
    changes_files=True,
)
