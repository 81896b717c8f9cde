"""PostgreSQL through psycopg 3: a lock for each volume, and no wait without an end.

Nothing is set for longer than a transaction, so a transaction pooler can sit in between, and an
app's own connections go back as they came.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import cached_property
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateSchema

from scopefs.backends.sql.driver import Driver
from scopefs.backends.sql.session import PATIENCE_SECONDS, Parameters, Row, Session, wait_limit
from scopefs.backends.sql.tables import Statements
from scopefs.vfs.forking import renew_after_fork

CLOCK_CHECK_SECONDS = 0.02
CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 60
"""Under the few minutes after which load balancers silently forget an idle connection."""

_DEFAULT_OPTIONS = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": KEEPALIVE_SECONDS,
    "client_encoding": "utf8",
    "fallback_application_name": "scopefs",
}
# At any stricter level, the snapshot would date from before the lock was granted. The idle limit
# frees the lock of a writer whose machine has vanished.
_BEGIN = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL idle_in_transaction_session_timeout = {PATIENCE_SECONDS * 1000:.0f};
SET LOCAL lock_timeout = {{milliseconds:.0f}};
SELECT {{locks}}, CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""
_FIND_SCHEMA = "SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = %(name)s"


class _PostgresqlStatements(Statements):
    dialect: sa.Dialect = postgresql.psycopg.dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]

    def _listed_keys(self) -> sa.TableValuedAlias:
        keys = sa.func.unnest(sa.bindparam("keys", type_=postgresql.ARRAY(sa.Text)))
        return keys.table_valued(sa.column("value", sa.Text)).render_derived()

    def _insert(self, table: sa.Table) -> Any:
        return postgresql.insert(table)

    @cached_property
    def create(self) -> list[str]:
        # PostgreSQL's default compression makes writes and cold reads several times slower.
        tables = map(self.dialect.identifier_preparer.format_table, (self.files, self.chunks))
        plain = [f"ALTER TABLE {table} ALTER data SET STORAGE EXTERNAL" for table in tables]
        return [*super().create, *plain]


def _lock_id(volume: str) -> int:
    # The schema stays out of it, because one table can be reached with or without naming it.
    digest = hashlib.blake2b(volume.encode(), digest_size=8, person=b"scopefs").digest()
    return int.from_bytes(digest) >> 1


class _PostgresqlSession(Session):
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self._stalled = False
        connection.autocommit = True
        # psycopg has no timeout for a statement, but does all of its waiting in this method.
        vars(connection)["wait"] = self._wait

    def _wait(self, exchange: Generator[Any, Any, Any], *_: Any, **__: Any) -> Any:
        wait = type(self._connection).wait
        return wait(self._connection, self._bounded(exchange), CLOCK_CHECK_SECONDS)

    def _bounded(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on psycopg's exchange with the server, until the server is silent for too long."""
        try:
            wanted = next(exchange)
            while True:
                give_up_at = time.monotonic() + wait_limit(self.deadline, self.patience)
                while not (ready := (yield wanted)):
                    if self._stalled or time.monotonic() >= give_up_at:
                        self._stalled = True
                        raise TimeoutError("the server did not answer in time")
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value

    def _cursor(self) -> psycopg.Cursor[Row]:
        return psycopg.Cursor(self._connection, row_factory=tuple_row)

    def rows(self, statement: str, parameters: Parameters) -> list[Row]:
        # Unprepared: poolers lose prepared statements, and a plan made for an empty table sticks.
        return self._cursor().execute(statement, parameters, prepare=False, binary=True).fetchall()

    def run(self, statement: str, each: Iterable[Parameters]) -> None:
        if isinstance(each, list) and len(each) == 1:
            self._cursor().execute(statement, each[0], prepare=False)
        else:
            self._cursor().executemany(statement, each)

    def listed(self, keys: list[str]) -> object:
        return keys

    def prepare_for_tables(self, schema: str | None) -> None:
        # Even with IF NOT EXISTS, this takes a right that a role confined to the schema lacks.
        if schema and not self.rows(_FIND_SCHEMA, {"name": schema}):
            statement = CreateSchema(schema).compile(dialect=_PostgresqlStatements.dialect)
            with suppress(psycopg.errors.DuplicateSchema, psycopg.errors.UniqueViolation):
                self.run(str(statement), [{}])

    def begin(self, volumes: Sequence[str]) -> None:
        locks = ", ".join(f"pg_advisory_xact_lock({_lock_id(volume)})" for volume in volumes)
        self.command(_BEGIN.format(milliseconds=wait_limit(self.deadline) * 1000, locks=locks))

    def command(self, statement: str) -> None:
        self._cursor().execute(statement, prepare=False)

    def roll_back(self) -> None:
        if not self._stalled:
            self._connection.rollback()

    def was_refused(self, error: Exception) -> bool:
        return isinstance(error, psycopg.Error) and self._is_idle

    @property
    def _is_idle(self) -> bool:
        status = self._connection.pgconn.transaction_status
        return status == TransactionStatus.IDLE and not self._stalled

    @property
    def is_reusable(self) -> bool:
        # After a failover, a healthy connection may lead to a server that now only reads.
        return self._is_idle and not self.has_failed

    @property
    def was_dropped(self) -> bool:
        return self._connection.closed and not self._stalled

    def close(self) -> None:
        del vars(self._connection)["wait"]
        self._connection.close()


