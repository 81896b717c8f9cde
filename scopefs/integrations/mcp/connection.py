"""One lasting connection to another MCP server, which any thread or event loop can use.

The SDK's client belongs to the task that opened it, so that task lives on a thread of its own.
"""

import asyncio
import atexit
import math
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import Context
from threading import Lock
from typing import TypeVar

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from scopefs.vfs.forking import renew_after_fork

CONNECT_SECONDS = 30.0

T = TypeVar("T")


class Unreachable(Exception):
    """No connection could be made, so nothing was sent."""


class Connection:
    """Connects on first use, and again after a loss. It never sends a request twice."""

    def __init__(self, new_client: Callable[[], Client]) -> None:
        self._new_client = new_client
        self._inherited: list[ExitStack] = []
        self._disconnected()
        renew_after_fork(self)

    def after_fork(self) -> None:
        # Kept, because collecting it would wait for a thread that only the parent has.
        self._inherited.append(self._thread)
        self._disconnected()

    def _disconnected(self) -> None:
        self._lock = Lock()
        self._thread = ExitStack()
        self._portal: BlockingPortal | None = None
        self._link: _Link | None = None

    async def use(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Cancelling this cancels the work, and the SDK then tells the server."""
        with self._lock:
            if self._portal is None:
                self._portal = self._thread.enter_context(start_blocking_portal())
                atexit.register(self.close)
            if self._link is None or self._link.lost:
                self._link = self._portal.call(_Link)
                # In an empty context, so that the first call's deadline does not outlive it.
                Context().run(self._portal.start_task_soon, self._link.hold, self._new_client)
            running = self._portal.start_task_soon(self._link.run, work)
        return await asyncio.wrap_future(running)

    def close(self) -> None:
        """Wait until the connection has ended, and with it a server that it started."""
        with self._lock:
            if self._portal:
                self._portal.call(self._portal.stop, True)
                self._thread.close()
                atexit.unregister(self.close)
            self._portal = self._link = None


class _Link:
    """One client, from its handshake to its loss."""

    def __init__(self) -> None:
        self.lost = False
        self._client: Client | None = None
        self._failure: Exception | None = None
        self._settled = anyio.Event()
        self._life = anyio.CancelScope(deadline=anyio.current_time() + CONNECT_SECONDS)

    async def hold(self, new_client: Callable[[], Client]) -> None:
        try:
            with self._life:
                async with new_client() as self._client:
                    self._life.deadline = math.inf
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as failure:
            self._failure = failure
        finally:
            self.lost = True
            self._settled.set()

    async def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        await self._settled.wait()
        if self._client is None or self.lost:
            raise Unreachable from self._failure
        try:
            return await work(self._client)
        except (ConnectionClosedError, SessionNotFoundError):
            self.lost = True
            self._life.cancel()
            raise
