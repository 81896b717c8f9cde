"""The process's one inotify descriptor, shared by every feed.

A user may hold only about 128 descriptors, and there can be far more tenants. Whoever polls reads
all the waiting events, and sorts them into the inboxes that they concern.
"""

import errno
import os
import struct
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from scopefs.backends.directory import linux
from scopefs.backends.directory.folders import DRAFT_PREFIX
from scopefs.vfs.forking import renew_after_fork
from scopefs.vfs.paths import as_prefix

MAX_WATCHES = 150_000
MAX_WAITING_PATHS = 4096
"""An inbox that nobody empties stops growing here, and its feed lists everything again."""
READ_BYTES = 64 << 10
REMOVALS_BETWEEN_READS = 1024
"""Removing a watch queues an event, so removing many could overflow the queue."""

_CLOSED = 0x8  # IN_CLOSE_WRITE
_CHANGED = 0x2 | 0x4 | _CLOSED  # IN_MODIFY, IN_ATTRIB
_NAMES_CHANGED = 0x40 | 0x80 | 0x100 | 0x200  # IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE
_GONE = 0x400 | 0x800  # IN_DELETE_SELF, IN_MOVE_SELF
_OPTIONS = 0x2000000 | 0x4000000  # IN_DONT_FOLLOW, IN_EXCL_UNLINK
_MASK = _CHANGED | _NAMES_CHANGED | _GONE | _OPTIONS
_OVERFLOWED = 0x4000
_EVENT = struct.Struct("iIII")
_DRAFT = DRAFT_PREFIX.encode()


class Inbox:
    """One feed's watches, and the paths that have changed since it last looked."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self.watches: dict[str, int] = {}
        self.changed: set[str] | None = set()
        """None once events have been lost."""

    def add(self, path: str) -> None:
        if self.changed is not None:
            self.changed.add(path)
            if len(self.changed) > MAX_WAITING_PATHS:
                self.changed = None


class Inotify:
    def __init__(self) -> None:
        self._descriptor: int | None = None
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        """A child that read the shared queue would steal its parent's events."""
        if self._descriptor is not None:
            with suppress(OSError):
                os.close(self._descriptor)
        self._descriptor = None
        self._allowance = 0
        self._lock = threading.Lock()
        self._watchers: dict[int, list[tuple[Inbox, str]]] = {}
        self._discarded: deque[Inbox] = deque()

    def watch(self, inbox: Inbox, path: str, location: str) -> None:
        """Report what happens to the thing now at `location`, or inside it, under `path`."""
        with self._lock:
            if self._descriptor is None:
                self._allowance = _allowance()
                self._descriptor = linux.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
            if len(self._watchers) >= self._allowance and path not in inbox.watches:
                raise OSError(errno.ENOSPC, "This process has used its share of inotify watches")
            watch = linux.call("inotify_add_watch", self._descriptor, os.fsencode(location), _MASK)
            if inbox.watches.get(path) != watch:
                self._unwatch(inbox, path)
                inbox.watches[path] = watch
                self._watchers.setdefault(watch, []).append((inbox, path))

    def unwatch(self, inbox: Inbox, paths: Iterable[str]) -> None:
        with self._lock:
            self._unwatch_all(inbox, paths)

    def collect(self, inbox: Inbox) -> set[str] | None:
        """Empty the inbox. None means that anything may have changed."""
        with self._lock:
            self._release_discarded()
            self._deliver()
            changed, inbox.changed = inbox.changed, set()
            return changed

    def discard(self, inbox: Inbox) -> None:
        """The collector may call this while its own thread holds the lock, so it never waits."""
        if inbox.process != os.getpid():
            return
        self._discarded.append(inbox)
        if self._lock.acquire(blocking=False):
            try:
                self._release_discarded()
            finally:
                self._lock.release()

    def _release_discarded(self) -> None:
        while self._discarded:
            inbox = self._discarded.popleft()
            self._unwatch_all(inbox, list(inbox.watches))

    def _unwatch_all(self, inbox: Inbox, paths: Iterable[str]) -> None:
        for number, path in enumerate(paths, 1):
            self._unwatch(inbox, path)
            if number % REMOVALS_BETWEEN_READS == 0:
                self._deliver()

    def _unwatch(self, inbox: Inbox, path: str) -> None:
        watch = inbox.watches.pop(path, None)
        if watch is None:
            return
        watchers = self._watchers[watch]
        watchers.remove((inbox, path))
        if not watchers:
            del self._watchers[watch]
            with suppress(OSError):  # The kernel has dropped it already if the file is gone.
                linux.call("inotify_rm_watch", self._descriptor, watch)

    def _deliver(self) -> None:
        try:
            while self._descriptor is not None:
                self._sort(os.read(self._descriptor, READ_BYTES))
        except BlockingIOError:
            pass
        except BaseException:  # An interrupt may have come between reading and sorting.
            self._lose_all()
            raise

    def _sort(self, events: bytes) -> None:
        end = 0
        while end < len(events):
            watch, mask, _, size = _EVENT.unpack_from(events, end)
            end += _EVENT.size + size
            if mask & _OVERFLOWED:
                self._lose_all()
            # Most events are about drafts. Only one that is closed under that name was abandoned.
            if events.startswith(_DRAFT, end - size, end) and not mask & _CLOSED:
                continue
            name = os.fsdecode(events[end - size : end].rstrip(b"\0"))
            for inbox, path in self._watchers.get(watch, ()):
                inbox.add(as_prefix(path) + name if name else path)

    def _lose_all(self) -> None:
        for watchers in self._watchers.values():
            for inbox, _ in watchers:
                inbox.changed = None


def _allowance() -> int:
    """At most half of the user's watches, so that editors and build tools keep theirs."""
    return min(MAX_WATCHES, int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 2)


INOTIFY = Inotify()