class _LentSession(_PostgresqlSession):
    """On a connection from the app's pool, for the length of one call."""

    def __init__(self, lent: sa.PoolProxiedConnection) -> None:
        connection = cast("psycopg.Connection[Any]", lent.driver_connection)
        self._lent = lent
        self._settings = connection.autocommit, connection.prepare_threshold
        connection.commit()  # The app's own hooks may have run SET, which opens a transaction.
        connection.prepare_threshold = None
        super().__init__(connection)

    @property
    def is_reusable(self) -> bool:
        return False

    def close(self) -> None:
        del vars(self._connection)["wait"]
        if not self._is_idle:
            self._lent.invalidate()
            return
        self._connection.autocommit, self._connection.prepare_threshold = self._settings
        self._lent.close()


class PostgresqlDriver(Driver):
    may_hang = True
    errors = (psycopg.Error, sa.exc.SQLAlchemyError)

    def __init__(self, url: sa.URL, engine: sa.Engine | None, *, secrets: Sequence[str]) -> None:
        super().__init__()
        self.secrets = secrets
        self._engine = engine
        self._forked_pool: sa.Pool | None = None
        self._inherited: list[Session] = []
        self._options = {
            **_DEFAULT_OPTIONS,
            **_PostgresqlStatements.dialect.create_connect_args(url)[1],
            "prepare_threshold": None,
        }
        renew_after_fork(self)

    def statements(self, prefix: str, schema: str | None) -> Statements:
        options = self._engine.get_execution_options() if self._engine else {}
        renamed = options.get("schema_translate_map") or {}
        return _PostgresqlStatements(prefix, renamed.get(schema, schema))

    def after_fork(self) -> None:
        # These share their sockets with the parent, so they are neither used nor closed.
        self._inherited += self._idle
        self._idle = []
        self._renew_permits()
        self._forked_pool = self._engine.pool.recreate() if self._engine else None

    @property
    def _pool(self) -> sa.Pool | None:
        return self._forked_pool or (self._engine.pool if self._engine else None)

    def count_stale(self) -> int:
        pool = self._pool
        return pool.checkedin() if isinstance(pool, sa.QueuePool) else 0

    def _open(self, deadline: float) -> Session:
        return _open_within(wait_limit(deadline), self._connect)

    def _connect(self) -> Session:
        if pool := self._pool:
            return _LentSession(pool.connect())
        return _PostgresqlSession(psycopg.connect(**self._options))

    def close(self) -> None:
        super().close()
        if self._forked_pool:
            self._forked_pool.dispose()


def _open_within(seconds: float, connect: Callable[[], Session]) -> Session:
    """Name look-ups, handshakes and an app's pool heed no deadline, so a thread waits for them."""
    opening: Future[Session] = Future()

    def open_session() -> None:
        try:
            opening.set_result(connect())
        except Exception as error:
            opening.set_exception(error)

    def close_late(_: object) -> None:
        if not opening.exception():
            opening.result().close()

    threading.Thread(
        target=copy_context().run, args=[open_session], name="scopefs-connect", daemon=True
    ).start()
    try:
        return opening.result(seconds)
    except BaseException as error:
        opening.add_done_callback(close_late)
        if isinstance(error, TimeoutError):
            raise TimeoutError("no connection was made in time") from None
        raise
