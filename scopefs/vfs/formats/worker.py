"""A process that converts documents, one at a time, as its host sees it.

Only a process can be stopped when a library hangs, and can crash or run out of memory alone. It is
a new interpreter, not a fork or a `multiprocessing` child, so it needs nothing of the host's
threads or `__main__`. It starts on first use and stays until it has been idle for a while.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from scopefs.vfs.formats.errors import Unreadable, UnreadableForNow

logger = logging.getLogger("scopefs")

CONVERSION_SECONDS = 60.0
IDLE_SECONDS = 30.0

_PROGRAM = """
import sys
sys.path += sys.argv[2:]
from scopefs.vfs.formats.readers.serving import serve
serve(int(sys.argv[1]))
"""


class Worker:
    """For one thread at a time, except that any may `stop` it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Connection | None = None
        self._timer: threading.Timer | None = None

    def convert(self, reader: str, data: bytes) -> str | Unreadable:
        give_up_at = time.monotonic() + CONVERSION_SECONDS
        self._stop_after(CONVERSION_SECONDS)
        try:
            return self._exchange(reader, data, give_up_at)
        finally:
            self._stop_after(IDLE_SECONDS)

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def disown(self) -> None:
        """In a forked child, leave the process to the parent."""
        if self._connection:
            self._connection.close()
        if self._process:
            self._process.returncode = 0  # Or its finalizer would warn that it still runs.

    def _exchange(self, reader: str, data: bytes, give_up_at: float) -> str | Unreadable:
        try:
            connection = self._ready_for(reader)
        except (OSError, EOFError):
            self.stop()
            logger.exception("The process that reads documents did not start")
            return UnreadableForNow("The reader for documents did not start. Try again later.")
        try:
            connection.send_bytes(data)
            # Plain bytes, because what has parsed a stranger's file is not trusted with a pickle.
            refusal = connection.recv_bytes().decode()
            return Unreadable(refusal) if refusal else connection.recv_bytes().decode()
        except (OSError, EOFError):
            self.stop()
        if time.monotonic() < give_up_at:
            return Unreadable("This document is broken: it crashed its reader. Ask for a new copy.")
        return Unreadable(
            f"This document takes over {CONVERSION_SECONDS:g} seconds to convert, which is the "
            "limit. Ask for it in smaller parts."
        )

    def _ready_for(self, reader: str) -> Connection:
        """Have the library loaded first, so that no document is blamed for a failure to start."""
        if self._connection is None or self._process is None or self._process.poll() is not None:
            self._connection = self._start()
        self._connection.send_bytes(reader.encode())
        self._connection.recv_bytes()
        return self._connection

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        # The working folder is left out, since it may be one that a model writes to.
        paths = [str(path) for path in sys.path if os.path.abspath(path) != os.path.abspath("")]
        paths.append(str(Path(__file__).parents[3]))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno()), *paths],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # openpyxl imports numpy, whose threads would use up the memory limit.
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C in the host's terminal is no broken document.
            )
        return ours

    def _stop_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        self._timer = threading.Timer(seconds, self.stop)
        self._timer.daemon = True
        self._timer.start()
