"""Results in both directions: ours as MCP's, and another server's as ours."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from mcp import types
from pydantic_core import PydanticSerializationError, to_json

from scopefs.tools.result import Image, ToolResult, to_json_text
from scopefs.vfs.errors import ToolFailed

NOTES = "notes"
MAX_STRUCTURED_BYTES = 256 << 10

_ROW = re.compile(r"(.*?)(?:\t|:(\d+): )(.*)")


def to_mcp(result: ToolResult) -> types.CallToolResult:
    blocks: list[types.ContentBlock] = [types.TextContent(text=result.text)]
    for image in result.images:
        data = base64.b64encode(image.data).decode()
        blocks.append(types.ImageContent(data=data, mime_type=image.media_type))
    answer = types.CallToolResult(content=blocks, is_error=result.is_error)
    if (structured := _structured(result)) is not None:
        answer.structured_content = structured
    return answer


def _structured(result: ToolResult) -> dict[str, Any] | None:
    """Some clients show the model this alone, so it says all that the text does, or is left out."""
    content = result.content
    if result.truncated or not isinstance(content, dict):
        return None
    try:
        if len(to_json(content)) > MAX_STRUCTURED_BYTES:
            return None
    except PydanticSerializationError:  # A lone surrogate, which only the text is cleared of.
        return None
    notes = "\n".join(_unsaid(result.text, content))
    if not notes:
        return content
    return None if NOTES in content else {**content, NOTES: notes}


def _unsaid(text: str, content: dict[str, Any]) -> Iterator[str]:
    """The lines that are neither in the content, nor a row made of the fields of its records."""
    said = {to_json_text(content), *_lines_in(content)}
    records = (item for value in content.values() if isinstance(value, list) for item in value)
    fields = {str(field) for item in records if isinstance(item, dict) for field in item.values()}
    for line in text.split("\n"):
        row = _ROW.fullmatch(line)
        if line not in said and not (row and fields.issuperset(filter(None, row.groups()))):
            yield line


def _lines_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.split("\n")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _lines_in(item)


def from_mcp(answer: types.CallToolResult) -> ToolResult:
    pictures = [block for block in answer.content if isinstance(block, types.ImageContent)]
    images = tuple(Image(base64.b64decode(each.data), each.mime_type) for each in pictures)
    structured = answer.structured_content
    lines = [_text_of(block) for block in answer.content]
    if structured is not None and not any(block.type == "text" for block in answer.content):
        lines.insert(0, to_json_text(structured))
    text = "\n".join(lines)
    if answer.is_error:
        return ToolResult.failure(ToolFailed(text), details=structured).replace(images=images)
    return ToolResult(text if structured is None else structured, text, images=images)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ImageContent():
            return f"[An image: {block.mime_type}.]"
        case types.ResourceLink():
            return f"[A link to {block.name}: {block.uri}]"
    return f"[Content of type {block.type}, which cannot be shown.]"
