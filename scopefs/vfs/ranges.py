"""A seekable stream over anything that can fetch a range of bytes."""

import io
import os
from collections.abc import Callable
from typing import Any

Fetch = Callable[[int, int], bytes]
"""Gives the bytes at a start and of a length, both within the file."""


class RangeReader(io.RawIOBase):
    """Wrap it in an `io.BufferedReader`, whose buffer sets the size of a fetch."""

    def __init__(self, fetch: Fetch, size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("Cannot seek before the start of the file")
        self._position = origin + offset
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        length = min(most, self._size - self._position)
        data = self._fetch(self._position, length) if length > 0 else b""
        self._position += len(data)
        return data
