"""Runs work on a session: makes the tables first, and starts again if the connection was dead."""

from collections.abc import Callable
from typing import TypeVar

from scopefs.backends.sql.driver import Driver
from scopefs.backends.sql.failures import CommitInDoubt, is_missing_table, translate
from scopefs.backends.sql.session import Parameters, Row, Session, call_deadline
from scopefs.backends.sql.tables import FORMAT_VERSION, Statements
from scopefs.vfs.errors import UnsupportedFormat

T = TypeVar("T")

RECONNECTS = 2
_SET_UP_LOCK = "tables"


class Database:
    def __init__(self, driver: Driver, sql: Statements) -> None:
        self.sql = sql
        self.just_written: str | None = None
        """The volume that was written last. It is only a hint of which query to ask first."""
        self._driver = driver
        self._failures: tuple[type[Exception], ...] = (*driver.errors, TimeoutError, CommitInDoubt)
        self._has_tables = False

    def rows(self, statement: str, parameters: Parameters) -> list[Row]:
        return self.call(lambda session: session.rows(statement, parameters))

    def call(self, work: Callable[[Session], T]) -> T:
        """`work` may be started several times, but never again after it has sent a COMMIT."""
        try:
            return self._call_reconnecting(work)
        except self._failures as error:
            self._has_tables = False  # The database that comes back may be another one.
            # Unchained, because only `detail` has had passwords taken out.
            raise translate(error, self._driver.secrets) from None

    def close(self) -> None:
        self._driver.close()

    def _call_reconnecting(self, work: Callable[[Session], T]) -> T:
        deadline = call_deadline()
        reconnects = RECONNECTS + self._driver.count_stale()
        while True:
            session = self._driver.take(deadline)
            try:
                if not self._has_tables:
                    self._set_up(session)
                return work(session)
            except self._driver.errors:
                session.has_failed = True
                if not (session.was_dropped and reconnects):
                    raise
                reconnects -= 1
                self._has_tables = False
            finally:
                self._driver.give_back(session)

    def _set_up(self, session: Session) -> None:
        version = self._stored_version(session) or self._create_tables(session)
        if version > FORMAT_VERSION:
            raise UnsupportedFormat(
                f"The store has format {version}, and this release of scopefs reads up to "
                f"format {FORMAT_VERSION}. Upgrade scopefs."
            )
        self._has_tables = True

    def _stored_version(self, session: Session) -> int | None:
        try:
            version: int | None = session.rows(self.sql.format_version, {})[0][0]
        except self._driver.errors as error:
            if is_missing_table(error):
                return None
            raise
        return version

    def _create_tables(self, session: Session) -> int:
        # Without IF NOT EXISTS, which would adopt an app's own table of the same name.
        try:
            session.prepare_for_tables(self.sql.schema)
            with session.transaction([_SET_UP_LOCK]):
                for statement in self.sql.create:
                    session.run(statement, [{}])
        except self._driver.errors:
            if version := self._stored_version(session):
                return version  # Another process got there first.
            raise
        return FORMAT_VERSION
