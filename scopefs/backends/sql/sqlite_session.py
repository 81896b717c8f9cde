"""Talks to SQLite: one writer at a time, and waits for its lock that end with the call."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from scopefs.backends.sql.failures import code_of
from scopefs.backends.sql.session import Parameters, Row, Session, wait_limit
from scopefs.backends.sql.tables import Statements

BUSY_PAUSE_SECONDS = 0.001

_CLEAN_REFUSALS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CONSTRAINT")


class SqliteStatements(Statements):
    dialect = sqlite.dialect(paramstyle="named")

    def _listed_keys(self) -> sa.TableValuedAlias:
        return sa.func.json_each(sa.bindparam("keys")).table_valued(sa.column("value", sa.Text))

    def _insert(self, table: sa.Table) -> Any:
        return sqlite.insert(table)


class SqliteSession(Session):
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


class MemorySession(SqliteSession):
    """On the one connection that holds an in-memory database."""

    def close(self) -> None:
        """Closing it would destroy the database."""


class FrozenSession(SqliteSession):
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
