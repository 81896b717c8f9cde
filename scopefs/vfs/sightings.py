"""What each model has been shown, so that it does not replace bytes that it has not seen."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from scopefs.vfs.forking import renew_after_fork

MAX_SIGHTINGS = 50_000
MAX_STRETCHES = 64

Position = tuple[int, int]
"""A line and a column."""
START: Position = (1, 1)
END: Position = (1 << 62, 1)


class Sighting(NamedTuple):
    version: str
    size: int
    fingerprint: int | None
    """A hash of the bytes, if they were at hand. It tells a change from a mere new version."""
    stretches: tuple[tuple[Position, Position], ...] = ((START, END),)

    @property
    def whole(self) -> bool:
        return self.stretches == ((START, END),)

    def added_to(self, earlier: "Sighting | None") -> "Sighting":
        """Pages of the same bytes add up."""
        if earlier is None or not self.is_of(earlier):
            return self
        joined: list[tuple[Position, Position]] = []
        for start, end in sorted(self.stretches + earlier.stretches):
            if joined and start <= joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        return self._replace(stretches=tuple(joined[:MAX_STRETCHES]))

    def is_of(self, other: "Sighting") -> bool:
        """Whether both are of the same bytes."""
        if self.version == other.version:
            return True
        return self.fingerprint is not None and self.fingerprint == other.fingerprint


class Sightings:
    """The most recent sightings, by the watching tenant and a key of the caller's."""

    def __init__(self) -> None:
        self._seen: OrderedDict[tuple[str, Hashable], Sighting] = OrderedDict()
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    def get(self, tenant: str, key: Hashable) -> Sighting | None:
        return self._seen.get((tenant, key))

    def set(self, tenant: str, key: Hashable, sighting: Sighting | None) -> None:
        with self._lock:
            self._seen.pop((tenant, key), None)
            if sighting:
                self._seen[tenant, key] = sighting
            if len(self._seen) > MAX_SIGHTINGS:
                self._seen.popitem(last=False)

    def forget_tenant(self, tenant: str) -> None:
        with self._lock:
            for name in [name for name in self._seen if name[0] == tenant]:
                del self._seen[name]
