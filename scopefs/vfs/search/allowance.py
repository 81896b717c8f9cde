"""Lets slow preparation use most of a call's time, and keeps the rest for the answer."""

import contextvars
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from scopefs.vfs.call import LOCK_POLL_SECONDS, Call, check_call, current_call, time_left
from scopefs.vfs.errors import Cancelled, Timeout
from scopefs.vfs.forking import renew_after_fork

MAX_HOST_THREADS = 64

T = TypeVar("T")


class Allowance:
    """A share of the time that the current call has left."""

    def __init__(self, share: float) -> None:
        self._outer = current_call()
        self._deadline = time.monotonic() + share * time_left(math.inf)

    def call(self) -> Call:
        """Inside this, `Timeout` means that the share is used up."""
        outer = self._outer
        return Call(
            session_id=outer.session_id,
            turn_id=outer.turn_id,
            deadline=None if outer.deadline is None else self._deadline,
            cancelled=lambda: isinstance(outer.interruption(), Cancelled),
        )


class _HostThreads:
    """A host's function may hang, and a thread cannot be killed, so they are counted."""

    def __init__(self) -> None:
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._places = threading.Semaphore(MAX_HOST_THREADS)

    def start(self, work: Callable[[], T]) -> Future[T]:
        places, variables = self._places, contextvars.copy_context()
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(variables.run(work))
            except BaseException as exception:
                future.set_exception(exception)
            finally:
                places.release()

        while not places.acquire(timeout=LOCK_POLL_SECONDS):
            check_call()
        try:
            threading.Thread(target=run, name="scopefs-search", daemon=True).start()
        except RuntimeError:
            places.release()
            raise Timeout("The server is too busy. Try again.") from None
        return future


_THREADS = _HostThreads()


def in_time(work: Callable[[], T]) -> T:
    """What `work` gives, or `Timeout` when the call's time is up, whether or not it has ended."""
    check_call()
    if current_call().deadline is None:
        return work()
    future = _THREADS.start(work)
    while not wait([future], time_left(LOCK_POLL_SECONDS)).done:
        check_call()
    return future.result()
