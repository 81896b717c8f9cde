"""The SQL backend: every tenant in one set of tables, told apart by the start of a key."""

from collections.abc import Iterable

from sqlalchemy import Engine

from scopefs.backends.sql.database import Database
from scopefs.backends.sql.session import Session
from scopefs.backends.sql.tables import key_range
from scopefs.backends.sql.urls import driver_for
from scopefs.backends.sql.volume import SqlVolume
from scopefs.vfs.volume import Backend, Volume

FILES = "files/"
BOOKS = "books/"
DELETE_TENANT_SECONDS = 600.0
"""A large tenant goes in one statement, during which the server says nothing."""


class SqlBackend(Backend):
    """`location` is a SQLite or PostgreSQL URL, or an engine that stays the caller's own."""

    moves_atomically = True

    def __init__(
        self, location: str | Engine, *, table_prefix: str = "scopefs_", schema: str | None = None
    ) -> None:
        driver = driver_for(location)
        self.may_hang = driver.may_hang
        self.disk_path = driver.disk_path
        self._database = Database(driver, driver.statements(table_prefix, schema))

    def files(self, tenant: str) -> Volume:
        return SqlVolume(self._database, f"{FILES}{tenant}/")

    def books(self, tenant: str) -> Volume:
        return SqlVolume(self._database, f"{BOOKS}{tenant}/")

    def tenants(self) -> Iterable[str]:
        rows = self._database.rows(self._database.sql.volumes_with_files, key_range(FILES))
        return [name for (volume,) in rows if (name := volume[len(FILES) : -1])]

    def delete_tenant(self, tenant: str) -> None:
        volumes = [f"{FILES}{tenant}/", f"{BOOKS}{tenant}/"]

        def delete(session: Session) -> None:
            with session.transaction(volumes):
                session.patience = DELETE_TENANT_SECONDS
                for statement in self._database.sql.delete_volume:
                    session.run(statement, [key_range(volume) for volume in volumes])

        self._database.call(delete)

    def close(self) -> None:
        self._database.close()
