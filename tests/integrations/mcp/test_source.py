"""Another server's tools in a registry."""

import asyncio
import base64
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import MCPError, StdioServerParameters, types
from mcp.client.oauth import BearerAuth
from mcp.server import Server

import scopefs
from scopefs.integrations.mcp import McpSource, mcp_app, mcp_server
from tests.integrations.mcp.serving import PATIENCE, PNG, LateWriter, serving

ANYTHING = {"type": "object"}


def registry_with(source):
    return scopefs.Registry().with_sources([source])


def names(registry):
    return [tool.name for tool in registry if tool.group == "mcp"]


def scripted(answer):
    async def list_tools(request, params):
        return types.ListToolsResult(tools=[types.Tool(name="ask", input_schema=ANYTHING)])

    async def call_tool(request, params):
        if isinstance(answer, Exception):
            raise answer
        return answer

    return Server("scripted", on_list_tools=list_tools, on_call_tool=call_tool)


async def test_remote_tools_work_from_sync_and_async_dispatch(scope):
    scope.write("dot.png", PNG)
    with (
        serving(mcp_app({"key": scope}.get)) as url,
        McpSource(url, auth=BearerAuth("key"), prefix="far_") as source,
    ):
        tools = await scopefs.Registry().awith_sources([source])
        written = tools.dispatch("far_write_file", {"path": "a.md", "content": "hello"})
        read = await tools.adispatch("far_read_file", {"path": "a.md"})
        missing = tools.dispatch("far_read_file", {"path": "gone.md"})
        picture = tools.dispatch("far_read_file", {"path": "dot.png"})
    assert [each["name"] for each in tools.definitions()] == ["tool_search"]
    assert (written.content["created"], read.text) == (True, "1\thello")
    assert (missing.error.code, "gone.md" in missing.text) == ("tool_failed", True)
    assert picture.images == (scopefs.Image(PNG, "image/png"),)


@pytest.mark.parametrize(("trust", "safety"), [(False, "side_effecting"), (True, "read_only")])
def test_a_tool_counts_as_read_only_only_if_its_server_is_trusted(scope, trust, safety):
    with McpSource(mcp_server(scope), trust_annotations=trust) as source:
        tools = registry_with(source)
    assert (tools["grep"].safety, tools["write_file"].safety) == (safety, "side_effecting")


def test_every_page_is_listed_and_a_bad_tool_loses_no_other():
    pages = {
        None: [("first", ANYTHING), ("no_object", {"type": "string"}), ("no_schema", None)],
        "2": [("bad_type", {**ANYTHING, "properties": {"a": {"type": "txt"}}}), ("a.b", ANYTHING)],
    }

    async def unchecked(request, call_next):
        page = await call_next(request)
        if request.method != "tools/list":
            return page
        cursor = (request.params or {}).get("cursor")
        tools = [{"name": name, "inputSchema": schema} for name, schema in pages[cursor]]
        return {**page, "tools": tools, **({} if cursor else {"nextCursor": "2"})}

    server = scripted(types.CallToolResult(content=[types.TextContent(text="ran")]))
    server.middleware.append(unchecked)
    with serving(server.streamable_http_app()) as url, McpSource(url + "/mcp") as source:
        tools = registry_with(source)
        renamed, first = names(tools)
        assert (renamed[:4], first, tools.dispatch(renamed).text) == ("a_b_", "first", "ran")


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (types.CallToolResult(content=[], structured_content={"a": 1}), '{"a":1}'),
        (
            types.CallToolResult(
                content=[
                    types.EmbeddedResource(
                        resource=types.TextResourceContents(uri="x:a", text="in")
                    ),
                    types.AudioContent(data=base64.b64encode(b"x").decode(), mime_type="audio/wav"),
                ]
            ),
            "in\n[Content of type audio, which cannot be shown.]",
        ),
        (MCPError(-32602, "See https://u:key@db/x"), "The tool's server refused: See [a URL]"),
    ],
)
def test_every_kind_of_answer_becomes_text(answer, text):
    with McpSource(scripted(answer)) as source:
        assert registry_with(source).dispatch("ask").text == text


def test_progress_reaches_the_hosts_observer():
    heard = threading.Event()

    @scopefs.tool
    def work(context: scopefs.ToolContext) -> bool:
        context.progress("half")
        return heard.wait(PATIENCE)

    context = scopefs.ToolContext(observer=lambda event: event.text == "half" and heard.set())
    with serving(mcp_app([work])) as url, McpSource(url) as source:
        assert registry_with(source).dispatch("work", None, context).text == "true"


@pytest.mark.parametrize("ending", ["cancelled", "timeout", "task"])
async def test_a_call_that_ends_here_is_cancelled_there(scope, ending):
    writer, stop = LateWriter(scope), threading.Event()
    context = scopefs.ToolContext(cancellation=stop)
    timeout = 1 if ending == "timeout" else None
    with serving(mcp_app([writer.tool])) as url, McpSource(url, timeout=timeout) as source:
        tools = registry_with(source)
        if ending == "task":
            task = asyncio.create_task(tools.adispatch("write_late"))
            assert await asyncio.to_thread(writer.started.wait, PATIENCE)
            task.cancel()
        else:
            with ThreadPoolExecutor() as pool:
                calling = pool.submit(tools.dispatch, "write_late", None, context)
                assert writer.started.wait(PATIENCE)
                if ending == "cancelled":
                    stop.set()
                assert calling.result().error.code == ending
        assert await asyncio.to_thread(writer.ended.wait, PATIENCE / 2)
    assert scope.list() == []


MORTAL_SERVER = """
import os, scopefs
from scopefs.integrations.mcp import serve_stdio

serve_stdio([
    scopefs.Tool("pid", "", lambda: os.getpid()),
    scopefs.Tool("die", "", lambda: os._exit(1)),
])
"""


def test_a_command_is_started_once_again_after_it_dies_and_ended_on_close():
    command = StdioServerParameters(command=sys.executable, args=["-c", MORTAL_SERVER])
    with McpSource(command) as source:
        tools = registry_with(source)
        first = tools.dispatch("pid").text
        assert tools.dispatch("pid").text == first
        assert "unknown" in tools.dispatch("die").text
        second = int(tools.dispatch("pid").text)
        assert second != int(first)
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_a_server_that_is_down_adds_nothing_and_fails_calls_without_its_address(scope):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with McpSource(f"http://127.0.0.1:{unused.getsockname()[1]}") as source:
            assert names(registry_with(source)) == []
    with serving(mcp_app(scope)) as url:
        source = McpSource(url)
        tools = registry_with(source)
    with source:
        for result in (tools.dispatch("list_files"), tools.dispatch("list_files")):
            assert result.error.code == "tool_failed"
            assert "127.0.0.1" not in result.text
