"""A registry as an MCP server: its tools are the list, and a call is a dispatch."""

import itertools
import signal
import sys
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    redirect_stdout,
)
from functools import cache
from importlib import metadata
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from scopefs.integrations.mcp.results import to_mcp
from scopefs.integrations.served import Served, registry_of
from scopefs.tools import Event, Registry, Tool, ToolContext
from scopefs.vfs.scope import Scope

NAME = "scopefs"

Request = ServerRequestContext[str]
ContextOf = Callable[[Request], AbstractContextManager[ToolContext]]


def mcp_server(tools: Served, *, name: str = NAME) -> Server[str]:
    """A server of the official SDK. Each connection to it is one session."""
    tenant = tools.tenant if isinstance(tools, Scope) else None

    def context_of(request: Request) -> AbstractContextManager[ToolContext]:
        return nullcontext(ToolContext(session_id=request.lifespan_context, tenant=tenant))

    return server_of(registry_of(tools), name, context_of)


def serve_stdio(tools: Served, *, name: str = NAME) -> None:
    """Serve until input ends, or Ctrl-C ends the process. Prints go to standard error."""
    server = mcp_server(tools, name=name)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            # The SDK diverts the descriptor, but what Python buffers would outlast that.
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    with _ending_on_interrupt():
        anyio.run(serve)


@contextmanager
def _ending_on_interrupt() -> Iterator[None]:
    """Python's own handler would wait for the thread that is reading standard input."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def server_of(registry: Registry, name: str, context_of: ContextOf) -> Server[str]:
    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        # Deferred tools too: a client can call only what is listed, and does its own searching.
        with context_of(request) as context:
            return types.ListToolsResult(tools=[_listed(tool, context) for tool in registry])

    async def call_tool(
        request: Request, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        with context_of(request) as shared:
            context = shared.replace(call_id=str(request.request_id), observer=_progress(request))
            return to_mcp(await registry.adispatch(call.name, call.arguments, context))

    def schema_of(name: str) -> dict[str, Any] | None:
        """Without this, the SDK lists every tool before each call over HTTP."""
        return registry[name].schema() if name in registry else None

    return Server(
        name,
        version=_version(),
        lifespan=_new_session,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=schema_of,
    )


def _listed(tool: Tool, context: ToolContext) -> types.Tool:
    definition = tool.definition(context)
    only_reads = tool.safety == "read_only"
    return types.Tool(
        name=tool.name,
        title=tool.label,
        description=definition["description"],
        input_schema=definition["parameters"],
        annotations=types.ToolAnnotations(
            title=tool.label,
            read_only_hint=only_reads,
            destructive_hint=not only_reads,
            idempotent_hint=only_reads,
            open_world_hint=not tool.only_uses_scope,
        ),
    )


def _progress(request: Request) -> Callable[[Event], Awaitable[None] | None]:
    steps = itertools.count(1)

    def observe(event: Event) -> Awaitable[None] | None:
        if event.kind != "progress":
            return None
        text = event.text.encode(errors="replace").decode()  # A lone surrogate ends the stream.
        return request.session.report_progress(next(steps), message=text)

    return observe


@asynccontextmanager
async def _new_session(_: Server[str]) -> AsyncIterator[str]:
    yield uuid.uuid4().hex


@cache
def _version() -> str:
    return metadata.version("scopefs")
