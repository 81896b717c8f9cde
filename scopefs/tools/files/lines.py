"""What model makers' own tools do beyond ours: change whole lines, and create without replacing."""

from collections.abc import Callable

from scopefs.tools.files.wording import counted
from scopefs.tools.files.workspace import Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.editing.edits import Revision
from scopefs.vfs.editing.splicing import Draft
from scopefs.vfs.errors import AlreadyExists, NotText
from scopefs.vfs.formats.notebooks import is_notebook
from scopefs.vfs.mounts import Found
from scopefs.vfs.writing import contents
from scopefs.vfs.writing.contents import Edited


def change_lines(workspace: Workspace, path: str, revise: Callable[[Draft], Revision]) -> Edited:
    """`revise` runs again on the new text if someone else changes the file first."""
    revision: Revision

    def change(found: Found) -> bytes:
        nonlocal revision
        if is_notebook(found.key):
            raise NotText(
                f"{found.path} is a notebook, whose lines are not stored as they are shown. "
                "Replace exact text in a cell instead."
            )
        revision = revise(Draft.of(found.data, found.mount.limits.legacy_encoding))
        return revision.data

    key, before, after = contents.update(workspace.tree, path, change, as_text=True)
    assert before is not None
    return Edited(key, before, after, revision)


def create_new(workspace: Workspace, path: str, text: str) -> ToolResult:
    def require_absent(found: Found) -> None:
        if found.file:
            raise AlreadyExists(f"{found.path} exists already. Edit it, or delete it first.")

    key, _, after = contents.write_text(workspace.tree, path, text, None, require_absent)
    workspace.seen.wrote(key, after)
    content = {"path": after.info.path, "size": after.info.size, "created": True}
    return ToolResult(
        content, f"Created {after.info.path} with {counted(after.info.size, 'byte')}."
    )
