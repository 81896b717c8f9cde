"""The call that the current work belongs to: who made it, and how long it may take.

Threads cannot be killed, so work checks in with its call between files and before each write. The
call and whoever waits for it agree under one lock on whether a write went out. That is why a call
never reports a timeout and then lands.
"""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from scopefs.vfs.errors import Cancelled, Conflict, Error, OutcomeUnknown, Timeout

LOCK_POLL_SECONDS = 0.05
RETRY_SECONDS = 60.0
FIRST_PAUSE_SECONDS = 0.002
SHORT_PAUSE_SECONDS = 0.05
"""Pauses grow to this, or on slow storage to the time of `PAUSE_IN_ATTEMPTS` attempts."""
PAUSE_IN_ATTEMPTS = 20
LONGEST_PAUSE_SECONDS = 2.0
LONGEST_SHARE_OF_TIME_LEFT = 0.1
EASING = 0.8

T = TypeVar("T")


class Call:
    """Enter one with `with` to make it current. `deadline` is on the `time.monotonic` clock."""

    def __init__(
        self,
        *,
        session_id: str | None = None,
        turn_id: str | None = None,
        deadline: float | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> None:
        self.session_id = session_id
        self.turn_id = turn_id
        self.deadline = deadline
        self.max_result_bytes: int | None = None
        """A longer text will be cut before the model is shown it."""
        self._cancelled = cancelled
        self._abandoned: Error | None = None
        self._writes = 0
        self._lock = threading.Lock()

    def __enter__(self) -> "Call":
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    def interruption(self) -> Error | None:
        """Why the work should stop now, if it should."""
        if self._abandoned:
            return self._abandoned
        if self._cancelled and self._cancelled():
            return Cancelled("The call was cancelled.")
        if self.deadline is not None and time.monotonic() >= self.deadline:
            return Timeout("The call ran out of time. Try again, or ask for less at once.")
        return None

    def begin_write(self) -> None:
        """Raise if the call is over. Otherwise it can no longer report that nothing changed."""
        with self._lock:
            if reason := self.interruption():
                raise reason
            self._writes += 1

    def retract_write(self) -> None:
        """The write that was begun is known to have changed nothing."""
        with self._lock:
            self._writes -= 1

    def abandon(self, reason: Error) -> Error:
        """Forbid further writes, and give the error that truthfully describes the call."""
        with self._lock:
            self._abandoned = reason
            if not self._writes:
                return reason
        return OutcomeUnknown(
            "The call ended while a change was being stored, so its outcome is unknown. "
            "Read or list the files before you try again."
        )


_current: ContextVar[Call | None] = ContextVar("scopefs_call", default=None)


def current_call() -> Call:
    """The host's own calls have no limit, unless it enters a `Call` itself."""
    return _current.get() or Call()


def check_call() -> None:
    """Raise `Timeout` or `Cancelled` if the work should stop."""
    call = _current.get()
    if call and (reason := call.interruption()):
        raise reason


def time_left(at_most: float) -> float:
    """Seconds that a blocking step may take: `at_most`, or less if the deadline is nearer."""
    call = _current.get()
    if call is None or call.deadline is None:
        return at_most
    return max(0.0, min(at_most, call.deadline - time.monotonic()))


@contextmanager
def holding(lock: threading.Lock) -> Iterator[None]:
    """Hold `lock`, but wait for it no longer than the call lasts."""
    while not lock.acquire(timeout=LOCK_POLL_SECONDS):
        check_call()
    try:
        yield
    finally:
        lock.release()


class Pace:
    """How far a writer stands back from something that others are changing too.

    Kept from one change to the next, it makes a winner stand back as well. Otherwise the winner
    would always be first to try again, and on slow storage the rest would run out of time.
    """

    def __init__(self) -> None:
        self._pause = 0.0
        self._rested_at = 0.0
        self._quickest = math.inf

    def rest(self) -> None:
        """Whoever is closest to the deadline waits least."""
        if self._pause and (pause := self._rested_at - time.monotonic()) > 0:
            time.sleep(min(pause, time_left(math.inf) * LONGEST_SHARE_OF_TIME_LEFT))

    def lost(self, took: float) -> None:
        """Coming back sooner than an attempt takes would only slow down whoever is winning."""
        # The quickest attempt, because the others include waits for locks.
        took = self._quickest = min(took, self._quickest)
        longest = min(max(SHORT_PAUSE_SECONDS, took * PAUSE_IN_ATTEMPTS), LONGEST_PAUSE_SECONDS)
        self._set(min(max(self._pause * 2, took * 2, FIRST_PAUSE_SECONDS), longest))

    def won(self) -> None:
        self._set(self._pause * EASING if self._pause > FIRST_PAUSE_SECONDS else 0.0)

    def _set(self, pause: float) -> None:
        self._pause = pause
        self._rested_at = time.monotonic() + random.uniform(0, pause)


def attempts(pace: Pace | None = None) -> Iterator[None]:
    """Pace a compare-and-swap loop with short random waits, and raise when time is up."""
    pace = pace or Pace()
    pace.rest()
    give_up_at = time.monotonic() + RETRY_SECONDS
    while (began := time.monotonic()) < give_up_at:
        yield
        pace.lost(time.monotonic() - began)
        pace.rest()
        check_call()
    raise Conflict("Others keep changing this file, so nothing was changed. Try again.")


class Raced(Exception):
    """Someone else changed the file first, and starting again may work."""


def retrying(attempt: Callable[[], T], pace: Pace | None = None) -> T:
    """Call `attempt` until it gets through without raising `Raced`."""
    turns = attempts(pace)
    while True:
        next(turns)
        try:
            return attempt()
        except Raced:
            continue
