"""`write_file`."""

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import counted, read_only_folders, root_limits, visibility
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.mounts import Found
from scopefs.vfs.writing import contents
from scopefs.vfs.writing.contents import Rewritten


class WriteFile(Arguments):
    path: str
    content: str
    content_type: str | None = Field(None, description="By default, from the extension.")
    append: bool = Field(False, description="Add to the end instead of replacing.")


def _write(workspace: Workspace, arguments: WriteFile) -> ToolResult:
    key, before, after = (_append if arguments.append else _replace)(workspace, arguments)
    path, size = after.info.path, counted(after.info.size, "byte")
    if before and arguments.append:
        workspace.seen.changed(key, before, after)
        text = f"Appended to {path}, which now has {size}."
    else:
        workspace.seen.wrote(key, after)
        replaced = before and f"Replaced the {counted(before.info.size, 'byte')} of {path} with"
        text = f"{replaced} {size}." if before else f"Created {path} with {size}."
    return ToolResult({"path": path, "size": after.info.size, "created": before is None}, text)


def _append(workspace: Workspace, arguments: WriteFile) -> Rewritten:
    return contents.append(
        workspace.tree, arguments.path, arguments.content, arguments.content_type
    )


def _replace(workspace: Workspace, arguments: WriteFile) -> Rewritten:
    def check(found: Found) -> None:
        if found.file:
            workspace.seen.require_replaceable(found, found.file, arguments.content.encode())

    return contents.write_text(
        workspace.tree, arguments.path, arguments.content, arguments.content_type, check
    )


def _describe(workspace: Workspace) -> str:
    tree = workspace.tree
    return (
        "Create a file, replace all of one, or append to it. Folders need no creating. A file "
        f"holds at most {root_limits(tree).max_file_bytes:,} bytes."
        f"{visibility(tree)}{read_only_folders(tree)}"
    )


WRITE_FILE = FileTool(
    "write_file", "Write a file", _describe, WriteFile, _write, changes_files=True
)
