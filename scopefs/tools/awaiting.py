"""The waiter for async dispatch: async work runs on the caller's loop, and sync work on the pool."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from scopefs.tools.loops import contained
from scopefs.tools.pool import POOL, Job
from scopefs.tools.waiting import GRACE_SECONDS, GaveUp, Step, WatchedCall

T = TypeVar("T")

# A loop holds its tasks weakly, and one that was given up on has no other owner.
_tasks: set[asyncio.Task[Any]] = set()


class Awaiting:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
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
        task = self._spawn(partial(call.perform_async, work))
        try:
            await _watch(task, call, grace=0)
        except BaseException:
            call.drop()
            task.cancel()
            await asyncio.wait([task], timeout=GRACE_SECONDS)
            raise
        return task.result()

    async def _on_worker(self, work: Callable[[], Any], call: WatchedCall) -> Any:
        done = self._loop.create_future()
        job = Job(partial(call.perform, work), lambda: self._soon(partial(done.set_result, None)))
        POOL.submit(job)
        try:
            await _watch(done, call, GRACE_SECONDS)
        except BaseException:
            POOL.give_up(job)
            raise
        return job.result()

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


async def _watch(future: asyncio.Future[Any], call: WatchedCall, grace: float) -> None:
    while not future.done():
        await asyncio.wait([future], timeout=call.next_look())
        if not future.done() and (reason := call.interruption()):
            if grace:
                await asyncio.wait([future], timeout=grace)
            if not future.done():
                raise GaveUp(call.abandon(reason))


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled():
        task.exception()  # Or asyncio would log the late failure of work that was given up on.
