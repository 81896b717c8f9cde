"""Opens sessions on one database, and lends a bounded number of them at a time.

SQLAlchemy's pools cannot wait by a call's deadline or stand still for a fork, so idle sessions are
kept here.
"""

import queue
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

from scopefs.backends.sql.session import Session, wait_limit
from scopefs.backends.sql.tables import Statements

MAX_SESSIONS = 10


class Driver(ABC):
    may_hang: bool
    disk_path: str | None = None
    errors: tuple[type[Exception], ...]
    """What its sessions raise when the database fails."""
    secrets: Sequence[str] = ()

    def __init__(self, size: int = MAX_SESSIONS) -> None:
        self._size = size
        self._idle: list[Session] = []
        self._closed = False
        self._renew_permits()

    @abstractmethod
    def statements(self, prefix: str, schema: str | None) -> Statements: ...

    @abstractmethod
    def _open(self, deadline: float) -> Session: ...

    def count_stale(self) -> int:
        """How many more connections may turn out dead, after one did."""
        return 0

    def _renew_permits(self) -> None:
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(self._size):
            self._permits.put(None)

    def take(self, deadline: float) -> Session:
        try:
            self._permits.get(timeout=wait_limit(deadline))
        except queue.Empty:
            raise TimeoutError("every connection is in use") from None
        try:
            session = self._take_idle() or self._open(deadline)
        except BaseException:
            self._permits.put(None)
            raise
        session.deadline, session.patience = deadline, None
        return session

    def _take_idle(self) -> Session | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def give_back(self, session: Session) -> None:
        try:
            if session.is_reusable and not self._closed:
                self._idle.append(session)
            else:
                self._discard(session)
                self._close_idle()  # Whatever broke one has usually broken the others.
        finally:
            self._permits.put(None)

    def _discard(self, session: Session) -> None:
        with suppress(*self.errors):
            session.close()

    def _close_idle(self) -> None:
        while session := self._take_idle():
            self._discard(session)

    def close(self) -> None:
        self._closed = True
        self._close_idle()
