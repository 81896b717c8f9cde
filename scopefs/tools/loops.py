"""Event loops for async work that sync code asks for.

Each piece of work has a loop to itself, so one that blocks holds up no other. Loops are used again,
latest first, because the connections that an async client keeps belong to the loop that made them.
"""

import asyncio
import atexit
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from scopefs.vfs.forking import renew_after_fork

MAX_SPARE_LOOPS = 8


class _Spares:
    def __init__(self) -> None:
        self._loops: list[asyncio.AbstractEventLoop] = []
        self._inherited: list[asyncio.AbstractEventLoop] = []
        renew_after_fork(self)
        atexit.register(self._close)

    def after_fork(self) -> None:
        # Kept open: closing one would change the selector that the parent still uses.
        self._inherited += self._loops
        self._loops = []

    def take(self) -> asyncio.AbstractEventLoop:
        try:
            return self._loops.pop()
        except IndexError:
            return asyncio.new_event_loop()

    def give_back(self, loop: asyncio.AbstractEventLoop) -> None:
        if len(self._loops) < MAX_SPARE_LOOPS:
            self._loops.append(loop)
        else:
            loop.close()

    def _close(self) -> None:
        while self._loops:
            self._loops.pop().close()


_SPARES = _Spares()


class Errand:
    """Async work that one thread runs, and that another may cancel."""

    def __init__(self, work: Callable[[], Awaitable[Any]]) -> None:
        self._work = work
        self._task: asyncio.Task[Any] | None = None
        self._cancelled = False

    def run(self) -> Any:
        loop = _SPARES.take()
        try:
            self._task = loop.create_task(self._main())
            return loop.run_until_complete(self._task)
        finally:
            _SPARES.give_back(loop)

    def cancel(self) -> None:
        self._cancelled = True
        if self._task:
            with suppress(RuntimeError):  # The work is over, and its loop closed.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def _main(self) -> Any:
        if self._cancelled:
            return None
        return await contained(self._work)


async def contained(work: Callable[[], Awaitable[Any]]) -> Any:
    """Await `work`, and turn the exceptions that would end its loop or waiter into plain ones."""
    try:
        return await work()
    except SystemExit as exit:
        raise RuntimeError("The work tried to end the process.") from exit
    except asyncio.CancelledError as cancelled:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        raise RuntimeError("Something that the work awaited was cancelled.") from cancelled
