"""SQLite: one writer at a time, waits that end with the call, and no connection across a fork."""

import json
import os
import queue
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary, WeakSet

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from scopefs.backends.sql.driver import MAX_SESSIONS, Driver
from scopefs.backends.sql.failures import code_of
from scopefs.backends.sql.session import PATIENCE_SECONDS, Parameters, Row, Session, wait_limit
from scopefs.backends.sql.tables import Statements

BUSY_MILLISECONDS = 10
"""SQLite's own waits grow ever longer, which starves whoever has waited most. Ours start again."""
BUSY_PAUSE_SECONDS = 0.001
KEPT_LOG_BYTES = 16 << 20

_SETTINGS = (
    f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}",
    "PRAGMA synchronous = EXTRA",
    "PRAGMA fullfsync = ON",  # On macOS a plain fsync stops at the drive's cache.
    f"PRAGMA journal_size_limit = {KEPT_LOG_BYTES}",
)
_MEMORY_NAMES = (None, "", ":memory:", "file::memory:")
_NO_LOG_FILE = ("SQLITE_READONLY", "SQLITE_CANTOPEN")
_CLEAN_REFUSALS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CONSTRAINT")


class _SqliteStatements(Statements):
    dialect = sqlite.dialect(paramstyle="named")

    def _listed_keys(self) -> sa.TableValuedAlias:
        return sa.func.json_each(sa.bindparam("keys")).table_valued(sa.column("value", sa.Text))

    def _insert(self, table: sa.Table) -> Any:
        return sqlite.insert(table)


class _SqliteSession(Session):
    def __init__(self, connection: sqlite3.Connection, *, may_set_journal: bool = False) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self._cursor.row_factory = None
        self._may_set_journal = may_set_journal

    def rows(self, statement: str, parameters: Parameters) -> list[Row]:
        give_up_at = None
        while True:
            try:
                return self._cursor.execute(statement, parameters).fetchall()
            except sqlite3.OperationalError as error:
                give_up_at = give_up_at or time.monotonic() + wait_limit(self.deadline)
                if code_of(error) != "SQLITE_BUSY" or time.monotonic() >= give_up_at:
                    raise
            time.sleep(BUSY_PAUSE_SECONDS)

    def run(self, statement: str, each: Iterable[Parameters]) -> None:
        for parameters in each:
            self._cursor.execute(statement, parameters)

    def listed(self, keys: list[str]) -> object:
        return json.dumps(keys)

    def prepare_for_tables(self, schema: str | None) -> None:
        if self._may_set_journal:
            self.command("PRAGMA journal_mode = WAL")

    def begin(self, volumes: Sequence[str]) -> None:
        self.command("BEGIN IMMEDIATE")

    def command(self, statement: str) -> None:
        self.rows(statement, {})

    def was_refused(self, error: Exception) -> bool:
        return code_of(error) in _CLEAN_REFUSALS

    @property
    def is_reusable(self) -> bool:
        return not self._connection.in_transaction

    def close(self) -> None:
        self._cursor.close()
        self._connection.close()


class _LentSession(_SqliteSession):
    """On the one connection that holds an app's in-memory database."""

    def close(self) -> None:
        """Closing it would destroy the database."""


class _FrozenSession(_SqliteSession):
    """On a file that no one has open, in a folder where we cannot make its log and lock files.

    SQLite reads it only as immutable. So the session serves one call, and checks that this held.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._modified = path.stat().st_mtime_ns
        super().__init__(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True))

    def rows(self, statement: str, parameters: Parameters) -> list[Row]:
        rows = super().rows(statement, parameters)
        if self._path.stat().st_mtime_ns != self._modified:
            raise sqlite3.OperationalError("the read-only database changed while it was read")
        return rows

    @property
    def is_reusable(self) -> bool:
        return False


class _SqliteDriver(Driver):
    may_hang = False
    errors = (sqlite3.Error, OSError)

    def __init__(self, size: int = MAX_SESSIONS) -> None:
        super().__init__(size)
        self._held = 0
        with _fork_lock:
            _drivers.add(self)

    def statements(self, prefix: str, schema: str | None) -> Statements:
        if schema is not None:
            raise ValueError("SQLite has no schemas. Use table_prefix instead.")
        return _SqliteStatements(prefix, None)

    def pause(self) -> None:
        """Let the calls under way finish, and hold back others."""
        with suppress(queue.Empty):
            while self._held < self._size:
                self._permits.get(timeout=PATIENCE_SECONDS)
                self._held += 1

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
        try:
            (self._name,), self._options = _SqliteStatements.dialect.create_connect_args(url)
        except sa.exc.ArgumentError:
            raise ValueError("Write a SQLite URL as sqlite:///path, with three slashes.") from None

    def _connect(self) -> sqlite3.Connection:
        if self._engine is None:
            return sqlite3.Connection(self._name, **{**self._options, "check_same_thread": False})
        # Made as the app makes its own, but ours to set up and to close before a fork.
        made = self._engine.pool.recreate().connect()
        connection = cast(sqlite3.Connection, made.driver_connection)
        made.detach()
        return connection

    def _open(self, deadline: float) -> Session:
        session = _SqliteSession(self._connect(), may_set_journal=self._engine is None)
        session.deadline = deadline
        try:
            for setting in _SETTINGS:
                session.command(setting)
        except sqlite3.Error as error:
            session.close()
            path = Path(self._name).resolve()
            if (
                code_of(error) in _NO_LOG_FILE
                and path.exists()
                and not Path(f"{path}-wal").exists()
            ):
                return _FrozenSession(path)
            raise
        return session

    def pause(self) -> None:
        # A child would believe that it held its parent's file locks, even on new connections, and
        # the log that it writes to could then be deleted under it.
        super().pause()
        self._close_idle()


class _MemoryDriver(_SqliteDriver):
    """One connection, which is the database, and which threads take in turn."""

    def __init__(self) -> None:
        super().__init__(size=1)

    def _open(self, deadline: float) -> Session:
        return _SqliteSession(sqlite3.connect(":memory:", check_same_thread=False))


class _EngineMemoryDriver(_MemoryDriver):
    """Shared by the stores on one in-memory engine, and kept for as long as the engine is."""

    def __init__(self, pool: sa.Pool) -> None:
        super().__init__()
        self._pool = pool

    def _open(self, deadline: float) -> Session:
        # Any other pool gives each thread a database of its own, which is no place for a store.
        if not isinstance(self._pool, sa.StaticPool):
            return super()._open(deadline)
        lent = self._pool.connect()
        session = _LentSession(cast(sqlite3.Connection, lent.driver_connection))
        lent.close()
        return session

    def close(self) -> None:
        """Other stores on the engine may still need it."""


def sqlite_driver(url: sa.URL, engine: sa.Engine | None) -> Driver:
    in_memory = url.database in _MEMORY_NAMES or url.query.get("mode") == "memory"
    if not in_memory:
        return _FileDriver(url, engine)
    if engine is None:
        return _MemoryDriver()
    return _engine_drivers.setdefault(engine, _EngineMemoryDriver(engine.pool))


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
