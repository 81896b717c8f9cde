"""The waiter for async dispatch: async work runs on the caller's loop, sync work on the pool."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from scopefs.tools.loops import contained
from scopefs.tools.pool import POOL, Job
from scopefs.tools.waiting import GRACE_SECONDS, Step, WatchedCall

T = TypeVar("T")

# A loop holds its tasks weakly, and one that was given up on has no other owner.
_tasks: set[asyncio.Task[Any]] = set()


class Awaiting:
    """Waits for one thing at a time. Steps that run together each get their own."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._woken: asyncio.Future[None] | None = None
        self._sent: list[Awaitable[None]] = []
        self._sender: asyncio.Task[None] | None = None

    async def run(self, work: Callable[[], Any], call: WatchedCall, *, inline: bool = False) -> Any:
        try:
            if inspect.iscoroutinefunction(work):
                return await self._in_task(work, call)
            value = await self._on_worker(work, call)
            return await self._in_task(lambda: value, call) if inspect.isawaitable(value) else value
        except asyncio.CancelledError:
            call.drop()
            raise

    async def together(self, steps: Sequence[Step[T]]) -> list[T]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(step(Awaiting())) for step in steps]
        return [task.result() for task in tasks]

    def send(self, delivery: Awaitable[None]) -> None:
        self._sent.append(delivery)
        self._soon(self._start_sender)

    async def flush(self) -> None:
        self._start_sender()
        if self._sender:
            await asyncio.shield(self._sender)

    async def _in_task(self, work: Callable[[], Awaitable[Any]], call: WatchedCall) -> Any:
        """In a task of its own, so that work which ignores cancellation can be left behind."""
        if reason := call.interruption():
            raise reason
        if call.endless:  # There is nothing to watch for.
            return await contained(partial(call.perform_async, work))
        task = self._spawn(partial(call.perform_async, work))
        task.add_done_callback(self._wake)
        try:
            for seconds in call.pauses(task.done):
                await self._pause(seconds)
        except BaseException:
            call.drop()
            task.cancel()
            await asyncio.wait([task], timeout=GRACE_SECONDS)
            raise
        return task.result()

    async def _on_worker(self, work: Callable[[], Any], call: WatchedCall) -> Any:
        job = Job(partial(call.perform, work), partial(self._soon, self._wake), call.lane)
        POOL.submit(job)
        try:
            for seconds in call.pauses(lambda: job.done):
                await self._pause(seconds)
                POOL.look_in(job)
        except BaseException:
            POOL.give_up(job)
            raise
        return job.result()

    async def _pause(self, seconds: float) -> None:
        """Until `_wake`, at the latest after `seconds`."""
        self._woken = self._loop.create_future()
        timer = self._loop.call_later(seconds, self._wake)
        try:
            await self._woken
        finally:
            timer.cancel()

    def _wake(self, _: object = None) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(None)

    def _start_sender(self) -> None:
        if self._sent and (self._sender is None or self._sender.done()):
            self._sender = self._spawn(self._send_all)

    async def _send_all(self) -> None:
        while self._sent:
            await self._sent.pop(0)

    def _spawn(self, work: Callable[[], Awaitable[Any]]) -> asyncio.Task[Any]:
        task = self._loop.create_task(contained(work))
        _tasks.add(task)
        task.add_done_callback(_forget)
        return task

    def _soon(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            self._loop.call_soon_threadsafe(callback)


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled():
        task.exception()  # Or asyncio would log the late failure of work that was given up on.
