"""`tool_search`, and the memory of which tools each session has found with it."""

import math
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext, session_key
from scopefs.tools.tool import Tool
from scopefs.vfs.forking import renew_after_fork

SEARCH_TOOL = "tool_search"
MAX_SESSIONS = 10_000
MAX_FOUND_PER_SESSION = 256
MAX_QUERY_CHARACTERS = 1000
MAX_HITS = 20
SHORTEST_PREFIX = 4
NAME_WEIGHT, HINT_WEIGHT, DESCRIPTION_WEIGHT = 3, 2, 1

_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class FoundTools:
    """Names by tenant and session. The session that was idle for longest is forgotten first."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[str, tuple[str, ...]] = OrderedDict()
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    def names(self, context: ToolContext) -> tuple[str, ...]:
        key = session_key(context)
        with self._lock:
            if key not in self._sessions:
                return ()
            self._sessions.move_to_end(key)
            return self._sessions[key]

    def add(self, context: ToolContext, names: Sequence[str]) -> None:
        key = session_key(context)
        with self._lock:
            earlier = [name for name in self._sessions.pop(key, ()) if name not in names]
            self._sessions[key] = (*earlier, *names)[-MAX_FOUND_PER_SESSION:]
            if len(self._sessions) > MAX_SESSIONS:
                self._sessions.popitem(last=False)


FOUND_IN_PROCESS = FoundTools()


class SearchArguments(Arguments):
    query: str = Field(
        max_length=MAX_QUERY_CHARACTERS, description="What you need to do, or a tool's name."
    )
    limit: int = Field(5, ge=1, le=MAX_HITS)


def search_tool(tools: Iterable[Tool], memory: Callable[[ToolContext], FoundTools]) -> Tool:
    """`tools` is a live view of a registry's."""

    def search(arguments: SearchArguments, context: ToolContext) -> dict[str, Any]:
        candidates = [tool for tool in tools if tool.deferred]
        hits = _rank(arguments.query, candidates)[: arguments.limit]
        if not hits:
            return {"tools": [], "note": f"None of {len(candidates)} tools match. Try other words."}
        memory(context).add(context, [hit.name for hit in hits])
        return {"tools": [hit.definition(context) for hit in hits]}

    description = "Find more tools by keywords. Those that it finds can be called from then on."
    return Tool(SEARCH_TOOL, description, search, parameters=SearchArguments, safety="read_only")


def _rank(query: str, tools: list[Tool]) -> list[Tool]:
    """A word counts for more where it names the tool, and where few tools have it."""
    if named := [tool for tool in tools if tool.name == query.strip()]:
        return named
    vocabularies = {tool: _vocabulary(tool) for tool in tools}
    scores = dict.fromkeys(tools, 0.0)
    for word in dict.fromkeys(_words(query)):
        weights = {tool: _weight(word, known) for tool, known in vocabularies.items()}
        having = sum(weight > 0 for weight in weights.values())
        for tool, weight in weights.items():
            scores[tool] += weight and weight * math.log(1 + len(tools) / having)
    return sorted(filter(scores.__getitem__, tools), key=lambda tool: -scores[tool])


def _words(text: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())


def _vocabulary(tool: Tool) -> dict[str, int]:
    return {
        **dict.fromkeys(_words(tool.description), DESCRIPTION_WEIGHT),
        **dict.fromkeys(_words(f"{tool.search_hint} {tool.label or ''}"), HINT_WEIGHT),
        **dict.fromkeys(_words(tool.name), NAME_WEIGHT),
    }


def _weight(word: str, vocabulary: dict[str, int]) -> int:
    """`invoices` finds `invoice`, and the other way round."""
    weights = (
        weight
        for known, weight in vocabulary.items()
        if min(len(word), len(known)) >= SHORTEST_PREFIX
        and (known.startswith(word) or word.startswith(known))
    )
    return vocabulary.get(word) or max(weights, default=0)
