"""One index's part of its volume's memory, which can be given back as a whole."""

import threading

from scopefs.vfs.catalog import Catalog


class Lease:
    def __init__(self, catalog: Catalog) -> None:
        # Not the catalog itself: a cycle would keep an evicted one alive until the next collection.
        self._account, self._texts = catalog.account, catalog.texts
        self._lock = threading.Lock()
        self._sizes: dict[str, int] = {}
        self._ended = False

    def make_room(self, size: int) -> bool:
        """An index comes before cached text, which costs less to fetch again than to index."""
        return self._texts.make_room(size)

    def record(self, what: str, size: int) -> None:
        """Say how large one part of the index is now."""
        with self._lock:
            if not self._ended:
                self._account.charge(size - self._sizes.get(what, 0))
                self._sizes[what] = size

    def end(self) -> None:
        with self._lock:
            self._account.charge(-sum(self._sizes.values()))
            self._sizes, self._ended = {}, True
