"""Tells the host's observers what happens in a call. An observer cannot change or fail it."""

import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scopefs.tools.context import ToolContext
from scopefs.tools.result import ToolCall, ToolResult
from scopefs.tools.waiting import Waiter
from scopefs.vfs.call import Call

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    """Every call has one `end`. Only a call that runs has a `start`."""

    kind: Literal["start", "progress", "update", "end"]
    call: ToolCall
    """With the arguments that really ran, after coercion and middleware."""
    context: ToolContext
    text: str = ""
    details: Any = None
    result: ToolResult | None = None
    seconds: float = 0.0
    """Since the tool started."""


Observer = Callable[[Event], object]


class Reporter:
    """The events of one call, in order.

    No thread waits for another's observers, or one that is stuck in a progress event would hold up
    the timeout. The event is left for the thread that is delivering already.
    """

    def __init__(
        self, observers: Sequence[Observer], call: ToolCall, context: ToolContext, waiter: Waiter
    ) -> None:
        self._observers = observers
        self._call = call
        self._context = context.replace(call_id=call.id, tool_name=call.name)
        self._waiter = waiter
        self._started_at: float | None = None
        self._ended = False
        self._undelivered: deque[Event] = deque()
        self._lock = threading.Lock()

    def start(self, call: ToolCall, context: ToolContext) -> None:
        self._call, self._context = call, context
        self._emit("start")
        self._started_at = time.monotonic()

    def report(self, kind: Literal["progress", "update"], text: str, details: Any) -> None:
        self._emit(kind, text=text, details=details)

    def end(self, result: ToolResult) -> None:
        self._emit("end", text=result.text, details=result.details, result=result)

    def _emit(self, kind: Literal["start", "progress", "update", "end"], **fields: Any) -> None:
        seconds = 0.0 if self._started_at is None else time.monotonic() - self._started_at
        event = Event(kind, self._call, self._context, seconds=seconds, **fields)
        with self._lock:
            if self._ended:  # A tool that was given up on may still be reporting.
                return
            self._ended = kind == "end"
            self._undelivered.append(event)
            is_ours = len(self._undelivered) == 1
        while is_ours:
            try:
                self._deliver(self._undelivered[0])
            except BaseException:
                self._undelivered.clear()  # Or the end would be left for a thread that has gone.
                raise
            with self._lock:
                self._undelivered.popleft()
                is_ours = bool(self._undelivered)

    def _deliver(self, event: Event) -> None:
        with Call():  # An observer's own use of a scope is no part of the call.
            for observer in self._observers:
                try:
                    if inspect.isawaitable(outcome := observer(event)):
                        self._waiter.send(_delivered(outcome))
                except Exception:
                    logger.exception("An observer failed")


async def _delivered(outcome: Awaitable[object]) -> None:
    try:
        with Call():
            await outcome
    except Exception:
        logger.exception("An observer failed")
