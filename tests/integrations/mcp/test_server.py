"""What a client sees, the same in process and over HTTP, in both eras of the protocol."""

import asyncio
import base64
import json
import sys
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client

import scopefs
from scopefs.integrations.mcp import mcp_app, mcp_server
from scopefs.integrations.mcp.results import to_mcp
from tests.integrations.mcp.serving import PATIENCE, PNG, LateWriter, serving


@pytest.fixture(params=["process-auto", "process-legacy", "http-auto", "http-legacy"])
def connect(request):
    transport, mode = request.param.split("-")

    @asynccontextmanager
    async def connected(tools):
        if transport == "process":
            async with Client(mcp_server(tools), mode=mode) as client:
                yield client
            return
        with serving(mcp_app(tools)) as url:
            async with Client(url, mode=mode) as client:
                yield client

    return connected


async def test_tools_are_listed_with_titles_annotations_and_the_registrys_schemas(connect, scope):
    async with connect(scope) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
    definitions = scopefs.Registry(scopefs.file_tools(scope)).definitions()
    assert [(tool.name, tool.description, tool.input_schema) for tool in listed.values()] == [
        (each["name"], each["description"], each["parameters"]) for each in definitions
    ]
    read, delete = listed["read_file"].annotations, listed["delete_file"].annotations
    assert listed["read_file"].title == "Read a file"
    assert (read.read_only_hint, read.destructive_hint, read.open_world_hint) == (
        True,
        False,
        False,
    )
    assert (delete.read_only_hint, delete.destructive_hint) == (False, True)


async def test_text_structure_and_images_arrive_and_each_form_says_how_to_go_on(connect, scope):
    scope.write_many({"a.md": "one\ntwo\n", "dot.png": PNG})
    async with connect(scope) as client:
        page = await client.call_tool("read_file", {"path": "a.md", "limit": 1})
        picture = await client.call_tool("read_file", {"path": "dot.png"})
    notice = "[Shown to line 1 of 2. Read on with offset 2.]"
    assert page.content[0].text == f"1\tone\n{notice}"
    assert page.structured_content["content"] == "1\tone"
    assert page.structured_content["notes"] == notice
    assert picture.content[1].mime_type == "image/png"
    assert base64.b64decode(picture.content[1].data) == PNG


async def test_every_failure_is_a_tool_error_and_an_unlisted_tool_does_not_run(connect, scope):
    @scopefs.tool
    def crash() -> None:
        raise RuntimeError("/srv/secret")

    calls = {
        "unknown_tool": ("write_file", {"path": "a.md", "content": "x"}),
        "not_found": ("read_file", {"path": "a.md"}),
        "invalid_arguments": ("read_file", {"file": 1}),
        "tool_crashed": ("crash", {}),
    }
    tools = scopefs.Registry([*scopefs.file_tools(scope), crash]).only(["read_file", "crash"])
    async with connect(tools) as client:
        for code, call in calls.items():
            result = await client.call_tool(*call)
            assert result.is_error
            assert result.structured_content["error"]["code"] == code
            assert "secret" not in result.model_dump_json()
    assert scope.list() == []


async def test_write_file_does_not_replace_a_change_made_since_the_read(connect, scope):
    scope.write("a.md", "first")
    async with connect(scope) as client:
        await client.call_tool("read_file", {"path": "a.md"})
        scope.write("a.md", "someone else's")
        result = await client.call_tool("write_file", {"path": "a.md", "content": "mine"})
    assert result.structured_content["error"]["code"] == "conflict"


async def test_progress_arrives_in_order(connect):
    @scopefs.tool(group="extended")
    def work(context: scopefs.ToolContext) -> str:
        context.progress("half")
        context.progress("most \udc80")
        return "done"

    heard = asyncio.Queue()

    async def hear(progress, total, message):
        heard.put_nowait((progress, message))

    async with connect([work]) as client, asyncio.timeout(PATIENCE):
        assert "work" in [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("work", progress_callback=hear)
        assert [await heard.get(), await heard.get()] == [(1, "half"), (2, "most ?")]
    assert (result.content[0].text, result.structured_content) == ("done", None)


async def test_a_cancelled_write_does_not_land_later(connect, scope):
    writer = LateWriter(scope)
    async with connect([writer.tool, *scopefs.file_tools(scope)]) as client:
        calling = asyncio.create_task(client.call_tool("write_late"))
        assert await asyncio.to_thread(writer.started.wait, PATIENCE)
        calling.cancel()
        assert await asyncio.to_thread(writer.ended.wait, PATIENCE / 2)
        assert (await client.call_tool("list_files")).structured_content["files"] == []


async def test_each_connection_is_a_session_of_its_own(scope):
    server = mcp_server(scope)
    scope.write("a.md", "first")
    async with Client(server) as one, Client(server) as other:
        await one.call_tool("read_file", {"path": "a.md"})
        assert not (await other.call_tool("write_file", {"path": "a.md", "content": "b"})).is_error
        assert (await one.call_tool("write_file", {"path": "a.md", "content": "c"})).is_error


@pytest.mark.parametrize(
    "result",
    [
        scopefs.ToolResult({"rows": "x" * 99}, "cut", truncated=True),
        scopefs.ToolResult({"rows": "x" * 300_000}, "a summary"),
        scopefs.ToolResult({"name": "\udc80"}, "?"),
        scopefs.ToolResult({"notes": "its own"}, "more to say"),
    ],
)
def test_structure_is_left_out_where_it_could_not_stand_in_for_the_text(result):
    assert to_mcp(result).structured_content is None


def test_notes_do_not_repeat_a_listing_or_its_hits(scope):
    scope.write_many({"a.md": "walrus\tat 9:30: late", "d/b.md": "walrus"})
    tools = scopefs.Registry(scopefs.file_tools(scope))
    for result in tools.dispatch("list_files"), tools.dispatch("search", {"query": "walrus"}):
        assert to_mcp(result).structured_content == result.content


@given(st.lists(st.text("ab\n ")), st.text("ab\n "))
def test_structure_keeps_the_content_and_every_line_of_the_text(values, text):
    structured = to_mcp(scopefs.ToolResult({"values": values}, text)).structured_content
    assert structured["values"] == values
    said = "\n".join([*values, structured.get("notes", "")]).split("\n")
    assert set(text.split("\n")) <= set(said)


NOISY_SERVER = """
import os, scopefs
from scopefs.integrations.mcp import serve_stdio

@scopefs.tool
def noisy() -> str:
    print("printed")
    os.system("echo spawned")
    return "done"

serve_stdio([noisy])
"""


async def test_stdout_carries_nothing_but_the_protocol():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", NOISY_SERVER, **pipes)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    for method, params in [("initialize", hello), ("tools/call", {"name": "noisy"})]:
        message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        process.stdin.write(json.dumps(message).encode() + b"\n")
        assert "result" in json.loads(await process.stdout.readline())
    rest, errors = await process.communicate(b"")
    assert (rest, sorted(errors.split()), process.returncode) == (b"", [b"printed", b"spawned"], 0)
