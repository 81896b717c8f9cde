"""How the pipeline waits for work: the one thing in which sync and async dispatch differ.

The pipeline is written once, as a coroutine that awaits a `Waiter`. The blocking waiter here never
suspends, so `finish` can run that coroutine with no event loop. The other is in `awaiting`.
"""

import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from scopefs.tools.context import ToolContext
from scopefs.tools.pool import POOL, SLOW_SECONDS, Job
from scopefs.vfs.call import Call, current_call
from scopefs.vfs.errors import Cancelled, Error

GRACE_SECONDS = 0.15
CANCELLATION_POLL_SECONDS = 0.02

T = TypeVar("T")
Step = Callable[["Waiter"], Coroutine[Any, Any, T]]


class GaveUp(Exception):
    """The work did not end in time, and may still be running."""

    def __init__(self, error: Error) -> None:
        self.error = error


class WatchedCall(Call):
    """A `Call` for work that is done on behalf of `context`.

    `punctual` work watches the deadline itself. It gets a moment more to say how it ended, since
    that tells more than a bare timeout. So does any work with a write under way.

    A tool may dispatch other calls. Their writes count as its own too, and end when it is given up.
    """

    def __init__(
        self, context: ToolContext, deadline: float | None, *, punctual: bool = False
    ) -> None:
        cancellation = context.cancellation
        super().__init__(
            session_id=context.session_id,
            turn_id=context.turn_id,
            deadline=deadline,
            cancelled=None if cancellation is None else cancellation.is_set,
        )
        self._punctual = punctual
        self.endless = deadline is None and cancellation is None
        self.lane: Hashable = context.tenant
        self._outer: tuple[WatchedCall, ...] = ()
        if isinstance(outer := current_call(), WatchedCall):
            self._outer, self._lock = (outer, *outer._outer), outer._lock

    def begin_write(self) -> None:
        with self._lock:
            for reason in (self.interruption(), *(outer._abandoned for outer in self._outer)):
                if reason:
                    raise reason
            self._count_writes(1)

    def retract_write(self) -> None:
        with self._lock:
            self._count_writes(-1)

    def _count_writes(self, change: int) -> None:
        for call in (self, *self._outer):
            call._writes += change

    def pauses(self, done: Callable[[], bool]) -> Iterator[float]:
        """The longest time to wait before each look at the work. Raises `GaveUp` at the end."""
        longest = CANCELLATION_POLL_SECONDS if self._cancelled else SLOW_SECONDS
        while not (reason := self.interruption()):
            if done():
                return
            left = longest if self.deadline is None else self.deadline - time.monotonic()
            yield max(0.0, min(left, longest))
        last_moment = time.monotonic() + (GRACE_SECONDS if self._punctual or self._writes else 0)
        while not done():
            if (left := last_moment - time.monotonic()) <= 0:
                raise GaveUp(self.abandon(reason))
            yield left

    def perform(self, work: Callable[[], T]) -> T:
        if reason := self.interruption():
            raise reason
        try:
            with self:
                return work()
        except BaseException as exception:
            # From sync work, this is not the waiter's own cancellation. The name spares an import.
            if type(exception).__name__ == "CancelledError":
                raise RuntimeError(
                    "Something that the work waited for was cancelled."
                ) from exception
            raise

    async def perform_async(self, work: Callable[[], Awaitable[T]]) -> T:
        with self:
            return await work()

    def drop(self) -> None:
        """The waiter itself was interrupted, so nobody will hear of a later write."""
        self.abandon(Cancelled("The call was cancelled."))


class Waiter(Protocol):
    async def run(self, work: Callable[[], Any], call: WatchedCall, *, inline: bool = False) -> Any:
        """What sync or async `work` gives. `inline` work is trusted to end by itself."""

    async def together(self, steps: Sequence[Step[T]]) -> list[T]:
        """Run the steps at the same time."""

    def send(self, delivery: Awaitable[None]) -> None:
        """Have `delivery` awaited after those sent before it. Any thread may call this."""

    async def flush(self) -> None:
        """Wait for all that was sent."""


class Blocking:
    async def run(self, work: Callable[[], Any], call: WatchedCall, *, inline: bool = False) -> Any:
        if inline or call.endless:
            value = call.perform(work)
        elif inspect.iscoroutinefunction(work):
            return _on_loop(partial(call.perform_async, work), call)
        else:
            value = _on_worker(partial(call.perform, work), call)
        if hasattr(value, "__await__") and inspect.isawaitable(value):
            return _on_loop(partial(call.perform_async, lambda: value), call)
        return value

    async def together(self, steps: Sequence[Step[T]]) -> list[T]:
        from scopefs.tools.awaiting import Awaiting

        results: list[T] = _on_loop(lambda: Awaiting().together(steps), unlimited())
        return results

    def send(self, delivery: Awaitable[None]) -> None:
        _on_loop(lambda: delivery, unlimited())

    async def flush(self) -> None:
        pass


BLOCKING = Blocking()


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `BLOCKING`."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("A blocking dispatch was suspended.")


def unlimited() -> WatchedCall:
    return WatchedCall(ToolContext(), None)


def patiently(hook: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Work for a hook that may wait for a person, and so must not hold a place in the pool."""
    if inspect.iscoroutinefunction(hook):
        return partial(hook, *arguments)

    def work() -> Any:
        POOL.step_aside()
        return hook(*arguments)

    return work


def _on_worker(work: Callable[[], Any], call: WatchedCall) -> Any:
    done = threading.Lock()
    done.acquire()
    job = Job(work, done.release, call.lane)
    POOL.submit(job)
    try:
        for seconds in call.pauses(lambda: job.done):
            if done.acquire(timeout=seconds):
                break
            POOL.look_in(job)
    except BaseException:
        call.drop()
        POOL.give_up(job)
        raise
    return job.result()


def _on_loop(work: Callable[[], Awaitable[Any]], call: WatchedCall) -> Any:
    """Await on a worker, because this thread may be running a loop already."""
    from scopefs.tools.loops import Errand

    errand = Errand(work)
    try:
        return _on_worker(errand.run, call)
    except BaseException:
        errand.cancel()
        raise
