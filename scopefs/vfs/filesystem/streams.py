"""Open files. A reader sees one version, and a writer stores everything at `close` or nothing."""

import io
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from scopefs.vfs.errors import Conflict
from scopefs.vfs.filesystem.failures import os_errors
from scopefs.vfs.ranges import RangeReader
from scopefs.vfs.tree import Tree

FETCH_BYTES = 4 << 20


class Download(io.BufferedReader):
    mode = "rb"

    def __init__(self, tree: Tree, path: str) -> None:
        found, file = tree.find_file(path, length=FETCH_BYTES)

        @os_errors()
        def fetch(start: int, length: int) -> bytes:
            if start + length <= len(found.data):
                return found.data[start : start + length]
            piece, present = tree.find_file(found.path, start=start, length=length)
            if present.version != file.version:
                raise Conflict(f"{path} changed while it was being read. Open it again.")
            return piece.data

        super().__init__(RangeReader(fetch, file.size), min(file.size + 1, FETCH_BYTES))
        self.path = found.path
        self.size = file.size


class Upload(io.BytesIO):
    mode = "wb"

    def __init__(
        self,
        path: str,
        store: Callable[[bytes], object],
        require_size: Callable[[int], object],
        *,
        offset: int = 0,
        autocommit: bool = True,
    ) -> None:
        """`offset` is the size of a file that is appended to. Without `autocommit`, closing
        leaves the bytes for a transaction to `commit` or `discard`."""
        self.path = path
        self._store = store
        self._require_size = require_size
        self._offset = offset
        self._autocommit = autocommit
        self._finished: bytes | None = None
        self._failure: Exception | None = None
        self._handling = sys.exception()

    def tell(self) -> int:
        return self._offset + super().tell()

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        own = position - self._offset if whence == os.SEEK_SET else position
        return self._offset + super().seek(own, whence)

    def write(self, data: Any, /) -> int:
        try:
            with os_errors():
                self._require_size(self.tell() + memoryview(data).nbytes)
        except Exception as error:
            self._failure = error
            raise
        return super().write(data)

    def writelines(self, lines: Any, /) -> None:
        for line in lines:
            self.write(line)

    def close(self) -> None:
        if self.closed:
            return
        if self._failure:
            self.discard()
            raise self._failure
        if sys.exception() not in (None, self._handling):
            # A library that opened the file itself is clearing up, and may have written half.
            self._give_up("was closed during an exception")
            return
        self._finished = self.getvalue()
        super().close()
        if self._autocommit:
            self.commit()

    def commit(self) -> None:
        self.close()
        data, self._finished = self._finished, None
        if data is not None:
            with os_errors():
                self._store(data)

    def discard(self) -> None:
        self._finished = None
        super().close()

    def end_block(self, *, failed: bool) -> None:
        """A `with` block knows whether it failed, so `close` need not judge that."""
        self._handling = sys.exception()
        if failed:
            self.discard()

    def __exit__(self, kind: object, *exception: object) -> None:
        self.end_block(failed=kind is not None)
        self.close()

    def __del__(self) -> None:
        if not self.closed:
            self._give_up("was never closed")

    def _give_up(self, reason: str) -> None:
        self.discard()
        warnings.warn(f"{self.path} {reason}, so nothing was stored", RuntimeWarning, stacklevel=1)


class TextUpload(io.TextIOWrapper):
    """A plain wrapper would close its file, and so store it, after an exception or when dropped."""

    buffer: Upload

    def __exit__(self, kind: object, *exception: object) -> None:
        self.buffer.end_block(failed=kind is not None)
        self.close()

    def __del__(self) -> None:
        pass
