"""A tool's result as HTML, for notebooks. Whatever has no view of its own shows as its text."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from scopefs.tools.result import ToolResult
from scopefs.vfs.display import (
    FAINT,
    RED,
    STRONG,
    block,
    diff_html,
    hit_row,
    spans_of_words,
    styled,
)
from scopefs.vfs.errors import Error
from scopefs.vfs.grep import Matcher

_BOXES = {"pending": ("☐", ""), "in_progress": ("◐", STRONG), "completed": ("☑", FAINT)}


def result_html(result: ToolResult) -> str:
    if result.error:
        return block([styled(result.error.code, RED), *_plain(result.text)])
    try:
        return _VIEWS[result.tool_name or ""](result)
    except (LookupError, TypeError, Error):  # Another tool, or a result that a hook has changed.
        return block(_plain(result.text)) + "".join(
            f'<img src="data:{escape(image.media_type)};base64,{b64encode(image.data).decode()}">'
            for image in result.images
        )


def _plain(text: str) -> Iterator[str]:
    return map(styled, text.split("\n"))


def _with_notices(rows: list[str], result: ToolResult) -> str:
    """The text has a line for each row, and then says what was left out."""
    return block([*rows, *(styled(line, FAINT) for line in result.text.split("\n")[len(rows) :])])


def _grep(result: ToolResult) -> str:
    asked: dict[str, Any] = result.details
    matcher = Matcher(
        asked["pattern"], case_insensitive=asked["case_insensitive"], literal=asked["literal"]
    )
    unmatched = FAINT if asked["output_mode"] == "content" else ""
    rows = []
    for entry, (path, line) in zip(result.content["matches"], asked["places"], strict=False):
        text = entry.removeprefix(place := f"{path}:{line}:")
        is_hit = text != entry
        rows.append(
            hit_row(place, text, matcher.spans(text)) if is_hit else styled(entry, unmatched)
        )
    return _with_notices(rows, result)


def _search(result: ToolResult) -> str:
    words = result.details["highlights"]
    rows = [
        hit_row(
            f"{hit['path']}:{hit['line']}: ", hit["snippet"], spans_of_words(hit["snippet"], words)
        )
        for hit in result.content["hits"]
    ]
    return _with_notices(rows, result)


def _plan(result: ToolResult) -> str:
    boxes = ((*_BOXES[todo["status"]], todo["content"]) for todo in result.content["todos"])
    rows = [styled(f"{box} {content}", style) for box, style, content in boxes]
    return block(rows or [styled("The plan is empty.", FAINT)])


def _edit(result: ToolResult) -> str:
    return diff_html(result.details["diff"])


_VIEWS: dict[str, Callable[[ToolResult], str]] = {
    "edit_file": _edit,
    "multi_edit": _edit,
    "grep": _grep,
    "search": _search,
    "todo_write": _plan,
}
