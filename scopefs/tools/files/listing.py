"""`list_files`."""

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import how_to_go_on, paging_fields
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.listing import list_page


class ListFiles(Arguments):
    path: str = Field("", description="A folder. Leave out for everything.")
    max_depth: int | None = Field(None, description="Levels to list; deeper ones show as folders.")
    cursor: str | None = None


def _list(workspace: Workspace, arguments: ListFiles) -> ToolResult:
    page = list_page(workspace.tree, arguments.path, arguments.max_depth, arguments.cursor)
    content = {
        "files": [
            {"path": path, "size": file.size, "updated_at": file.updated_at.isoformat()}
            for path, file in page.entries
            if file
        ],
        "directories": [path for path, file in page.entries if file is None],
        **paging_fields(page.cursor),
    }
    lines = [f"{path}\t{file.size}" if file else path for path, file in page.entries]
    return ToolResult(content, "\n".join(lines + how_to_go_on(page.cursor)) or "No files.")


LIST_FILES = FileTool(
    "list_files",
    "List files",
    "List the files under a folder, at every depth, with their sizes in bytes.",
    ListFiles,
    _list,
)
