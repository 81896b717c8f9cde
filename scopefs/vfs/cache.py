"""One byte budget for all that a store remembers about its volumes.

Whole volumes are evicted, least recently used first. One volume may fill only a share of the
budget, and is refused more after that. So a corpus that is too large keeps its first part cached,
where evicting file by file would keep nothing that the next scan needs.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from scopefs.vfs.forking import renew_after_fork

DEFAULT_CACHE_BYTES = 256 << 20
LARGEST_SHARE = 0.75
ENTRY_BYTES = 4096

T = TypeVar("T")


class Account:
    """One entry's part of the budget. Once the entry is evicted, it is granted nothing."""

    def __init__(self, cache: "Cache") -> None:
        self._cache = cache
        self._share = int(cache.budget * LARGEST_SHARE)
        self.used = 0
        self.open = True

    @property
    def room(self) -> int:
        """How much more may be reserved. It is negative when the share is overdrawn."""
        return self._share - self.used if self.open else 0

    def reserve(self, size: int) -> bool:
        """Ask for room for something that can be done without."""
        if size > self.room:
            return False
        self._cache.record(self, size)
        return True

    def charge(self, size: int) -> None:
        """Record memory that is in use whether or not there is room, or freed if negative."""
        if size:
            self._cache.record(self, size)


class Cache:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[Any, Account]] = OrderedDict()
        self.used = 0

    def get(self, key: Hashable, create: Callable[[Account], T]) -> T:
        with self._lock:
            if key not in self._entries:
                account = Account(self)
                self._entries[key] = create(account), account
                self._record(account, ENTRY_BYTES)
            self._entries.move_to_end(key)
            entry: T = self._entries[key][0]
            return entry

    def peek(self, key: Hashable) -> Any:
        """The entry, if there is one. Looking does not count as using it."""
        held = self._entries.get(key)
        return held and held[0]

    def record(self, account: Account, size: int) -> None:
        with self._lock:
            if account.open:
                self._record(account, size)

    def _record(self, account: Account, size: int) -> None:
        account.used += size
        self.used += size
        while self.used > self.budget and len(self._entries) > 1:
            self._evict(next(key for key, held in self._entries.items() if held[1] is not account))

    def discard(self, *keys: Hashable) -> None:
        with self._lock:
            for key in keys:
                if key in self._entries:
                    self._evict(key)

    def clear(self) -> None:
        self.discard(*self._entries)

    def _evict(self, key: Hashable) -> None:
        _, account = self._entries.pop(key)
        account.open = False
        self.used -= account.used
