"""Sends requests to one bucket, within the time that the current call has left.

Requests are coroutines on fsspec's one background loop, so a thousand reads cost no threads, and a
caller may have a running loop of its own. Only `call_s3` is used: s3fs's path methods expand globs,
cache listings and drop conditions.
"""

import asyncio
import ctypes
import random
import threading
import time
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from scopefs.backends.s3.failures import Failure, failure_of
from scopefs.backends.s3.objects import Reply, fits
from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.errors import Error, Timeout
from scopefs.vfs.extras import needs_extra
from scopefs.vfs.forking import renew_after_fork

CONCURRENT_REQUESTS = 32
LONGEST_REQUEST_SECONDS = 600.0
RETRY_SECONDS = 20.0
FIRST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 1.0
TRIES_TO_CONNECT = 3
REPORTING_SECONDS = 0.1
"""Kept back from the call's time, so that the caller hears of an outage and not of a timeout."""
CLOSE_SECONDS = 1.0

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def _usable_seconds() -> float:
    return time_left(LONGEST_REQUEST_SECONDS) - REPORTING_SECONDS


async def _if_all_goes_well(work: Awaitable[_Result]) -> _Result | None:
    """None after any failure, unless there is no time left to try another way."""
    try:
        async with asyncio.timeout(_usable_seconds()):
            return await work
    except Exception as error:
        failure = failure_of(error)
    if _usable_seconds() <= 0:
        raise failure
    return None


class Patience:
    """Paces the tries of one request."""

    def __init__(self) -> None:
        self._give_up_at = time.monotonic() + RETRY_SECONDS
        self._pause = FIRST_PAUSE_SECONDS
        self._unsent = 0

    async def allows_retry(self, failure: Failure) -> bool:
        """Wait a little and say yes, or say no at once."""
        self._unsent += not failure.sent
        pause = random.uniform(self._pause / 2, self._pause)
        self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        seconds = min(self._give_up_at - time.monotonic(), _usable_seconds() - REPORTING_SECONDS)
        if not failure.passing or self._unsent >= TRIES_TO_CONNECT or pause >= seconds:
            return False
        await asyncio.sleep(pause)
        return _usable_seconds() > 0  # On a busy machine, the pause may have taken much longer.


class _Connection:
    """One process's session, which closes when it is collected."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        from fsspec.asyn import get_loop

        from scopefs.backends.s3.session import new_filesystem

        self.loop: asyncio.AbstractEventLoop = get_loop()
        self.filesystem = new_filesystem(options)
        self.ready = False
        self.close = weakref.finalize(self, _disconnect, self.loop, self.filesystem)

    def abandon(self) -> None:
        """Never close or collect this. In a forked child, either would take the parent's sockets
        out of the event queue that the two processes share."""
        self.close.detach()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))


def _disconnect(loop: asyncio.AbstractEventLoop, filesystem: Any) -> None:
    from fsspec.asyn import iothread

    from scopefs.backends.s3.session import disconnect

    closing = asyncio.run_coroutine_threadsafe(disconnect(filesystem), loop)
    if threading.current_thread() is not iothread[0]:
        wait([closing], CLOSE_SECONDS)


class Client:
    def __init__(self, bucket: str, options: Mapping[str, Any]) -> None:
        with needs_extra("s3"):
            import s3fs  # noqa: F401
        self._bucket = bucket
        self._options = dict(options)
        self._bucket_exists = False
        self._connection: _Connection | None = None
        self._lock = threading.Lock()
        renew_after_fork(self)

    def after_fork(self) -> None:
        if self._connection:
            self._connection.abandon()
        self._connection = None
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _connected(self) -> _Connection:
        with self._lock:
            self._connection = self._connection or _Connection(self._options)
            return self._connection

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Wait for `work`, which inherits the current call. Each request keeps to its time."""
        future = asyncio.run_coroutine_threadsafe(work, self._connected().loop)
        try:
            return future.result()
        except Failure as failure:
            raise self.error_for(failure) from None
        finally:
            future.cancel()

    def error_for(self, failure: Failure) -> Error:
        return failure.as_error(f"s3://{self._bucket}")

    async def each(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result | Error]:
        """Each item's result or error, in order. An outage ends the work that has not begun."""
        results: dict[int, _Result | Error] = {}
        waiting = enumerate(items)
        outage: Failure | None = None

        async def worker() -> None:
            nonlocal outage
            for index, item in waiting:
                try:
                    check_call()
                    results[index] = self.error_for(outage) if outage else await work(item)
                except Failure as failure:
                    outage = failure if failure.passing else outage
                    results[index] = self.error_for(failure)
                except Error as error:
                    results[index] = error

        await asyncio.gather(*(worker() for _ in items[:CONCURRENT_REQUESTS]))
        return [results[index] for index in range(len(items))]

    async def every(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result]:
        """Like `each`, but raises the first error."""
        results = []
        for result in await self.each(work, items):
            if isinstance(result, Error):
                raise result
            results.append(result)
        return results

    async def send(self, operation: str, **parameters: Any) -> Reply:
        """Send a request once, or raise `Failure`. A reply's `Body` is bytes."""
        seconds = _usable_seconds()
        if seconds <= 0:
            raise Timeout("The call ran out of time. Try again, or ask for less at once.")
        filesystem = None
        try:
            async with asyncio.timeout(seconds):
                filesystem = await self._filesystem()
                reply: Reply = await filesystem._call_s3(
                    operation, Bucket=self._bucket, **parameters
                )
                if "Body" in reply:
                    async with (body := reply["Body"]):
                        reply["Body"] = await body.read()
        except Exception as error:
            failure = failure_of(error)
            failure.sent &= filesystem is not None
        else:
            self._bucket_exists = True
            return reply
        raise failure

    async def _filesystem(self) -> Any:
        connection = self._connected()
        if not connection.ready:
            from scopefs.backends.s3.session import connect

            await connect(connection.filesystem)
            connection.ready = True
        return connection.filesystem

    async def request(self, operation: str, **parameters: Any) -> Reply:
        """Send a request that is safe to repeat, until it works or patience runs out."""
        patience = Patience()
        while True:
            try:
                return await self.send(operation, **parameters)
            except Failure as failure:
                if not await patience.allows_retry(failure):
                    raise
            check_call()

    async def bulk_getter(self) -> Callable[[str], Awaitable[Reply | None]]:
        """A quick way to get whole objects, which gives None where `request` is needed."""
        from scopefs.backends.s3.direct import Direct

        async def connect() -> Direct:
            return await Direct.to(await self._filesystem(), self._bucket)

        direct = await _if_all_goes_well(connect())

        async def get(key: str) -> Reply | None:
            return await _if_all_goes_well(direct.get(key)) if direct else None

        return get

    async def head(self, key: str) -> Reply | None:
        if not fits(key):
            return None
        try:
            return await self.request("head_object", Key=key)
        except Failure as failure:
            if not failure.missing:
                raise
        if not self._bucket_exists:
            # A reply to HEAD has no body, so it does not say whether key or bucket is missing.
            await self.request("list_objects_v2", Prefix=key, MaxKeys=1)
        return None
