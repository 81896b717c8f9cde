"""Shares a few worker processes among all the calls that need a document's text.

A conversion outlives the call that began it. Otherwise a document that takes longer than one call
could never be read. The next call that brings the same bytes picks it up.
"""

import atexit
import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from scopefs.vfs.call import LOCK_POLL_SECONDS, check_call, current_call
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.formats.errors import Unreadable, UnreadableForNow
from scopefs.vfs.formats.worker import Worker

MAX_WORKERS = 4
MAX_UNCLAIMED = 16
PATIENCE_SECONDS = 4.0
"""How long one document may hold up a call that has a deadline, and other files to get to."""


@dataclass(slots=True)
class _Conversion:
    started: float = field(default_factory=time.monotonic)
    outcome: str | Unreadable | None = None


class Conversions:
    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self.after_fork()
        renew_after_fork(self)
        atexit.register(self.stop_workers)

    def after_fork(self) -> None:
        for worker in self._workers:
            worker.disown()
        self._workers = [Worker() for _ in range(MAX_WORKERS)]
        self._free = self._workers.copy()
        self._conversions: dict[tuple[str, bytes], _Conversion] = {}
        self._changed = threading.Condition()

    def stop_workers(self) -> None:
        for worker in self._workers:
            worker.stop()

    def text_of(self, reader: str, data: bytes, *, patient: bool) -> str:
        """Raises `Unreadable`, or `Timeout` or `Cancelled` if the call ends first."""
        key = reader, hashlib.sha256(data).digest()
        patient = patient or current_call().deadline is None
        with self._changed:
            self._wait(lambda: key in self._conversions or self._free, time.monotonic(), patient)
            conversion = self._conversions.get(key) or self._begin(key, data)
            self._wait(lambda: conversion.outcome is not None, conversion.started, patient)
            if self._conversions.get(key) is conversion:
                del self._conversions[key]
        if isinstance(conversion.outcome, Unreadable):
            raise type(conversion.outcome)(conversion.outcome.message)
        return conversion.outcome or ""

    def _wait(self, is_over: Callable[[], object], since: float, patient: bool) -> None:
        while not is_over():
            check_call()
            if not patient and time.monotonic() > since + PATIENCE_SECONDS:
                raise UnreadableForNow("This document is still being converted. Try again soon.")
            self._changed.wait(LOCK_POLL_SECONDS)

    def _begin(self, key: tuple[str, bytes], data: bytes) -> _Conversion:
        finished = [name for name, each in self._conversions.items() if each.outcome is not None]
        for name in finished[:-MAX_UNCLAIMED]:
            del self._conversions[name]
        conversion = _Conversion()
        # The worker that was used last is the likeliest to be running.
        work = conversion, self._free[-1], key[0], data
        threading.Thread(target=self._run, args=work, name="scopefs-convert", daemon=True).start()
        self._free.pop()
        self._conversions[key] = conversion
        return conversion

    def _run(self, conversion: _Conversion, worker: Worker, reader: str, data: bytes) -> None:
        outcome: str | Unreadable = UnreadableForNow("The conversion failed. Try again.")
        try:
            outcome = worker.convert(reader, data)
        finally:
            with self._changed:
                conversion.outcome = outcome
                self._free.append(worker)
                self._changed.notify_all()


CONVERSIONS = Conversions()
