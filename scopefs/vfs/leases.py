"""One holder at a time across processes, through a record in a tenant's bookkeeping.

Where a move is a copy and a delete, no condition spans both names. Moves that overlapped could each
delete the other's copy, so they take turns. The holder keeps renewing its lease, so a slow move
keeps it, and a killed one holds the others up for seconds only.
"""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scopefs.vfs.call import Call, attempts, time_left
from scopefs.vfs.errors import Conflict, Error
from scopefs.vfs.records import beforehand, read_record
from scopefs.vfs.volume import Expect, Expected, Volume

LEASE_SECONDS = 5.0
RENEWALS_PER_LEASE = 5


@contextmanager
def leased(books: Volume, name: str) -> Iterator[None]:
    """Wait for the lease within the current call. Only entering can raise."""
    lease = _Lease(books, name)
    with beforehand():
        lease.take()
    finished = threading.Event()
    keeper = threading.Thread(target=lease.keep, args=[finished], name="scopefs-lease", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        finished.set()
        with suppress(Error), _briefly():  # If this fails, the lease runs out.
            keeper.join(time_left(LEASE_SECONDS))
            lease.give_back()


def _briefly() -> Call:
    return Call(deadline=time.monotonic() + time_left(LEASE_SECONDS))


class _Lease:
    def __init__(self, books: Volume, name: str) -> None:
        self._books = books
        self._name = name
        self._holder = os.urandom(8).hex()
        self._state: Expected = Expect.ABSENT

    def take(self) -> None:
        with suppress(Conflict):
            self._write(Expect.ABSENT)  # It is nearly always free, which saves a look.
            return
        for _ in attempts():
            with suppress(Conflict):
                self._claim()
                return

    def keep(self, finished: threading.Event) -> None:
        while not finished.wait(LEASE_SECONDS / RENEWALS_PER_LEASE):
            with suppress(Error), _briefly():
                self._claim()

    def give_back(self) -> None:
        self._books.delete(self._name, self._state)

    def _claim(self) -> None:
        record, state = read_record(self._books, self._name)
        is_anothers = record and record["holder"] != self._holder
        if is_anothers and abs(time.time() - record["renewed_at"]) < LEASE_SECONDS:
            raise Conflict
        self._write(state)

    def _write(self, expect: Expected) -> None:
        data = json.dumps({"holder": self._holder, "renewed_at": time.time()}).encode()
        self._state = self._books.put(self._name, data, "application/json", expect).version
