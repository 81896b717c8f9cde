"""Servers on loopback, and the official client over each transport."""

import socket
import threading
from contextlib import contextmanager

import httpx2
import uvicorn
from mcp import Client
from mcp.client.oauth import BearerAuth

import scopefs

PATIENCE = 30
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


@contextmanager
def serving(app):
    """The address of an ASGI app that runs on a thread."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def client(url, token=None, mode="auto"):
    return Client(url, auth=BearerAuth(token) if token else None, mode=mode)


def post(url, method="tools/list", params=None, *, token=None, session=None, id=1, **headers):
    """One bare request, as a client of the protocol before 2026 sends it."""
    message = {"jsonrpc": "2.0", "method": method, "params": params or {}}
    headers["accept"] = "application/json, text/event-stream"
    if token:
        headers["authorization"] = f"Bearer {token}"
    if session:
        headers["mcp-session-id"] = session
    body = message if id is None else {**message, "id": id}
    return httpx2.post(url, json=body, headers=headers, timeout=PATIENCE, verify=False)


def call(url, name, arguments=None, **options):
    """The body of the reply."""
    return post(url, "tools/call", {"name": name, "arguments": arguments or {}}, **options).text


class LateWriter:
    """A tool that writes as soon as it has been told to stop."""

    def __init__(self, scope):
        self.started, self.ended = threading.Event(), threading.Event()

        @scopefs.tool
        def write_late(context: scopefs.ToolContext) -> None:
            self.started.set()
            for _ in range(PATIENCE * 100):
                if context.cancelled:
                    break
                self.ended.wait(0.01)
            try:
                scope.write("late.md", "too late")
            finally:
                self.ended.set()

        self.tool = write_late
