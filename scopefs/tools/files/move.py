"""`move_file`."""

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import extent, left_behind
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult


class MoveFile(Arguments):
    source: str
    destination: str = Field(description="The whole new path, with the name.")
    overwrite: bool = False


def _move(workspace: Workspace, arguments: MoveFile) -> ToolResult:
    moved = workspace.scope.move(arguments.source, arguments.destination, arguments.overwrite)
    for path in moved.paths:
        workspace.seen.moved(path, f"{moved.destination}{path[len(moved.path) :]}")
    return ToolResult(
        {"source": moved.path, "destination": moved.destination},
        f"Moved {extent(moved)} to {moved.destination}.{left_behind(moved)}",
    )


MOVE_FILE = FileTool(
    "move_file",
    "Move a file",
    "Move or rename a file or a folder.",
    MoveFile,
    _move,
    changes_files=True,
)
