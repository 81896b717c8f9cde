"""Small JSON records in a bookkeeping volume, changed by compare-and-swap."""

import json
from collections.abc import Callable
from typing import Any

from scopefs.vfs.call import attempts
from scopefs.vfs.errors import Conflict, NotFound, StorageError
from scopefs.vfs.volume import Expect, Expected, Volume

Record = dict[str, Any]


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
