"""Follows a program until it and all that it started are gone."""

import os
import selectors
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, Self, cast

from scopefs.tools.host.credentials import Loan
from scopefs.tools.host.processes.output import Output
from scopefs.tools.pool import POOL
from scopefs.vfs.call import LOCK_POLL_SECONDS, Call, check_call, current_call
from scopefs.vfs.errors import Cancelled, Error, Timeout, TooLarge

POLL_SECONDS = 0.02
READ_BYTES = 64 << 10
MAX_PRINTED_BYTES = 64 << 20
MAX_RUNNING = max(16, 2 * (os.cpu_count() or 1))

_places = threading.Semaphore(MAX_RUNNING)


@contextmanager
def place_to_run() -> Iterator[None]:
    """Programs queue among themselves, so that slow ones do not hold up the file tools."""
    POOL.step_aside()
    while not _places.acquire(timeout=LOCK_POLL_SECONDS):
        check_call()
    try:
        yield
    finally:
        _places.release()


class Finished(NamedTuple):
    exit_code: int
    stdout: Output
    stderr: Output
    stopped: Error | None
    """Why the program was not left to end by itself."""


class Program(ABC):
    """Leaving its `with` block ends it. The thread that made it must live until then."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: str,
        descriptors: Sequence[int] = (),
    ) -> None:
        self.process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=environment,
            pass_fds=descriptors,
            start_new_session=True,
        )
        self.stdin = cast(IO[bytes], self.process.stdin)
        self.stdout = cast(IO[bytes], self.process.stdout)
        self.stderr = cast(IO[bytes], self.process.stderr)

    @abstractmethod
    def end(self) -> None:
        """Return once the program and every process that it started are gone."""

    def breach(self) -> Error | None:
        """The limit that the program has passed, if any."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self.process:
            self.end()

    def follow(self, loan: Loan, seconds: float, keep_bytes: int, stdin: bytes = b"") -> Finished:
        """Read the output here, and watch on another thread, which no slow observer can delay."""
        outputs = Output(loan, keep_bytes), Output(loan, keep_bytes)
        failed = threading.Event()
        with ThreadPoolExecutor(1, "scopefs-watch") as watcher:
            watching = watcher.submit(self._watch, current_call(), seconds, outputs, failed)
            try:
                self._feed(stdin)
                for stream, data in self._read():
                    outputs[stream].add(data)
                stopped = watching.result()
            finally:
                failed.set()
        for output in outputs:
            output.close(cut=stopped is not None)
        return Finished(self.process.wait(), *outputs, stopped)

    def _feed(self, data: bytes) -> None:
        with self.stdin, suppress(BrokenPipeError):
            while data:
                data = data[self.stdin.write(data) :]

    def _read(self) -> Iterator[tuple[int, bytes]]:
        with selectors.DefaultSelector() as selector:
            for stream, pipe in enumerate((self.stdout, self.stderr)):
                selector.register(pipe, selectors.EVENT_READ, stream)
            while selector.get_map():
                has_ended = self.process.returncode is not None
                ready = selector.select(POLL_SECONDS)
                if has_ended and not ready:
                    return  # The pipe was handed to some process that the program did not start.
                for key, _ in ready:
                    if data := os.read(key.fd, READ_BYTES):
                        yield key.data, data
                    else:
                        selector.unregister(key.fd)

    def _watch(
        self, call: Call, seconds: float, outputs: Sequence[Output], failed: threading.Event
    ) -> Error | None:
        stop_at = time.monotonic() + seconds
        try:
            while not failed.is_set():
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(POLL_SECONDS)
                    return self.breach()
                if isinstance(call.interruption(), Cancelled):
                    return Cancelled("It was cancelled.")
                if call.interruption() or time.monotonic() >= stop_at:
                    return Timeout(f"It was stopped after {round(seconds, 1):g} seconds.")
                if sum(output.size for output in outputs) > MAX_PRINTED_BYTES:
                    return TooLarge(f"It printed over {MAX_PRINTED_BYTES:,} bytes. Print less.")
                if breach := self.breach():
                    return breach
            return None
        finally:
            self.end()
