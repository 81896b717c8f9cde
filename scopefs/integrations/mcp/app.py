"""Streamable HTTP as an ASGI app that keeps nothing between requests.

Each request is authorized afresh, and answered by a server made for it alone. So no lifespan has to
run, any machine can answer, and no session exists that could hold another tenant's tools.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import (
    DEFAULT_MAX_REQUEST_BODY_SIZE,
    RequestBodyLimitMiddleware,
    TransportSecurityMiddleware,
    TransportSecuritySettings,
)
from pydantic_core import from_json
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Router
from starlette.types import Message, Receive, Send
from starlette.types import Scope as Connection

from scopefs.integrations.mcp import server
from scopefs.integrations.mcp.access import Access, Authorize, access_for
from scopefs.integrations.mcp.cancellations import Cancellations
from scopefs.integrations.served import Served, registry_of
from scopefs.tools import Registry, ToolContext
from scopefs.vfs.errors import Denied
from scopefs.vfs.policy import texts_of

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
LONGEST_JSON_ESCAPE = len(r"\u0000")
ENVELOPE_BYTES = 1 << 20
MAX_CONTROL_MESSAGE_BYTES = 64 << 10


def mcp_app(
    tools: Authorize | Served,
    *,
    allowed_hosts: Iterable[str] | None = None,
    allowed_origins: Iterable[str] = (),
    name: str = server.NAME,
) -> "McpApp":
    """Serve many tenants, given a function from a bearer token to its tools, or to None.

    Given tools instead, it serves those with no token, and by default only as `localhost`.
    """
    if allowed_hosts is None and not callable(tools):
        allowed_hosts = LOOPBACK_HOSTS
    return McpApp(tools, _security(allowed_hosts, allowed_origins), name)


class McpApp:
    def __init__(
        self, tools: Authorize | Served, security: TransportSecuritySettings, name: str
    ) -> None:
        self._access = tools if callable(tools) else _open_access(tools)
        self._security = TransportSecurityMiddleware(security)
        self._name = name
        self._cancellations = Cancellations()

    def add_to(self, app: Starlette, path: str = "/mcp") -> None:
        """Answer at `path` with and without a final slash. `app.mount` redirects one of them."""
        for spelling in (path.rstrip("/") or "/", path.rstrip("/") + "/"):
            app.add_route(spelling, self, include_in_schema=False)  # type: ignore[arg-type]

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        if connection["type"] != "http":  # Starlette completes a lifespan, and closes a WebSocket.
            await Router()(connection, receive, send)
            return
        request = Request(connection)
        token = _bearer_token(request)
        access = await self._security.validate_request(request) or await self._admit(token)
        if isinstance(access, Response):
            await access(connection, receive, send)
            return
        registry = registry_of(access.tools)
        claimed = request.headers.get(MCP_SESSION_ID_HEADER)
        context = ToolContext(
            session_id=access.session_id(token, claimed), tenant=access.tenant_name
        )
        answer = partial(self._answer, registry, context)
        await RequestBodyLimitMiddleware(answer, _body_limit(registry))(connection, receive, send)

    async def _admit(self, token: str) -> Access | Response:
        if isinstance(self._access, Access):
            return self._access
        if not token:
            return _refusal(401, "A bearer token is required.", 'realm="mcp"')
        try:
            access = await access_for(token, self._access)
        except Denied as denied:
            return _refusal(403, denied.message, 'error="insufficient_scope"')
        return access or _refusal(401, "The token is not valid.", 'error="invalid_token"')

    async def _answer(
        self,
        registry: Registry,
        context: ToolContext,
        connection: Connection,
        receive: Receive,
        send: Send,
    ) -> None:
        # Request ids are unique only within a session. Clients without one cancel by hanging up.
        session = MCP_SESSION_ID_HEADER in Request(connection).headers and context.session_id
        body = await receive()  # The size limit has gathered all of it into one message.
        match _control_message(body):
            case {"method": "initialize"}:
                send = partial(_send_with_new_session, send)
            case {"method": "notifications/cancelled", "params": {"requestId": call}} if session:
                self._cancellations.cancel(session, call)

        @contextmanager
        def context_of(request: server.Request) -> Iterator[ToolContext]:
            if not session:
                yield context
                return
            with self._cancellations.watching(session, request.request_id) as cancelled:
                yield context.replace(cancellation=cancelled)

        manager = StreamableHTTPSessionManager(
            server.server_of(registry, self._name, context_of),
            stateless=True,
            max_request_body_size=_body_limit(registry),
        )
        async with manager.run():
            await manager.handle_request(connection, _replaying(body, receive), send)


def _open_access(tools: Served) -> Access:
    return Access(registry_of(tools), tenant=Access(tools).tenant_name)


def _security(hosts: Iterable[str] | None, origins: Iterable[str]) -> TransportSecuritySettings:
    """With no list any host name will do: a page that rebinds its name still has no token."""
    names = [
        form for host in texts_of("allowed_hosts", hosts or ()) for form in (host, f"{host}:*")
    ]
    own = [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
    return TransportSecuritySettings(
        validate_host=hosts is not None,
        allowed_hosts=names,
        allowed_origins=[*own, *texts_of("allowed_origins", origins)],
    )


def _bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _refusal(status: int, reason: str, challenge: str) -> Response:
    return JSONResponse({"detail": reason}, status, {"WWW-Authenticate": f"Bearer {challenge}"})


def _body_limit(registry: Registry) -> int:
    """Room for the largest file, even if JSON escapes every byte of it."""
    largest = max((tool.max_text_bytes for tool in registry), default=0)
    return max(DEFAULT_MAX_REQUEST_BODY_SIZE, largest * LONGEST_JSON_ESCAPE + ENVELOPE_BYTES)


def _control_message(message: Message) -> Any:
    """A short body as JSON. Judging a malformed one is left to the SDK."""
    body = message.get("body", b"")
    try:
        return from_json(body) if len(body) <= MAX_CONTROL_MESSAGE_BYTES else None
    except ValueError:
        return None


async def _send_with_new_session(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = uuid.uuid4().hex
    await send(message)


def _replaying(first: Message, receive: Receive) -> Receive:
    waiting = [first]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
