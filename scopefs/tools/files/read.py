"""`read_file`."""

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import visibility
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import Image, ToolResult
from scopefs.vfs.formats.notebooks import is_notebook
from scopefs.vfs.pages import PAGE_LINES
from scopefs.vfs.reading import Page, Picture, read_file
from scopefs.vfs.volume import Blob


class ReadFile(Arguments):
    path: str
    offset: int = Field(1, description="First line, from 1.")
    limit: int = Field(PAGE_LINES, description="Most lines to show.")
    column: int = Field(1, description="Only to go on in a line that was cut.")


def _read(workspace: Workspace, arguments: ReadFile) -> ToolResult:
    # Models that count from 0 can only mean the start.
    offset, column = arguments.offset or 1, arguments.column or 1
    page = read_file(workspace.tree, arguments.path, (offset, column), arguments.limit)
    if isinstance(page, Picture):
        workspace.seen.wrote(page.key, Blob(page.file, page.data))
        return _image(page)
    text = _shown(page)
    workspace.seen.page(page, text)
    content = {
        "path": page.file.path,
        "content": page.content,
        "content_type": page.file.content_type,
        "size": page.file.size,
        "offset": offset,
        "total_lines": page.total_lines,
        "truncated": page.following is not None,
    }
    return ToolResult(content, text)


def _image(picture: Picture) -> ToolResult:
    path, size = picture.file.path, picture.file.size
    content = {
        "path": path,
        "content": "",
        "content_type": picture.media_type,
        "size": size,
        "offset": 1,
        "total_lines": 0,
        "truncated": False,
    }
    text = f"[{path} is an image: {picture.media_type}, {size:,} bytes.]"
    return ToolResult(content, text, images=(Image(picture.data, picture.media_type),))


def _shown(page: Page) -> str:
    lines = [page.content or "[The file is empty.]"]
    if page.guessed_encoding:
        lines.insert(0, f"[Not UTF-8. Read as {page.guessed_encoding}, which is a guess.]")
    if page.misnamed and page.content:
        claim = "a valid notebook" if is_notebook(page.key) else "the document that its name says"
        lines.insert(0, f"[This is not {claim}, so it is shown as plain text.]")
    if page.following and page.following[1] == 1:
        line = page.following[0]
        total = "" if page.total_lines is None else f" of {page.total_lines}"
        lines.append(f"[Shown to line {line - 1}{total}. Read on with offset {line}.]")
    return "\n".join(lines)


def _describe(workspace: Workspace) -> str:
    return (
        "Read a file as numbered lines (number, tab, text), up to 2000 lines or 40 KiB a call. "
        "Also reads PDF, Office files, notebooks and images. "
        f"Paths are relative, with / between folders.{visibility(workspace.tree)}"
    )


READ_FILE = FileTool("read_file", "Read a file", _describe, ReadFile, _read)
