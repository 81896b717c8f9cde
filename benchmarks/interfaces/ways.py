"""Each interface as a context manager that gives `call(name, arguments)`, which raises on failure.

`scope` is open already. A way that runs in another process opens `location` for itself.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import scopefs
from tests.servers.s3 import free_ports

COMMAND = [sys.executable, "-m", "scopefs.cli"]
START_SECONDS = 60


def registry(scope):
    return scopefs.Registry(scopefs.file_tools(scope))


def text_of(result):
    if result.is_error:
        raise result.error
    return result.text


@contextmanager
def event_loop():
    with asyncio.Runner() as runner:
        yield runner.get_loop().run_until_complete


@contextmanager
def methods(scope, location):
    by_tool = {
        "read_file": scope.read_page,
        "list_files": scope.list,
        "write_file": scope.write,
        "delete_file": scope.delete,
        "edit_file": scope.edit,
        "move_file": scope.move,
    }
    yield lambda name, arguments: (by_tool.get(name) or getattr(scope, name))(*arguments.values())


@contextmanager
def dispatch(scope, location):
    tools = registry(scope)
    yield lambda name, arguments: text_of(tools.dispatch(name, json.dumps(arguments)))


@contextmanager
def adispatch(scope, location):
    tools = registry(scope)
    with event_loop() as run:
        yield lambda name, arguments: text_of(run(tools.adispatch(name, json.dumps(arguments))))


@contextmanager
def mcp_client(server):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(name, arguments):
            result = portal.call(client.call_tool, name, arguments)
            assert not result.is_error, result
            return result.content[0].text

        yield call


def mcp_on_stdio(scope, location):
    program, *arguments = [*COMMAND, "mcp", location, "--tenant", scope.tenant]
    return mcp_client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ)))


@contextmanager
def mcp_on_http(scope, location):
    [port] = free_ports(1)
    command = [*COMMAND, "mcp", location, "--tenant", scope.tenant, "--http", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_listening(server, port)
            with mcp_client(f"http://127.0.0.1:{port}/mcp") as call:
                yield call
        finally:
            server.terminate()


def wait_until_listening(server, port):
    give_up_at = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < give_up_at:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError(f"{server.args} did not start.")


@contextmanager
def command_line(scope, location):
    command = [*COMMAND, "call", location, "--tenant", scope.tenant]
    yield lambda name, arguments: subprocess.check_output(
        [*command, name, json.dumps(arguments)], text=True
    )


IN_THIS_PROCESS = {"`Scope`": methods, "`dispatch`": dispatch, "`adispatch`": adispatch}
IN_ANOTHER_PROCESS = {
    "MCP on stdio": mcp_on_stdio,
    "MCP on HTTP": mcp_on_http,
    "`scopefs call`": command_line,
}
