"""Where SQLite's connections come from: a file, memory or the app's engine. None crosses a fork.

A child that inherited one would believe that it held its parent's file locks, even on connections
of its own, and the log that it writes to could then be deleted under it.
"""

import os
import queue
import sqlite3
import threading
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary, WeakSet

import sqlalchemy as sa

from scopefs.backends.sql.driver import MAX_SESSIONS, Driver
from scopefs.backends.sql.failures import code_of
from scopefs.backends.sql.session import PATIENCE_SECONDS, Session
from scopefs.backends.sql.sqlite_session import (
    FrozenSession,
    MemorySession,
    SqliteSession,
    SqliteStatements,
)
from scopefs.backends.sql.tables import Statements

BUSY_MILLISECONDS = 10
"""SQLite's own waits grow ever longer, which starves whoever has waited most. Ours start again."""
KEPT_LOG_BYTES = 16 << 20

_SETTINGS = (
    f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}",
    "PRAGMA synchronous = EXTRA",
    "PRAGMA fullfsync = ON",  # On macOS a plain fsync stops at the drive's cache.
    f"PRAGMA journal_size_limit = {KEPT_LOG_BYTES}",
)
_MEMORY_NAMES = (None, "", ":memory:", "file::memory:")
_NO_LOG_FILE = ("SQLITE_READONLY", "SQLITE_CANTOPEN")


def sqlite_driver(url: sa.URL, engine: sa.Engine | None) -> Driver:
    if url.host or url.port or url.username or url.password:
        raise ValueError("Write a SQLite URL as sqlite:///path, with three slashes.")
    if url.database not in _MEMORY_NAMES and url.query.get("mode") != "memory":
        return _FileDriver(url, engine)
    if engine is None:
        return _MemoryDriver()
    return _engine_drivers.setdefault(engine, _EngineMemoryDriver(engine.pool))


def _connect(name: str, **options: Any) -> sqlite3.Connection:
    options["check_same_thread"] = False
    return sqlite3.Connection(name, **options)


def _set_up(session: Session, path: Path, deadline: float) -> Session:
    session.deadline = deadline
    try:
        for setting in _SETTINGS:
            session.command(setting)
    except sqlite3.Error as error:
        session.close()
        path = path.resolve()
        if code_of(error) in _NO_LOG_FILE and path.exists() and not Path(f"{path}-wal").exists():
            return FrozenSession(path)
        raise
    return session


class _SqliteDriver(Driver):
    may_hang = False
    errors = (sqlite3.Error, OSError, sa.exc.SQLAlchemyError)

    def __init__(self, size: int = MAX_SESSIONS) -> None:
        super().__init__(size)
        self._held = 0
        with _fork_lock:
            _drivers.add(self)

    def statements(self, prefix: str, schema: str | None) -> Statements:
        if schema is not None:
            raise ValueError("SQLite has no schemas. Use table_prefix instead.")
        return SqliteStatements(prefix, None)

    def pause(self) -> None:
        """Let the calls under way finish, hold back others, and close every file."""
        with suppress(queue.Empty):
            while self._held < self._size:
                self._permits.get(timeout=PATIENCE_SECONDS)
                self._held += 1
        self._close_idle()

    def resume(self, *, in_child: bool) -> None:
        if in_child:
            self._renew_permits()
        else:
            for _ in range(self._held):
                self._permits.put(None)
        self._held = 0


class _FileDriver(_SqliteDriver):
    def __init__(self, url: sa.URL, engine: sa.Engine | None) -> None:
        super().__init__()
        self._engine = engine
        (self._name,), self._options = SqliteStatements.dialect.create_connect_args(url)
        is_uri = self._options.get("uri")
        self._path = Path(unquote(urlsplit(self._name).path) if is_uri else self._name)
        self.disk_path = str(self._path.absolute())

    def _open(self, deadline: float) -> Session:
        if self._engine is None:
            session = SqliteSession(_connect(self._name, **self._options), may_set_journal=True)
        else:
            # Made as the app makes its own, but ours to set up and to close before a fork.
            made = self._engine.pool.recreate().connect()
            session = SqliteSession(cast(sqlite3.Connection, made.driver_connection))
            made.detach()
        return _set_up(session, self._path, deadline)


class _MemoryDriver(_SqliteDriver):
    """One connection, which is the database, and which threads take in turn."""

    def __init__(self) -> None:
        super().__init__(size=1)
        self._connection: sqlite3.Connection | None = None

    def _open(self, deadline: float) -> Session:
        self._connection = self._connection or _connect(":memory:")
        return MemorySession(self._connection)

    def close(self) -> None:
        super().close()
        if self._connection:
            self._connection.close()


class _EngineMemoryDriver(_MemoryDriver):
    """Shared by the stores on an engine whose URL names no file, and kept as long as it is."""

    def __init__(self, pool: sa.Pool) -> None:
        super().__init__()
        self._pool = pool

    def _open(self, deadline: float) -> Session:
        is_static = isinstance(self._pool, sa.StaticPool)
        with closing((self._pool if is_static else self._pool.recreate()).connect()) as lent:
            session = MemorySession(cast(sqlite3.Connection, lent.driver_connection))
            file = session.rows("PRAGMA database_list", {})[0][2]
            if not is_static:
                lent.invalidate()
        if file:  # The engine has a `creator`, which its URL says nothing of.
            return _set_up(SqliteSession(_connect(file)), Path(file), deadline)
        # Other pools give each connection a database of its own, which is no place for a store.
        return session if is_static else super()._open(deadline)

    def close(self) -> None:
        """Other stores on the engine may still need it."""


_engine_drivers: WeakKeyDictionary[sa.Engine, Driver] = WeakKeyDictionary()
_drivers: WeakSet[_SqliteDriver] = WeakSet()
_fork_lock = threading.Lock()


def _pause_all() -> None:
    _fork_lock.acquire()
    for driver in list(_drivers):
        driver.pause()


def _resume_all(*, in_child: bool) -> None:
    for driver in list(_drivers):
        driver.resume(in_child=in_child)
    _fork_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_all,
        after_in_parent=partial(_resume_all, in_child=False),
        after_in_child=partial(_resume_all, in_child=True),
    )
