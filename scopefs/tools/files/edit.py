"""`edit_file` and `multi_edit`."""

from itertools import chain, islice, repeat

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import counted
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.editing.diffs import hunks, shared_start
from scopefs.vfs.editing.edits import Edit, Revision
from scopefs.vfs.pages import fitting, numbered
from scopefs.vfs.writing.contents import Edited

SHOWN_BYTES = 8 << 10
SHOWN_LINES = 200
SHOWN_CHARACTERS = 500


class Replacement(Arguments):
    old_string: str
    new_string: str
    replace_all: bool = False


class _InFile(Arguments):
    path: str


class EditFile(Replacement, _InFile):
    pass


class MultiEdit(_InFile):
    edits: list[Replacement] = Field(min_length=1)


def _edit(workspace: Workspace, arguments: EditFile | MultiEdit) -> ToolResult:
    given = arguments.edits if isinstance(arguments, MultiEdit) else [arguments]
    edits = [Edit(edit.old_string, edit.new_string, edit.replace_all) for edit in given]
    return reported(workspace, workspace.scope.multi_edit(arguments.path, edits))


def reported(workspace: Workspace, edited: Edited, noun: str = "replacement") -> ToolResult:
    """Note an edit as the model's own, and show it the changed lines."""
    workspace.seen.changed(edited.key, edited.before, edited.after)
    heading = f"Made {counted(edited.replacements, noun)} in {edited.path}:"
    return ToolResult(
        {"path": edited.path, "replacements": edited.replacements},
        "\n".join([heading, *_changed_lines(edited.revision)]),
        details={"diff": edited.diff},
    )


def _changed_lines(revision: Revision) -> list[str]:
    rows: list[str] = []
    for hunk in islice(hunks(revision.old_text, revision.new_text, revision.regions), SHOWN_LINES):
        lines = hunk.new_text.removesuffix("\n").split("\n", SHOWN_LINES + 1)[: SHOWN_LINES + 1]
        if len(hunk.new_text) > SHOWN_CHARACTERS:
            olds = chain(hunk.old_text.split("\n", len(lines)), repeat(""))
            lines = list(map(_around_change, lines, olds))
        rows += ["..."] * bool(rows) + numbered(lines, hunk.new_line).split("\n")
    if not revision.new_text:
        return ["[The file is empty now.]"]
    shown = rows[: fitting(rows[:SHOWN_LINES], SHOWN_BYTES)]
    return shown + ["[More lines changed. Read the file to see them.]"] * (len(shown) < len(rows))


def _around_change(line: str, old: str) -> str:
    if len(line) <= SHOWN_CHARACTERS:
        return line
    start = 0 if line == old else max(0, shared_start(old, line) - SHOWN_CHARACTERS // 4)
    end = start + SHOWN_CHARACTERS
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"


EDIT_FILE = FileTool(
    "edit_file",
    "Edit a file",
    "Replace exact text in a file. Copy old_string without the line numbers. It must occur once, "
    "unless replace_all is set. Shows the changed lines.",
    EditFile,
    _edit,
    changes_files=True,
)
MULTI_EDIT = FileTool(
    "multi_edit",
    "Make several edits",
    "Make several edit_file replacements in one file, in order, all or none.",
    MultiEdit,
    _edit,
    changes_files=True,
)
