"""The tools of one agent: what to offer the model, and the way in for its calls."""

import copy
import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from scopefs.tools import batches, discovery, limits
from scopefs.tools.arguments import shorten
from scopefs.tools.context import ToolContext
from scopefs.tools.events import Observer
from scopefs.tools.middleware import Middleware, Request
from scopefs.tools.pipeline import AfterHook, Pipeline
from scopefs.tools.result import RawArguments, ToolCall, ToolResult
from scopefs.tools.sources import ToolSource, ask_sources
from scopefs.tools.tool import Tool
from scopefs.tools.waiting import BLOCKING, Waiter, finish
from scopefs.vfs.errors import Error, UnknownTool

if TYPE_CHECKING:
    from scopefs.tools.files.seen import Seen
    from scopefs.vfs.scope import Scope

MAX_SUGGESTED_TOOLS = 30

_NO_CONTEXT = ToolContext()


class Registry:
    """Cheap enough to build for each request, and safe to dispatch on from many threads.

    `after` hooks may change a result. `spill` keeps results over `max_result_bytes` whole, in that
    scope's bookkeeping. With a `tenant`, what a session has found through `tool_search` outlives
    this registry.
    """

    def __init__(
        self,
        tools: Iterable[Tool] = (),
        *,
        middleware: Iterable[Middleware] = (),
        after: Iterable[AfterHook] = (),
        observers: Iterable[Observer] = (),
        max_result_bytes: int | None = limits.MAX_RESULT_BYTES,
        spill: "Scope | None" = None,
        tenant: str | None = None,
    ) -> None:
        limits.check_cap(max_result_bytes)
        spills = None
        if spill is not None:
            from scopefs.tools.spills import Spills

            spills = Spills(spill)
        self._pipeline = Pipeline(
            tuple(middleware), tuple(after), tuple(observers), max_result_bytes, spills
        )
        self._tenant = tenant
        self._tools: dict[str, Tool] = {}
        self._seen: dict[Seen, None] = {}
        self._search: Tool | None = None
        self._found: discovery.FoundTools | None = None
        for tool in (*tools, *(spills.tools if spills else ())):
            self.register(tool)

    def register(self, tool: Tool) -> Tool:
        """Raises `ValueError` for an empty or taken name, or a schema that is not valid."""
        if not isinstance(tool, Tool):
            raise TypeError(f"Expected a Tool, not {tool!r}. Wrap a function with scopefs.tool.")
        tool.prepare()
        if self._search and tool.name == self._search.name:
            del self._tools[tool.name]  # Ours gives way to the host's own.
            self._search = None
        if tool.name in self._tools:
            raise ValueError(f"A tool named {tool.name} is registered already.")
        if tool.deferred and tool.name != discovery.SEARCH_TOOL:
            self._offer_search()  # First, so that what it finds does not move it in the prompt.
        self._tools[tool.name] = tool
        if tool.seen:
            self._seen[tool.seen] = None
        return tool

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __iter__(self) -> Iterator[Tool]:
        """Every tool that can be called, whether or not it is offered yet."""
        return iter(self._tools.values())

    def __repr__(self) -> str:
        return f"<Registry of {', '.join(self._tools) or 'no tools'}>"

    def definitions(
        self, names: Iterable[str] | None = None, context: ToolContext | None = None
    ) -> list[dict[str, Any]]:
        """What to offer the model: the tools named, or else the core and those found so far."""
        context = self._context(context)
        if names is None:
            return [tool.definition(context) for tool in self._offered(context)]
        wanted = _name_set(names)
        return [tool.definition(context) for tool in self if tool.name in wanted]

    def dispatch(
        self, name: str, arguments: RawArguments = None, context: ToolContext | None = None
    ) -> ToolResult:
        """Run one call. A failure comes back as a result, and is not raised."""
        context = self._context(context)
        call = ToolCall(context.call_id, name, arguments)
        return finish(self._pipeline.dispatch(self._find(name, context), call, context, BLOCKING))

    async def adispatch(
        self, name: str, arguments: RawArguments = None, context: ToolContext | None = None
    ) -> ToolResult:
        context = self._context(context)
        call = ToolCall(context.call_id, name, arguments)
        return await self._pipeline.dispatch(self._find(name, context), call, context, _awaiting())

    def dispatch_many(
        self,
        calls: Iterable[ToolCall],
        context: ToolContext | None = None,
        strategy: batches.Strategy = "auto",
        *,
        steer: batches.Steer | None = None,
    ) -> list[ToolResult]:
        """A result for each call, in order. By default only neighbouring reads run together.

        `steer` gets the results so far between groups, and skips the rest by returning True, or a
        reason for the model.
        """
        return finish(self._batch(list(calls), context, strategy, steer, BLOCKING))

    async def adispatch_many(
        self,
        calls: Iterable[ToolCall],
        context: ToolContext | None = None,
        strategy: batches.Strategy = "auto",
        *,
        steer: batches.Steer | None = None,
    ) -> list[ToolResult]:
        return await self._batch(list(calls), context, strategy, steer, _awaiting())

    def preview(
        self, name: str, arguments: RawArguments = None, context: ToolContext | None = None
    ) -> str | None:
        """The diff that a call would make, or None if the tool has no preview.

        Raises the `Error` that the call would fail with.
        """
        context = self._context(context)
        found = self._find(name, context)
        if isinstance(found, Error):
            raise found
        return Request(ToolCall(context.call_id, name, arguments), found, context).preview()

    def only(self, names: Iterable[str]) -> "Registry":
        """A registry with the same settings that knows no other tools, as for a sub-agent."""
        wanted = _name_set(names)
        if unknown := sorted(wanted - self._tools.keys()):
            raise ValueError(f"No such tools in this registry: {', '.join(unknown)}")
        if spills := self._pipeline.spills:
            wanted.update(tool.name for tool in spills.tools)
        return self._derive(tool for tool in self if tool.name in wanted)

    def with_sources(
        self, sources: Iterable[ToolSource], context: ToolContext | None = None
    ) -> "Registry":
        """A registry for one run: these tools, and then what each source offers now."""
        return self._extend(finish(ask_sources(list(sources), self._context(context), BLOCKING)))

    async def awith_sources(
        self, sources: Iterable[ToolSource], context: ToolContext | None = None
    ) -> "Registry":
        return self._extend(await ask_sources(list(sources), self._context(context), _awaiting()))

    async def _batch(
        self,
        calls: Sequence[ToolCall],
        given: ToolContext | None,
        strategy: batches.Strategy,
        steer: batches.Steer | None,
        waiter: Waiter,
    ) -> list[ToolResult]:
        context = self._context(given)

        def only_reads(call: ToolCall) -> bool:
            tool = self._tools.get(str(call.name))
            return tool is None or tool.safety == "read_only"

        async def dispatch(call: ToolCall, skipped: Error | None, waiter: Waiter) -> ToolResult:
            found = skipped or self._find(call.name, context)
            return await self._pipeline.dispatch(found, call, context, waiter)

        groups = batches.group_calls(calls, strategy, only_reads)
        return await batches.run_groups(groups, dispatch, steer, context, waiter)

    def _context(self, context: ToolContext | None) -> ToolContext:
        context = context or _NO_CONTEXT
        if len(self._seen) > 1:
            context = context.replace(seen=min(self._seen, key=lambda seen: seen.is_guest))
        return context if self._tenant is None else context.replace(tenant=self._tenant)

    def _find(self, name: str, context: ToolContext) -> Tool | Error:
        if isinstance(name, str) and name in self._tools:
            return self._tools[name]
        shown = shorten(str(name))
        offered = [tool.name for tool in self._offered(context)]
        if len(offered) > MAX_SUGGESTED_TOOLS:
            offered = difflib.get_close_matches(shown, offered, MAX_SUGGESTED_TOOLS, cutoff=0)
        advice = f"Use one of: {', '.join(offered)}." if offered else "Go on without tools."
        return UnknownTool(f"There is no tool named `{shown}`. {advice}")

    def _offered(self, context: ToolContext) -> Iterable[Tool]:
        if self._search is None:
            return self._tools.values()
        found = self._memory(context).names(context)
        return [tool for tool in self if not tool.deferred or tool.name in found]

    def _memory(self, context: ToolContext) -> discovery.FoundTools:
        """Session ids may repeat between tenants, so only both together reach beyond a registry."""
        if context.tenant and context.session_id:
            return discovery.FOUND_IN_PROCESS
        assert self._found is not None
        return self._found

    def _offer_search(self) -> None:
        if discovery.SEARCH_TOOL in self._tools:
            return  # Ours, or else the host's own, beside which every tool is offered at once.
        self._found = self._found or discovery.FoundTools()
        self._search = self.register(discovery.search_tool(self, self._memory))

    def _derive(self, tools: Iterable[Tool]) -> "Registry":
        derived = copy.copy(self)
        derived._tools, derived._seen, derived._search = {}, {}, None
        for tool in tools:
            if tool is not self._search:
                derived.register(tool)
        return derived

    def _extend(self, added: list[Tool]) -> "Registry":
        # Made here, so that every run derived from this registry remembers in the same place.
        self._found = self._found or discovery.FoundTools()
        extended = self._derive(self)
        if any(tool.deferred and tool.name not in self for tool in added):
            extended._offer_search()
        for tool in added:
            if tool.name not in extended:
                extended.register(tool)
        return extended


def _name_set(names: Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)


def _awaiting() -> Waiter:
    from scopefs.tools.awaiting import Awaiting

    return Awaiting()
