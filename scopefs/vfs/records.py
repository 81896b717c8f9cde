"""Small JSON records in a bookkeeping volume, changed by compare-and-swap."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from scopefs.vfs.call import Call, attempts
from scopefs.vfs.errors import Conflict, Error, NotFound, OutcomeUnknown, StorageError
from scopefs.vfs.volume import Expect, Expected, Volume

AFTERWARDS_SECONDS = 30.0

Record = dict[str, Any]

logger = logging.getLogger("scopefs")


def read_record(books: Volume, path: str) -> tuple[Record, Expected]:
    """The record, which is empty if missing, and the state to expect when replacing it."""
    try:
        info, data = books.read(path)
        return json.loads(data), info.version
    except NotFound:
        return {}, Expect.ABSENT
    except ValueError as error:
        message = "The store's bookkeeping is damaged. Tell the user."
        raise StorageError(message, detail=f"{path}: {error}") from error


def update_record(books: Volume, path: str, change: Callable[[Record], Record]) -> Record:
    """`change` may run more than once, and gives a new record without touching the old."""
    for _ in attempts():
        old, expect = read_record(books, path)
        new = change(old)
        try:
            if new != old:
                books.put(path, json.dumps(new).encode(), "application/json", expect)
        except Conflict:
            continue
        break
    return new


@contextmanager
def beforehand() -> Iterator[None]:
    """Bookkeeping ahead of a change. However it fails, no file has changed."""
    try:
        yield
    except OutcomeUnknown as error:
        message = "Storage failed, and nothing was changed. Try again."
        raise StorageError(message, detail=str(error)) from error


@contextmanager
def afterwards() -> Iterator[None]:
    """Bookkeeping after a change. It outlasts the call, and cannot make the change a failure."""
    try:
        with Call(deadline=time.monotonic() + AFTERWARDS_SECONDS):
            yield
    except Error as error:
        logger.warning("The bookkeeping after a change failed: %s", error)
