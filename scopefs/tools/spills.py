"""Keeps results that are over the cap in the tenant's bookkeeping, with two tools to reach them.

Each session has a folder, and the tools are the file tools over that folder alone. Nothing is held
in the process, so any server can read what another has kept.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pydantic import Field
from pydantic_core import to_json

from scopefs.tools import limits
from scopefs.tools.arguments import Arguments, shorten
from scopefs.tools.context import ToolContext, session_key
from scopefs.tools.files.grep import GREP
from scopefs.tools.files.read import READ_FILE
from scopefs.tools.files.workspace import FILE_TOOL_SECONDS, FileTool, Workspace
from scopefs.tools.result import ToolResult, to_json_text
from scopefs.tools.tool import Tool
from scopefs.tools.waiting import WatchedCall
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import Error, NotFound
from scopefs.vfs.pages import PAGE_LINES
from scopefs.vfs.paths import parent_of
from scopefs.vfs.policy import MIB
from scopefs.vfs.scope import Scope
from scopefs.vfs.volume import FileInfo

PREVIEW_BYTES = 4 << 10
KEPT_SECONDS = 24 * 60 * 60
MAX_SPILL_BYTES = 64 * MIB
MAX_SESSION_SPILLS = 100
MAX_TENANT_SPILLS = 1000
MAX_TENANT_BYTES = 256 * MIB
ID_BYTES = 6

_ID = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")


class _OfResult(Arguments):
    id: str = Field(description="From the notice in the result that was cut.")


class ReadResult(_OfResult):
    offset: int = Field(1, description="First line, from 1.")
    limit: int = Field(PAGE_LINES, description="Most lines to show.")
    column: int = Field(1, description="Only to go on in a line that was cut.")


class GrepResult(_OfResult):
    pattern: str = Field(description="A regular expression.")
    case_insensitive: bool = False
    literal: bool = False
    context: int = Field(0, ge=0, le=5, description="Lines around each match.")
    cursor: str | None = None


class Spills:
    def __init__(self, scope: Scope) -> None:
        if not isinstance(scope, Scope):
            raise TypeError(f"spill must be the tenant's Scope, not a {type(scope).__name__}.")
        self._kept = place_for(scope, "results")
        self._own_folder = os.urandom(16).hex()
        self.tools = (
            self._tool("read", "Read", ReadResult, READ_FILE, "path"),
            self._tool("grep", "Search", GrepResult, GREP, "path_glob"),
        )

    def call(self) -> WatchedCall:
        """Keeping has a time of its own, since the tool may have used all of the call's."""
        call = WatchedCall(ToolContext(), time.monotonic() + FILE_TOOL_SECONDS)
        call.lane = self._kept.tree.home.identity
        return call

    def keep(self, result: ToolResult, cap: int, context: ToolContext) -> str:
        """Store the whole result, and give the text to show in its place."""
        name, folder = os.urandom(ID_BYTES).hex(), self._folder(context)
        self._kept.write(f"{folder}/{name}", _as_lines(result), content_type="text/plain")
        with suppress(Error):  # The result is safe, and the next one tidies up again.
            tidy(self._kept, f"{folder}/{name}", KEPT_SECONDS)
        advice = f"Use tool_result_read or tool_result_grep with id {name}."
        return limits.cut(result.text, min(cap, PREVIEW_BYTES), advice)

    def _tool(
        self, action: str, verb: str, parameters: type[Arguments], reused: FileTool, id_as: str
    ) -> Tool:
        return Tool(
            f"tool_result_{action}",
            f"{verb} the whole of a tool result that was too large to show, as numbered lines.",
            partial(self._run, reused, id_as),
            parameters=parameters,
            safety="read_only",
            timeout=FILE_TOOL_SECONDS,
            label=f"{verb} a large result",
            max_result_bytes=None,  # They answer in pages, and so are never spilled themselves.
            only_uses_scope=True,
            lane=self._kept.tree.home.identity,
        )

    def _run(
        self, reused: FileTool, id_as: str, arguments: _OfResult, context: ToolContext
    ) -> ToolResult:
        results = self._kept.subtree(self._folder(context))
        given = reused.parameters(**arguments.model_dump(exclude={"id"}), **{id_as: arguments.id})
        with suppress(NotFound):
            file = _ID.fullmatch(arguments.id) and results.stat(arguments.id)
            if file and not _has_expired(file, KEPT_SECONDS):
                return reused.function(Workspace(results), given)
        raise NotFound(
            f"No result with id {shorten(arguments.id)} is kept for this session. It may have "
            "expired. Check the id, or make the call again."
        )

    def _folder(self, context: ToolContext) -> str:
        key = session_key(context)
        return key if context.session_id else f"{key}-{self._own_folder}"


def place_for(scope: Scope, name: str) -> Scope:
    """A place in the bookkeeping. A folder that is served read-only has it in memory."""
    if scope.read_only and (scratch := scope.tree.home.state.scratch):
        scope = Scope.of(Drive(scratch, ""), {})
    return scope.private(name).restrict(max_file_bytes=MAX_SPILL_BYTES)


def tidy(kept: Scope, sparing: str, seconds: float) -> None:
    """Delete what is older than `seconds`, and then the oldest of what is past a limit."""
    # Some stores keep whole seconds, so time alone may not put the newest first.
    files = sorted(kept.list(), key=lambda file: (file.path != sparing, -file.modified))
    for file in _surplus(files, seconds):
        with suppress(NotFound):  # Another call was tidying too.
            kept.delete(file.path)


def _surplus(newest_first: list[FileInfo], seconds: float) -> Iterator[FileInfo]:
    sessions: Counter[str] = Counter()
    count = size = 0
    for file in newest_first:
        session = parent_of(file.path)
        if (
            _has_expired(file, seconds)
            or sessions[session] >= MAX_SESSION_SPILLS
            or count >= MAX_TENANT_SPILLS
            or size + file.size > MAX_TENANT_BYTES
        ):
            yield file
        else:
            sessions[session] += 1
            count, size = count + 1, size + file.size


def _has_expired(file: FileInfo, seconds: float) -> bool:
    return time.time() - file.modified > seconds


def _as_lines(result: ToolResult) -> bytes:
    """Our JSON is one long line, which suits neither tool, and a NUL would make a file binary."""
    if not isinstance(result.content, str) and result.text == to_json_text(result.content):
        return to_json(result.content, indent=1)
    return result.text.replace("\0", "\N{SYMBOL FOR NULL}").encode()
