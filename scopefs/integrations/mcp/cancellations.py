"""Joins a call to its cancellation, which before protocol 2026-07-28 is a request of its own."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

MAX_EARLY_CANCELLATIONS = 10_000


class Cancellations:
    """Calls go by session and request id, so nobody can name another session's."""

    def __init__(self) -> None:
        self._running: dict[int, threading.Event] = {}
        self._early: OrderedDict[int, bool] = OrderedDict()
        self._lock = threading.Lock()

    def cancel(self, session_id: str, request_id: object) -> None:
        key = _key(session_id, request_id)
        with self._lock:
            if key in self._running:
                self._running[key].set()
                return
            # It may have overtaken its call, which is still being uploaded or authorized.
            self._early[key] = True
            if len(self._early) > MAX_EARLY_CANCELLATIONS:
                self._early.popitem(last=False)

    @contextmanager
    def watching(self, session_id: str, request_id: object) -> Iterator[threading.Event]:
        key = _key(session_id, request_id)
        with self._lock:
            cancelled = self._running.setdefault(key, threading.Event())
            if self._early.pop(key, False):
                cancelled.set()
        try:
            yield cancelled
        finally:
            with self._lock:
                self._running.pop(key, None)


def _key(session_id: str, request_id: object) -> int:
    """Of a fixed size, since the client chooses the id."""
    return hash((session_id, str(request_id)))
