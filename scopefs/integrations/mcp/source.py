"""Another MCP server's tools, as a tool source for a registry."""

import logging
import re
import zlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Self

import httpx2
from anyio import to_thread
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client import Transport
from mcp.server import MCPServer, Server
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from scopefs.integrations.mcp.connection import Connection, Unreachable
from scopefs.integrations.mcp.results import from_mcp
from scopefs.tools import Tool, ToolContext, ToolResult
from scopefs.vfs.errors import ToolFailed

logger = logging.getLogger(__name__)

CALL_SECONDS = 60.0
MAX_PAGES = 1000
MAX_NAME_CHARACTERS = 64

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_URL = re.compile(r"https?://\S+")

Remote = str | StdioServerParameters | Server[Any] | MCPServer[Any] | Callable[[], Transport]


class McpSource:
    """Give it to `Registry.with_sources`. One connection serves every run, until `close`.

    `server` is a URL, a command, a server in this process, or a function that makes a transport.
    """

    def __init__(
        self,
        server: Remote,
        *,
        auth: httpx2.Auth | None = None,
        prefix: str = "",
        timeout: float | None = CALL_SECONDS,
        always_load: bool = False,
        trust_annotations: bool = False,
    ) -> None:
        self._connection = Connection(partial(_new_client, server, auth))
        self._prefix = prefix
        self._timeout = timeout
        self._always_load = always_load
        self._trust_annotations = trust_annotations

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    async def __call__(self, context: ToolContext) -> list[Tool]:
        try:
            listed = await self._connection.use(_all_tools)
        except (ConnectionClosedError, SessionNotFoundError):
            listed = await self._connection.use(_all_tools)  # It was lost while idle.
        return [self._tool(each) for each in listed]

    def _tool(self, listed: types.Tool) -> Tool:
        hints = listed.annotations or types.ToolAnnotations()
        # A tool that only reads skips approval, so a server's word for it is not enough.
        only_reads = self._trust_annotations and hints.read_only_hint

        async def call(arguments: dict[str, Any], context: ToolContext) -> ToolResult:
            return await self._call(listed.name, arguments, context)

        return Tool(
            _safe_name(self._prefix + listed.name),
            listed.description or "",
            call,
            parameters=listed.input_schema,
            safety="read_only" if only_reads else "side_effecting",
            timeout=self._timeout,
            label=listed.title or hints.title,
            group="mcp",
            always_load=self._always_load,
        )

    async def _call(self, name: str, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            text = message or (f"{progress:g} of {total:g}" if total else f"{progress:g}")
            await to_thread.run_sync(context.progress, text)  # An observer may block.

        def send(client: Client) -> Awaitable[types.CallToolResult]:
            return client.call_tool(name, arguments, progress_callback=report)

        try:
            return from_mcp(await self._connection.use(send))
        except (Unreachable, SessionNotFoundError) as error:
            raise ToolFailed(
                "The tool's server could not be reached, so it did not run. Try again later.",
                detail=repr(error.__cause__ or error),
            ) from error
        except ConnectionClosedError as error:
            raise ToolFailed(
                "The tool's server went away. Whether the call changed anything is unknown.",
                detail=repr(error),
            ) from error
        except MCPError as error:
            # The SDK words some of these itself, and may name a URL.
            said = _URL.sub("[a URL]", error.message)
            raise ToolFailed(f"The tool's server refused: {said}", detail=repr(error)) from error


def _new_client(server: Remote, auth: httpx2.Auth | None) -> Client:
    async def drop_malformed_tools(message: Any, send: Callable[[Any], Awaitable[Any]]) -> Any:
        """The SDK would refuse the whole list for one of them."""
        page = await send(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        is_valid = partial(_is_valid, page, client.protocol_version)
        return {**page, "tools": list(filter(is_valid, page["tools"]))}

    client = Client(
        server() if callable(server) else server,
        auth=auth,
        middleware=[drop_malformed_tools],
        keep_open_on_network_error=isinstance(server, str),
        # A result that breaks its own schema still tells the model what the call did.
        validate_tool_results=False,
    )
    return client


def _is_valid(page: dict[str, Any], protocol_version: str, tool: object) -> bool:
    try:
        validate_server_result("tools/list", protocol_version, {**page, "tools": [tool]})
        types.Tool.model_validate(tool)
    except ValidationError as error:
        logger.warning("A malformed tool of an MCP server was left out: %s", error)
        return False
    return True


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"The server's list of tools did not end after {MAX_PAGES} pages.")


def _safe_name(name: str) -> str:
    """One that every model provider accepts. A checksum keeps changed names apart."""
    if len(name) <= MAX_NAME_CHARACTERS and not _NOT_IN_A_NAME.search(name):
        return name
    mark = f"_{zlib.crc32(ascii(name).encode()):08x}"
    return _NOT_IN_A_NAME.sub("_", name)[: MAX_NAME_CHARACTERS - len(mark)] + mark
