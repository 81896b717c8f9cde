"""What all the scopes of one open store share."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count
from weakref import WeakValueDictionary

from scopefs.vfs.cache import Cache
from scopefs.vfs.catalog import Pruning
from scopefs.vfs.changes import Change
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.searchers import Embedder, Searcher
from scopefs.vfs.settings import Settings
from scopefs.vfs.sightings import Sightings
from scopefs.vfs.volume import Backend


@dataclass(eq=False)
class StoreState:
    backend: Backend
    settings: Settings
    cache: Cache
    pruning: Pruning
    on_change: Callable[[Change], object] | None
    embed: Embedder | None
    searcher: Searcher | None
    scratch: "StoreState | None" = None
    """A folder's store in memory, for what a read-only scope must not leave in the folder."""
    sightings: Sightings = field(default_factory=Sightings)
    serial: int = field(default_factory=count().__next__)
    """Tells this store from others in the process, without keeping it alive."""

    def __post_init__(self) -> None:
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._queues: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._queues_lock = threading.Lock()

    def queue_for(self, name: Hashable) -> threading.Lock:
        """The lock at which this process's writers of one thing wait, so that they do not fight."""
        with self._queues_lock:
            return self._queues.setdefault(name, threading.Lock())
