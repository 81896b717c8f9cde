"""Lasting memories, kept as files so that they share the scope's tenancy, quota and search."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.limits import MAX_RESULT_BYTES
from scopefs.tools.result import ToolResult, to_json_text
from scopefs.tools.tool import Tool
from scopefs.vfs.errors import InvalidArguments, NotFound
from scopefs.vfs.pages import PAGE_BYTES
from scopefs.vfs.scope import Scope
from scopefs.vfs.text import decode

MEMORY_SECONDS = 15.0
MAX_CONTENT_CHARACTERS = 100_000
MAX_TAGS = 32
MAX_TAG_CHARACTERS = 100
MAX_RESULTS = 50
ID_LENGTH = 16

_TAGS_LINE = re.compile(r"\n\n<!-- (\[.*\]) -->\n?\Z")

Tag = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TAG_CHARACTERS)]


class Save(Arguments):
    content: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CONTENT_CHARACTERS),
    ]
    tags: list[Tag] | None = Field(None, max_length=MAX_TAGS)


class Search(Arguments):
    query: str
    top_k: int = Field(5, ge=1, le=MAX_RESULTS)


class Forget(Arguments):
    id: str


class _Memories:
    def __init__(self, folder: Scope, extension: str) -> None:
        self._folder = folder
        self._extension = extension

    def save(self, arguments: Save, context: ToolContext) -> dict[str, str]:
        """The id comes from the text, so a call that is repeated makes no second memory."""
        if "\0" in arguments.content:
            raise InvalidArguments("content cannot hold a NUL character. Remove it.")
        tags = json.dumps(list(dict.fromkeys(arguments.tags or ())), ensure_ascii=False)
        text = f"{arguments.content}\n\n<!-- {tags} -->\n"
        memory_id = hashlib.sha256(text.encode()).hexdigest()[:ID_LENGTH]
        self._folder.write(memory_id + self._extension, text)
        return {"id": memory_id}

    def search(self, arguments: Search, context: ToolContext) -> ToolResult:
        memories = []
        hits = self._folder.search(arguments.query, f"*{self._extension}", arguments.top_k)
        for hit in hits:
            with suppress(NotFound):  # It was forgotten a moment ago.
                content, tags = _parsed(decode(self._folder.read(hit.path)).shown())
                memory_id = hit.path.removesuffix(self._extension)
                memories.append(
                    {"id": memory_id, "content": content, "tags": tags, "score": hit.score}
                )
        found: dict[str, Any] = {"memories": memories, "truncated": hits.truncated}
        if hits.truncated:
            unread = ["Some memories were too large or could not be read."] * bool(hits.skipped)
            found["notice"] = " ".join([*hits.gaps, *unread])
        return ToolResult(found, _shown(found))

    def forget(self, arguments: Forget, context: ToolContext) -> dict[str, str]:
        try:
            self._folder.delete(arguments.id + self._extension)
        except NotFound:
            raise NotFound("No memory has that id. Search for it to get its id.") from None
        return {"id": arguments.id}


def _shown(found: dict[str, Any]) -> str:
    """Long memories share the room, so that one of them cannot push out the others."""
    text = to_json_text(found)
    if len(text.encode()) <= MAX_RESULT_BYTES:
        return text
    share = PAGE_BYTES // len(found["memories"])
    memories = [
        memory | {"content": _cut(memory["content"], share)} for memory in found["memories"]
    ]
    return to_json_text(found | {"memories": memories, "truncated": True})


def _cut(content: str, size: int) -> str:
    kept = content
    while (taken := len(to_json_text(kept).encode())) > size:
        kept = kept[: len(kept) * size // taken]
    return kept + " [It is cut here. Lower top_k to see more.]" * (kept != content)


def _parsed(text: str) -> tuple[str, list[str]]:
    """A memory that a person wrote or changed may have no tags."""
    if line := _TAGS_LINE.search(text):
        with suppress(ValueError):
            return text[: line.start()], list(map(str, json.loads(line[1])))
    return text.strip(), []


def memory_tools(scope: Scope, folder: str = "memories", extension: str = ".md") -> list[Tool]:
    """`memory_save`, `memory_search` and `memory_forget`. A read-only scope can only search."""
    files = scope.subtree(folder)
    if not files.tree.shows_file(f"memory{extension}"):
        raise ValueError(
            f"The scope excludes {extension} files in {folder!r}. Give another folder or extension."
        )
    memories = _Memories(files, extension)
    search = Tool(
        "memory_search",
        "Find saved memories by their words and tags, best first.",
        memories.search,
        parameters=Search,
        safety="read_only",
        timeout=MEMORY_SECONDS,
        only_uses_scope=True,
        label="Recall",
    )
    if files.read_only:
        return [search]
    save = Tool(
        "memory_save",
        "Remember a fact for later conversations. Write it so that it makes sense by itself.",
        memories.save,
        parameters=Save,
        timeout=MEMORY_SECONDS,
        only_uses_scope=True,
        label="Remember",
    )
    forget = Tool(
        "memory_forget",
        "Delete a memory that is wrong or out of date, by its id.",
        memories.forget,
        parameters=Forget,
        timeout=MEMORY_SECONDS,
        only_uses_scope=True,
        label="Forget",
    )
    return [save, search, forget]
