"""Our numbered pages as deepagents' windows: bare lines counted from 0, or base64."""

import base64
import re
from collections.abc import Iterator

from deepagents.backends.protocol import FileData, ReadResult
from deepagents.backends.utils import _get_backend_read_file_type

from scopefs.tools.files.workspace import Workspace
from scopefs.vfs.call import Raced, check_call, retrying
from scopefs.vfs.errors import TooLarge
from scopefs.vfs.formats.images import MAX_IMAGE_BYTES
from scopefs.vfs.reading import Page, read_page
from scopefs.vfs.volume import Blob

WINDOW_CHARACTERS = 500 << 10
SHOWN_CHARACTERS = 79_000
"""deepagents cuts a longer window before the model sees it."""

_NUMBER = re.compile(r"^\d+\t", re.MULTILINE)


def read(workspace: Workspace, path: str, offset: int, limit: int) -> ReadResult:
    # The middleware goes by the name alone, and would send a PDF's text on as if it were base64.
    if _get_backend_read_file_type(path) != "text":
        return _media(workspace, path)
    if limit <= 0:
        workspace.scope.stat(path)
        return ReadResult(file_data=_text(""), no_lines_requested=True)
    first = max(offset, 0) + 1
    pages = retrying(lambda: list(_pages(workspace, path, first, first + limit)))
    shown = 0
    for page, text in pages:
        if (shown := shown + len(text)) <= SHOWN_CHARACTERS:
            workspace.seen.page(page, text)
    return _window("".join(text for _, text in pages), first, pages[-1][0])


def _pages(workspace: Workspace, path: str, first: int, end: int) -> Iterator[tuple[Page, str]]:
    start, version, length = (first, 1), None, 0
    while start[0] < end and length < WINDOW_CHARACTERS:
        check_call()
        page = read_page(workspace.tree, path, start, end - start[0])
        if version not in (None, page.file.version):
            raise Raced
        text = _bare(page)
        yield page, text
        if page.following is None:
            return
        start, version, length = page.following, page.file.version, length + len(text)


def _bare(page: Page) -> str:
    """Without numbers, or the notice of a cut line, so that pages join up."""
    text = _NUMBER.sub("", page.content)
    if page.following and page.following[1] > 1:
        return text.rpartition("[line ")[0]
    return f"{text}\n" if page.content else ""


def _window(text: str, first: int, last_page: Page) -> ReadResult:
    if not text:
        return ReadResult(file_data=_text(""))
    if not text.endswith("\n"):
        whole_lines, ending, _ = text.rpartition("\n")
        text = whole_lines + ending or f"{text}[The rest of this line is too long to show.]\n"
    last = first + text.count("\n") - 1
    is_all = last_page.following is None or last == last_page.total_lines
    return ReadResult(
        file_data=_text(text.removesuffix("\n")),
        total_lines=last_page.total_lines,
        start_line=first,
        end_line=last,
        next_offset=None if is_all else last,
    )


def _media(workspace: Workspace, path: str) -> ReadResult:
    tree = workspace.tree
    found, file = tree.find_file(tree.tidy(path), length=MAX_IMAGE_BYTES)
    if file.size > (limit := min(MAX_IMAGE_BYTES, found.mount.limits.max_document_bytes)):
        raise TooLarge(
            f"This file has {file.size:,} bytes, and the most that can be shown is {limit:,}. "
            "If it is a document, grep it instead."
        )
    workspace.seen.wrote(found.key, Blob(file._replace(path=found.path), found.data))
    content = base64.b64encode(found.data).decode()
    return ReadResult(file_data=FileData(content=content, encoding="base64"))


def _text(content: str) -> FileData:
    return FileData(content=content, encoding="utf-8")
